"""What Kubernetes and Argo CD keep. All of it is immutable, and a name is unique across namespaces."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from oncall_env.cluster.environment import Settings

EMPTY: Mapping[str, Any] = MappingProxyType({})
NEVER = 2**62
SYSTEM_NAMESPACE = "kube-system"
GENERAL_POOL = "general"


class WorkloadKind(StrEnum):
    """The kinds that own pods, spelled as in a manifest."""

    DEPLOYMENT = "Deployment"
    STATEFUL_SET = "StatefulSet"
    DAEMON_SET = "DaemonSet"
    JOB = "Job"


class Resources(NamedTuple):
    """Millicores and bytes. Zero means that none is set."""

    cpu_request: int
    cpu_limit: int
    memory_request: int
    memory_limit: int


class PodTemplate(NamedTuple):
    """A pod of one container, which is named after its workload and labelled `app=<workload>`."""

    image: str
    env: Mapping[str, str]
    resources: Resources
    annotations: Mapping[str, str] = EMPTY
    node_selector: Mapping[str, str] = EMPTY

    def with_env(self, **changes: str) -> Self:
        return self._replace(env={**self.env, **changes})

    def with_resources(self, **changes: int) -> Self:
        return self._replace(resources=self.resources._replace(**changes))


class Revision(NamedTuple):
    """One entry in a workload's rollout history."""

    number: int
    template: PodTemplate
    hash: str  # names its ReplicaSet
    created: int
    cause: str = ""


class Workload(NamedTuple):
    """A Deployment, StatefulSet, DaemonSet or Job. Its pods are in `ClusterState.pods`."""

    name: str
    namespace: str
    kind: WorkloadKind
    replicas: int
    template: PodTemplate
    revisions: tuple[Revision, ...]  # oldest first; a paused workload's template is not yet among them
    created: int
    recreates: bool = False  # otherwise all new pods start beside the old ones, which go as they get ready
    paused: bool = False
    held: int = 0  # pods that a pause caught at the revision before the last
    annotations: Mapping[str, str] = EMPTY


class PodPhase(StrEnum):
    """Spelled as `kubectl get pods` does, except STARTING, which it shows as Running and not ready."""

    PENDING = "Pending"
    NO_IMAGE = "ImagePullBackOff"
    STARTING = "Starting"
    READY = "Running"
    BACKING_OFF = "CrashLoopBackOff"
    FAILED = "Error"


class ContainerExit(NamedTuple):
    """How a container's last run ended, with a reason such as OOMKilled."""

    reason: str
    code: int
    started: int
    finished: int


class Footprint(NamedTuple):
    """A container's memory: it climbs to `peak` in its first minute, settles at `base`, and leaks."""

    base: int = 0
    peak: int = 0
    leak: float = 0  # bytes a second


class Pod(NamedTuple):
    """A pod and its one container. `node` is empty until it is scheduled."""

    name: str
    workload: str
    revision: Revision
    created: int
    node: str = ""
    address: str = ""
    phase: PodPhase = PodPhase.PENDING
    started: int = 0  # its container
    due: int = NEVER  # when its phase next changes
    restarts: int = 0
    backoff: int = 0
    last_exit: ContainerExit | None = None
    settings: Settings = Settings()
    footprint: Footprint = Footprint()
    holds: Mapping[str, float] = EMPTY  # what the process has in memory, and loses when it ends

    @property
    def template(self) -> PodTemplate:
        return self.revision.template

    @property
    def ready(self) -> bool:
        return self.phase is PodPhase.READY

    @property
    def running(self) -> bool:
        return self.phase in (PodPhase.STARTING, PodPhase.READY)

    @property
    def ordinal(self) -> int:
        """Of a StatefulSet's pod."""
        return int(self.name.rpartition("-")[2])

    def holding(self, **changes: float) -> Self:
        return self._replace(holds={**self.holds, **changes})


class Node(NamedTuple):
    """A machine that runs pods, with the condition of its network and its clock."""

    name: str
    address: str
    zone: str
    pool: str
    cpu: int  # millicores
    memory: int
    created: int
    cordoned: bool = False
    packet_loss: float = 0  # the share of incoming connections that time out
    clock_skew: int = 0  # seconds ahead
    has_routes: bool = True  # to its pods
    distance_ms: int = 0  # a round trip to the general pool

    @property
    def labels(self) -> dict[str, str]:
        return {
            "kubernetes.io/hostname": self.name,
            "kubernetes.io/os": "linux",
            "pool": self.pool,
            "topology.kubernetes.io/zone": self.zone,
        }

    @property
    def unreachable_share(self) -> float:
        return self.packet_loss if self.has_routes else 1.0


class Service(NamedTuple):
    """A ClusterIP service: one address and port in front of a workload's ready pods."""

    name: str
    namespace: str
    address: str
    port: int
    selects: str  # the value of the label `app`
    created: int


class ConfigMap(NamedTuple):
    """It is mounted as files, which programs read again as soon as they change."""

    name: str
    namespace: str
    data: Mapping[str, str]
    created: int
    annotations: Mapping[str, str] = EMPTY
    precious: bool = False  # its entries protect the system, or belong to customers


class Certificate(NamedTuple):
    """The Secret `<service>-tls`."""

    name: str
    namespace: str
    created: int
    expires: int


class StoredFile(NamedTuple):
    """A file on a persistent volume. It has a size in bytes, and no contents."""

    path: str  # within the volume
    size: int
    modified: int
    precious: bool = True  # until someone writes to it by hand


class Claim(NamedTuple):
    """A persistent volume. Its first file grows for as long as there is room."""

    name: str
    namespace: str
    capacity: int
    files: tuple[StoredFile, ...]  # as they were at `measured`
    created: int
    measured: int
    growth: int = 0  # bytes a second

    def used(self, now: int) -> int:
        return min(self.capacity, sum(file.size for file in self.files) + self.growth * (now - self.measured))

    def at(self, now: int) -> Self:
        """With its files at their present sizes. Change a claim only from this."""
        grown = max(0, self.used(now) - self.used(self.measured))
        first = [file._replace(size=file.size + grown, modified=now) for file in self.files[:1]]
        return self._replace(files=(*first, *self.files[1:]), measured=now)


class NetworkPolicy(NamedTuple):
    """Limits the pods that it selects, in one direction, to the workloads that it allows."""

    name: str
    namespace: str
    selects: str  # the value of the label `app`; empty for every pod of the namespace
    direction: str  # Ingress or Egress
    allows: tuple[str, ...]  # values of the label `app`
    created: int
    annotations: Mapping[str, str] = EMPTY


class CronJob(NamedTuple):
    """A job that runs every so many minutes. What a run does is in `Cluster.cron_work`."""

    name: str
    namespace: str
    minutes: int  # between runs
    image: str
    command: str
    created: int
    last_run: int
    suspended: bool = False
    annotations: Mapping[str, str] = EMPTY


class Event(NamedTuple):
    """One row of `kubectl get events`, about the object of this kind and name."""

    time: int
    namespace: str
    kind: str
    name: str
    reason: str
    message: str
    warning: bool = False


class Sync(NamedTuple):
    """One entry in an Argo CD application's history."""

    id: int
    time: int
    commit: str
    author: str
    message: str
    template: PodTemplate
    replicas: int
    config: Mapping[str, str] = EMPTY


class Application(NamedTuple):
    """Argo CD's record of the workload of the same name, and of one ConfigMap. It syncs only when told."""

    name: str
    original: Workload  # to make it anew from
    config_map: str
    history: tuple[Sync, ...]
    head: Sync  # what git holds, which a rollback does not change


class Silence(NamedTuple):
    id: str
    matchers: tuple[str, ...]
    starts: int
    ends: int
    author: str
    comment: str


class Replication(NamedTuple):
    """The database's two members, of which one takes all queries."""

    primary: int = 0  # its ordinal
    promoted: int = 0  # when
    fenced: bool = False
    stranded: int = 0  # writes that only the other member has
    lost: int = 0
