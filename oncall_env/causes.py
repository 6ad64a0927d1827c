"""The closed vocabulary of causes that a diagnosis may name."""

import re
from enum import StrEnum


class Cause(StrEnum):
    """An `error_type` of a diagnosis."""

    AUTH_FAILURE = "auth_failure"
    BAD_CONFIG = "bad_config"
    BAD_RELEASE = "bad_release"
    CERTIFICATE_EXPIRED = "certificate_expired"
    CLOCK_SKEW = "clock_skew"
    CONNECTION_TIMEOUT = "connection_timeout"
    CPU_THROTTLING = "cpu_throttling"
    DISK_FULL = "disk_full"
    DNS_FAILURE = "dns_failure"
    EXTERNAL_OUTAGE = "external_outage"
    LOCK_CONTENTION = "lock_contention"
    MEMORY_LEAK = "memory_leak"
    MISSING_CONFIG = "missing_config"
    MISSING_PACKAGE = "missing_package"
    NETWORK_FAILURE = "network_failure"
    OUT_OF_MEMORY = "out_of_memory"
    OVERLOAD = "overload"
    PERMISSION_DENIED = "permission_denied"
    PORT_IN_USE = "port_in_use"
    SERVICE_STOPPED = "service_stopped"
    SPLIT_BRAIN = "split_brain"
    STALE_LOCK = "stale_lock"
    TOO_MANY_OPEN_FILES = "too_many_open_files"
    NONE = "none"


def _squashed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


_ALSO_SPELLED = {
    Cause.AUTH_FAILURE: "authentication_failure auth_error authentication_error",
    Cause.BAD_CONFIG: "config configuration invalid_config invalid_configuration misconfiguration",
    Cause.BAD_RELEASE: "bad_deploy bad_deployment",
    Cause.CERTIFICATE_EXPIRED: "cert_expired expired_cert expired_certificate cert_has_expired tls_expired",
    Cause.CLOCK_SKEW: "clock_drift time_skew",
    Cause.CONNECTION_TIMEOUT: (
        "timeout timed_out connection_timed_out connect_timeout etimedout socket_timeout"
    ),
    Cause.CPU_THROTTLING: "cpu_throttled cpu_throttle",
    Cause.DISK_FULL: "enospc no_space_left no_space_left_on_device volume_full",
    Cause.DNS_FAILURE: "dns nxdomain",
    Cause.MISSING_PACKAGE: "module_not_found",
    Cause.NETWORK_FAILURE: "packet_loss network_partition",
    Cause.OUT_OF_MEMORY: "oom oom_kill oom_killed java.lang.OutOfMemoryError",
    Cause.OVERLOAD: "overloaded retry_storm thundering_herd",
    Cause.PORT_IN_USE: "eaddrinuse address_in_use address_already_in_use port_conflict",
    Cause.EXTERNAL_OUTAGE: "third_party_outage upstream_outage provider_outage",
    Cause.PERMISSION_DENIED: "eacces permission permissions wrong_permissions",
    Cause.STALE_LOCK: "stale_pid stale_pid_file stale_lock_file",
    Cause.TOO_MANY_OPEN_FILES: "emfile fd_limit fd_leak file_descriptor_exhaustion",
    Cause.NONE: "no_fault false_alarm",
}
_SPELLINGS = {
    _squashed(text): cause for cause in Cause for text in (cause, *_ALSO_SPELLED.get(cause, "").split())
}


def parse_cause(text: str) -> Cause | None:
    """The cause that `text` names, or None. Case, separators and common spellings are forgiven."""
    squashed = _squashed(text)
    return _SPELLINGS.get(squashed) or _SPELLINGS.get(re.sub(r"(error|exception)$", "", squashed))
