"""Everything that a cluster is at one moment, and the events that its controllers write."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from oncall_env.cluster.objects import (
    Application,
    Certificate,
    Claim,
    ConfigMap,
    CronJob,
    Event,
    NetworkPolicy,
    Node,
    Pod,
    Replication,
    Service,
    Silence,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.programs import Build, Level, PodProgram


class Topology(NamedTuple):
    """What never changes."""

    seed: int
    namespace: str
    company: str
    network: str  # the first two parts of its addresses
    order: tuple[str, ...]  # the services that requests flow through, callers first
    sample_seconds: int  # one request in so many seconds is traced and logged
    resolver: str = ""  # the workload that serves DNS, where names can fail

    @property
    def entry(self) -> str:
        return self.order[0]

    @property
    def domain(self) -> str:
        return f"{self.namespace}.{self.company}.example"

    @property
    def data_zone(self) -> str:
        """Delegated to the company's own name servers. The database is reached by its name in it."""
        return f"data.{self.company}.internal"

    @property
    def name_servers(self) -> tuple[str, ...]:
        return tuple(f"ns{number}.{self.company}.internal" for number in range(1, 5))

    @property
    def time_server(self) -> str:
        return f"time.{self.company}.internal"


@dataclass
class ClusterState:
    """Each dict is keyed by name, and `pods` by the workload's."""

    plan: Topology
    now: int
    user_rate: float  # requests a second
    replication: Replication = field(default_factory=Replication)
    programs: dict[str, PodProgram] = field(default_factory=dict)
    builds: dict[str, Build] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    workloads: dict[str, Workload] = field(default_factory=dict)
    pods: dict[str, tuple[Pod, ...]] = field(default_factory=dict)
    services: dict[str, Service] = field(default_factory=dict)
    config_maps: dict[str, ConfigMap] = field(default_factory=dict)
    certificates: dict[str, Certificate] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)
    policies: dict[str, NetworkPolicy] = field(default_factory=dict)
    cron_jobs: dict[str, CronJob] = field(default_factory=dict)
    applications: dict[str, Application] = field(default_factory=dict)
    silences: dict[str, Silence] = field(default_factory=dict)

    def snapshot(self) -> "ClusterState":
        values = (getattr(self, name) for name in ClusterState.__dataclass_fields__)
        return ClusterState(*[value.copy() if type(value) is dict else value for value in values])  # type: ignore[arg-type]

    def all_pods(self) -> Iterator[Pod]:
        for pods in self.pods.values():
            yield from pods

    def find_pod(self, name: str) -> Pod | None:
        return next((pod for pod in self.all_pods() if pod.name == name), None)

    def ready_pods(self, name: str) -> tuple[Pod, ...]:
        return tuple([pod for pod in self.pods.get(name, ()) if pod.ready])

    def serving_pods(self, name: str) -> tuple[Pod, ...]:
        """The endpoints of a service."""
        pods = self.ready_pods(name)
        for feature in self.programs[name].features:
            pods = feature.serving(self, pods)
        return pods

    def store_pod(self, pod: Pod) -> None:
        """In place of the one with its name."""
        others = self.pods[pod.workload]
        self.pods[pod.workload] = tuple([pod if other.name == pod.name else other for other in others])

    def claim_name(self, pod: Pod) -> str:
        """Empty where the pod has no volume."""
        if not self.programs[pod.workload].volume:
            return ""
        has_its_own = self.workloads[pod.workload].kind is WorkloadKind.STATEFUL_SET
        return f"data-{pod.name if has_its_own else pod.workload}"

    def config(self, name: str) -> Mapping[str, str]:
        """A ConfigMap's data, which is empty once it is deleted."""
        return self.config_maps[name].data if name in self.config_maps else {}

    def blocks(self, caller: str, callee: str) -> bool:
        """Whether network policies keep one workload from another. Of several, any one may allow it."""
        for direction, own, other in (("Egress", caller, callee), ("Ingress", callee, caller)):
            namespace = self.workloads[own].namespace if own in self.workloads else None
            binding = [
                policy
                for policy in self.policies.values()
                if (policy.direction, policy.namespace) == (direction, namespace)
                and policy.selects in ("", own)
            ]
            if binding and not any(other in policy.allows for policy in binding):
                return True
        return False


class LifecycleLine(NamedTuple):
    """A line that a pod logged as it started or ended, or that a cron job did."""

    time: float
    workload: str
    pod: str
    level: Level
    message: str


@dataclass
class LiveState(ClusterState):
    """The present, which the scheduler, controllers and kubelet change. A snapshot omits these fields."""

    events: list[Event] = field(default_factory=list)
    notes: list[LifecycleLine] = field(default_factory=list)
    pods_made: int = 0

    def report(
        self, kind: str, name: str, namespace: str, reason: str, message: str, warning: bool = False
    ) -> None:
        """Add a Kubernetes event about the object of this kind and name."""
        self.events.append(Event(self.now, namespace, kind, name, reason, message, warning))

    def say(self, pod: Pod, level: Level, message: str) -> None:
        """Add a line to a pod's log."""
        self.notes.append(LifecycleLine(self.now, pod.workload, pod.name, level, message))
