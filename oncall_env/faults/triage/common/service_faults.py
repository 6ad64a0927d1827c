"""What can befall any one service, how its log tells it, and what mends it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.cluster import failure_modes, kubelet, operations
from oncall_env.cluster.objects import EMPTY
from oncall_env.cluster.programs import HANG_MS, Build, FailureMode, Level
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import Draw
from oncall_env.faults import injection


class ServiceFault(NamedTuple):
    name: str
    cause: Cause
    strike: Callable[[Cluster, Draw, str], object]
    sign: str  # a pattern in the service's own log
    fix: str  # `{}` is the service
    other_fix: str
    wrong_fix: str
    env: Mapping[str, str] = EMPTY  # that the service must already have
    other_causes: frozenset[Cause] = frozenset()


def _outgrow_memory(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.outgrow_memory(cluster, name, draw.uniform(1.8, 2))


def _release_that_cannot_start(cluster: Cluster, draw: Draw, name: str) -> None:
    words = "this release cannot start: a module that it imports is missing from the new image"
    injection.ship(cluster, draw, Build(name, fatal_error=words))


def _release_with_a_defect(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.ship(cluster, draw, Build(name, injection.defect(draw, draw.uniform(0.7, 0.9))))


def _slow_release(cluster: Cluster, draw: Draw, name: str) -> None:
    message = "connection timeout: a lookup that this release added is blocking requests"
    injection.ship(cluster, draw, Build(name, FailureMode(message, draw.uniform(0.85, 0.95), 503, HANG_MS)))


def _expire_certificate(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.expire_certificate(cluster, name)


def _set_clock_back(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.set_clock_back(cluster, draw, cluster.pods[name][0].node)


def _drop_packets(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.drop_packets(cluster, cluster.pods[name][0].node, draw.uniform(0.85, 0.92))


def _overload(cluster: Cluster, draw: Draw, name: str) -> None:
    injection.make_requests_costlier(cluster, name, draw.uniform(4, 4.5))


def _deadlock(cluster: Cluster, draw: Draw, name: str) -> None:
    cluster.store_pod(cluster.pods[name][0].holding(**{failure_modes.STUCK: draw.choice([0.85, 0.9, 0.95])}))


def _hang(cluster: Cluster, draw: Draw, name: str) -> None:
    pod = cluster.pods[name][0]
    cluster.say(pod, Level.FATAL, "connection timeout: the main loop has crashed, and no request is answered")
    cluster.store_pod(pod.holding(**{failure_modes.STUCK: 1}))


def _scale_the_callers(cluster: Cluster, draw: Draw, name: str) -> None:
    for caller in cluster.plan.order:
        if name in cluster.programs[caller].callees:
            operations.scale(cluster, caller, 20)


def _fatal(strike: Callable[[Cluster, Draw, str], object]) -> Callable[[Cluster, Draw, str], None]:
    """The service gives up at once, where it could have limped on."""

    def strike_dead(cluster: Cluster, draw: Draw, name: str) -> None:
        strike(cluster, draw, name)
        pod = cluster.pods[name][0]
        cluster.store_pod(kubelet.crash(cluster, pod, failure_modes.refusal_to_start(cluster, pod)))

    return strike_dead


_RESTART, _ROLL_BACK = "Restart {}.", "Roll back {} to its previous release."

OUT_OF_MEMORY = ServiceFault(
    "memory_limit",
    Cause.OUT_OF_MEMORY,
    _outgrow_memory,
    r"\(limit \d+Mi\)",
    "Raise the memory limit of {}.",
    "Give {} more heap, then restart it.",
    "Scale up {}.",
)
BAD_SETTING = ServiceFault(
    "crash_loop",
    Cause.BAD_CONFIG,
    injection.mistype_a_setting,
    "invalid configuration",
    _ROLL_BACK,
    "Correct the configuration of {}.",
    _RESTART,
    other_causes=frozenset({Cause.BAD_RELEASE}),
)
DEFECT = ServiceFault(
    "bad_release",
    Cause.BAD_RELEASE,
    _release_with_a_defect,
    "unhandled exception|this release cannot start",
    _ROLL_BACK,
    "Revert the last deploy.",
    _RESTART,
)
FULL_VOLUME = ServiceFault(
    "full_volume",
    Cause.DISK_FULL,
    injection.fill_volume,
    r"could not write to .*No space left",
    "Expand the volume of {}.",
    "Free up disk space on {}.",
    _RESTART,
)
EXPIRED_CERTIFICATE = ServiceFault(
    "expired_certificate",
    Cause.CERTIFICATE_EXPIRED,
    _expire_certificate,
    "the server certificate .* expired",
    "Renew the certificate of {}.",
    "Rotate the TLS cert and reload {}.",
    _RESTART,
)
CLOCK_SKEW = ServiceFault(
    "clock_skew",
    Cause.CLOCK_SKEW,
    _set_clock_back,
    "ahead of this host's clock",
    "Sync the clock of the node under {}.",
    "Move {} to another node.",
    "Renew the certificate of {}.",
)
DEADLOCK = ServiceFault(
    "deadlock",
    Cause.CONNECTION_TIMEOUT,
    _deadlock,
    "workers are deadlocked",
    _RESTART,
    "Kill the stuck process.",
    "Renew the certificate of {}.",
    other_causes=frozenset({Cause.LOCK_CONTENTION}),
)
SLOW_RELEASE = DEFECT._replace(
    name="quiet_dependency",
    cause=Cause.CONNECTION_TIMEOUT,
    strike=_slow_release,
    sign="that this release added",
    other_causes=frozenset({Cause.BAD_RELEASE}),
)
TOO_FEW_CONNECTIONS = ServiceFault(
    "connection_limit",
    Cause.CONNECTION_TIMEOUT,
    _scale_the_callers,
    "allowed by max_connections",
    "Raise max_connections on {}.",
    "Increase the connection pool size.",
    _RESTART,
    env={"MAX_CONNECTIONS": "70"},
    other_causes=frozenset({Cause.OVERLOAD}),
)
OVERLOAD = ServiceFault(
    "saturation",
    Cause.CONNECTION_TIMEOUT,
    _overload,
    "all workers are busy",
    "Scale up {}.",
    "Raise the CPU limit of {}.",
    _RESTART,
    other_causes=frozenset({Cause.OVERLOAD, Cause.CPU_THROTTLING}),
)
PACKET_LOSS = ServiceFault(
    "packet_loss",
    Cause.CONNECTION_TIMEOUT,
    _drop_packets,
    "heavy TCP retransmission",
    "Fail over {} to another node.",
    "Drain the node.",
    "Raise the timeout for {}.",
    other_causes=frozenset({Cause.NETWORK_FAILURE}),
)

CRASHES = (
    OUT_OF_MEMORY,
    BAD_SETTING,
    DEFECT._replace(strike=_release_that_cannot_start, other_causes=frozenset({Cause.MISSING_PACKAGE})),
    FULL_VOLUME._replace(strike=_fatal(injection.fill_volume)),
    EXPIRED_CERTIFICATE._replace(strike=_fatal(_expire_certificate)),
    DEADLOCK._replace(strike=_hang),
)
FAILURES = (OUT_OF_MEMORY, DEFECT, FULL_VOLUME, EXPIRED_CERTIFICATE, CLOCK_SKEW, DEADLOCK)
TIMEOUTS = (DEADLOCK, SLOW_RELEASE, TOO_FEW_CONNECTIONS, OVERLOAD, PACKET_LOSS)
