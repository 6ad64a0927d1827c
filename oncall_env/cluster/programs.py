"""The software in the pods: what it calls, what it costs, and how it can go wrong."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from oncall_env.cluster.objects import Pod

if TYPE_CHECKING:
    from oncall_env.cluster.state import ClusterState, LiveState

HANG_MS = 15_000  # longer than any caller waits


class Style(Enum):
    """How a program logs, which follows from what it is."""

    JSON = auto()  # Node.js
    LOGFMT = auto()  # Go
    JAVA = auto()
    NGINX = auto()
    POSTGRES = auto()
    REDIS = auto()


class Level(StrEnum):
    """The severity of a line in a pod's log."""

    INFO = "INFO"
    WARN = "WARN"
    ERROR = "ERROR"
    FATAL = "FATAL"


class ServiceCall(NamedTuple):
    """What a program asks of another while it serves a request."""

    callee: str
    share: float  # of requests, while all is well
    weight: float = 1  # what it costs the callee, in ordinary requests
    essential: bool = True


class FailureMode(NamedTuple):
    """An error or a delay that a share of a pod's requests meet."""

    message: str  # as it is logged; empty where it is not
    share: float = 1
    status: int = 500  # 200 where the request survives
    delay_ms: float = 0
    early: bool = True  # it comes before the request's calls are made
    routine: bool = False  # a healthy service has it too


class Remark(NamedTuple):
    """A line that a pod logs every so often, whatever its requests do."""

    level: Level
    message: str
    seconds: int = 20
    routine: bool = False


class Build(NamedTuple):
    """An image in the registry, with its defects."""

    program: str
    failure_mode: FailureMode | None = None
    fatal_error: str = ""  # what it logs as it exits, where it cannot start
    leak: float = 0  # bytes a second
    crashing_option: str = ""  # an option in a tenant's configuration that crashes it
    misreads: str = ""  # a feature flag that meant something else when it was built


class Feature:
    """Something that a program does beyond serving and calling. The default is nothing."""

    def serving(self, state: ClusterState, ready: tuple[Pod, ...]) -> tuple[Pod, ...]:
        """Which of the ready pods get requests."""
        return ready

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterable[FailureMode]:
        return ()

    def remarks(self, state: ClusterState, pod: Pod) -> Iterable[Remark]:
        return ()

    def cpu_factor(self, state: ClusterState, pod: Pod) -> float:
        return 1

    def call_factor(self, state: ClusterState, pod: Pod, call: ServiceCall) -> float:
        """How many times more often than usual the pod makes this call."""
        return 1

    def startup_memory(self, state: ClusterState, pod: Pod) -> int:
        """What it needs in its first minute, beyond the usual."""
        return 0

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        return pod

    def warmed_up(self, pod: Pod) -> Pod:
        """As it is once it has served for a while."""
        return pod

    def problem(self, state: ClusterState, name: str) -> str | None:
        """What is wrong, though no request may have met it yet."""
        return None


class PodProgram(NamedTuple):
    """What runs in the workload of the same name."""

    name: str
    style: Style
    port: int = 0  # 0 where it serves no requests
    resource: str = ""  # what its routes and tables are about, such as "orders"
    calls: tuple[ServiceCall, ...] = ()
    routes: bool = False  # each request makes one of the calls, not each call by its share
    work_ms: float = 5
    cpu_ms: float = 0  # for one request
    idle_cpu: int = 5  # millicores
    memory: int = 0
    startup_seconds: int = 10
    volume: str = ""  # where its claim is mounted
    config_maps: tuple[str, ...] = ()  # mounted at /etc/<name of the map>
    pools: tuple[str, ...] = ()  # the node pool of each ordinal, where it is not the general one
    features: tuple[Feature, ...] = ()
    noise: tuple[Remark, ...] = ()
    harmless_error_share: float = 0.03  # the share of requests that log a harmless error
    logged_share: float = 1  # the share of good requests that it logs
    terse: bool = False  # it logs no request that met a failure mode, only its message now and then
    failure_level: Level = Level.ERROR  # the level of those lines

    @property
    def callees(self) -> tuple[str, ...]:
        return tuple([call.callee for call in self.calls])

    @property
    def checks_tokens(self) -> bool:
        return bool(self.port) and self.style is not Style.REDIS
