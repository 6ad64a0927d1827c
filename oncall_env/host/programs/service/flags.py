"""The application's feature flags and tenants' settings. It reads their file again for each request."""

from collections.abc import Mapping
from functools import lru_cache

from oncall_env.common.units import MB
from oncall_env.host.inodes import READ, Inode
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import Call, RequestFailed
from oncall_env.host.programs.service.formats import ConfigSyntaxError, format_of
from oncall_env.host.site import Role
from oncall_env.host.workload import Workload

DEFAULTS = "defaults"  # the section for what a tenant's own does not set
TENANT = "tenant"  # among a request's settings, whose it is
# Limits, of which 0 switches one off
ATTACHMENT_LIMIT, EXPORT_LIMIT, CONCURRENCY_LIMIT = "max_attachment_mb", "export_timeout_s", "max_concurrent"
SPOOL, SPOOL_LIMIT = "spool_dir", "spool_quota_mb"


def needs_of(workload: Workload) -> dict[str, float]:
    """Of each limit, the least that serves the traffic."""
    return {
        ATTACHMENT_LIMIT: workload.upload_size / MB,
        EXPORT_LIMIT: workload.export_milliseconds / 1000,
        CONCURRENCY_LIMIT: workload.peak_concurrency,
    }


@lru_cache(maxsize=64)
def sections_in(path: str, text: str) -> Mapping[str, Mapping[str, str]]:
    """The values by section, each as text. Raises ConfigSyntaxError."""
    sections: dict[str, dict[str, str]] = {}
    for name, value in format_of(path).parse(text, ()).items():
        section, _, key = name.partition(".")
        if not isinstance(value, str | int):
            raise ConfigSyntaxError(f"{name[:60]} has no plain value")
        sections.setdefault(section, {})[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return sections


def settings_for(host: Host, tenant: str = DEFAULTS) -> dict[str, str]:
    """Raises RequestFailed where the file cannot be read."""
    path, user = host.site.operations.flags, host.accounts.users[host.site[Role.APP].user]
    try:
        sections = sections_in(path, host.fs.access(path, user, READ).settings.decode(errors="replace"))
    except (OSError, ConfigSyntaxError) as error:
        why = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())[:200]
        raise RequestFailed(f"cannot load {path}: {why}") from None
    return {**sections.get(DEFAULTS, {}), **sections.get(tenant, {}), TENANT: tenant}


def spool_of(host: Host) -> Inode | None:
    """The directory that the application keeps its temporary files in, if its flags name one."""
    try:
        return host.fs.find(settings_for(host).get(SPOOL) or "\0")
    except RequestFailed:
        return None


def limit(settings: Mapping[str, str], name: str) -> int:
    """Raises RequestFailed for what is no number."""
    text = settings.get(name, "0")
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise RequestFailed(f"invalid setting {name}: expected a whole number")
    return int(text)


def run_features(host: Host, settings: Mapping[str, str]) -> int:
    """The milliseconds that those take which are on. Raises RequestFailed."""
    milliseconds = 0
    for feature in host.site.operations.features:
        is_on = settings.get(feature.name) == "true"
        condition = feature.fails_with if is_on else feature.needed_with
        if condition and condition in settings.items():
            record = 1000 + host.clock.now * 7919 % 89_989
            raise RequestFailed(f"cannot serialize record {record}: required field is missing")
        milliseconds += feature.milliseconds * is_on
    return milliseconds


def _use_spool(host: Host, settings: Mapping[str, str], size: int) -> None:
    try:
        used = sum(node.size for _, node in host.fs.listdir(settings.get(SPOOL) or "\0"))
    except OSError as error:
        raise RequestFailed(f"cannot create temporary file: {error.strerror}") from None
    if 0 < limit(settings, SPOOL_LIMIT) * MB < used + size:
        raise RequestFailed("cannot create temporary file: quota exceeded")


def apply_flags(call: Call) -> int:
    """A stage of a request."""
    host, request = call.host, call.request
    if not host.site.operations.flags:
        return 0
    settings = settings_for(host, call.tenant or DEFAULTS)
    if 0 < limit(settings, CONCURRENCY_LIMIT) < call.concurrency:
        raise RequestFailed("request shed: server busy", 503)
    if call.route == "/attachments" and 0 < limit(settings, ATTACHMENT_LIMIT) * MB < request.size:
        raise RequestFailed("attachment refused by policy", 422)
    if call.route in ("/attachments", "/export"):
        _use_spool(host, settings, request.size)
    deadline = limit(settings, EXPORT_LIMIT) * 1000
    if call.route == "/export" and 0 < deadline < host.site.workload.export_milliseconds:
        raise RequestFailed("export cancelled: deadline exceeded", 504, deadline)
    return run_features(host, settings)
