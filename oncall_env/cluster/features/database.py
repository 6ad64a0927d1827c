"""The database: which member takes the queries, and who holds its locks."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncall_env.cluster import kubelet, operations
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.operations import Refused
from oncall_env.cluster.programs import HANG_MS, FailureMode, Feature, Level, Remark
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import BackgroundWork, Cluster
from oncall_env.common.rng import stable_hash

RECONCILE_SECONDS = 45
_WRITES_PER_SECOND = 11
_WRITE_SHARE = 0.4
_LOCKED_SHARE = 0.6
_TERMINATED = "terminating connection due to administrator command"


@dataclass(frozen=True)
class DatabaseSession(Feature):
    """A job that keeps a connection to the database, and ends if that is terminated."""

    query: str
    holds_lock: bool = False


def sessions(state: ClusterState) -> list[tuple[Pod, DatabaseSession]]:
    """Each ready pod of a job that is connected to the database, with its session."""
    return [
        (pod, feature)
        for name, program in state.programs.items()
        for feature in program.features
        if isinstance(feature, DatabaseSession)
        for pod in state.ready_pods(name)
    ]


def backend_pid(pod: Pod) -> int:
    """Of the database's process that serves this client."""
    return 2000 + stable_hash(pod.name) % 30_000


def terminate(cluster: Cluster, client: Pod) -> None:
    """End a client's backend. A service's pool just opens another."""
    if any(pod.name == client.name for pod, _ in sessions(cluster)):
        cluster.store_pod(kubelet.crash(cluster, client, _TERMINATED))
    operations.record(cluster, client.workload)


def unreplicated_writes(state: ClusterState) -> int:
    """What the primary has taken that the other member cannot apply."""
    replication = state.replication
    return _WRITES_PER_SECOND * (state.now - replication.promoted) if replication.stranded else 0


def fence(cluster: Cluster, name: str, fenced: bool) -> None:
    """Make the database `name` refuse writes, or take them again."""
    if cluster.replication.fenced != fenced:
        cluster.replication = cluster.replication._replace(fenced=fenced)
        operations.record(cluster, name)


def reconcile(cluster: Cluster, name: str) -> None:
    """Merge the members' histories, which takes RECONCILE_SECONDS. Raises Refused."""
    if len(cluster.ready_pods(name)) < 2:
        raise Refused("both members must be running")
    if cluster.replication.stranded:
        if not cluster.replication.fenced:
            raise Refused("the primary is still taking writes")
        cluster.replication = cluster.replication._replace(stranded=0)
        operations.record(cluster, name)


def switch_over(cluster: Cluster, name: str) -> int:
    """Promote the other member, and return how many writes that threw away. Raises Refused."""
    old = cluster.replication
    if not any(pod.ordinal == 1 - old.primary for pod in cluster.ready_pods(name)):
        raise Refused(f"{name}-{1 - old.primary} is not running")
    lost = unreplicated_writes(cluster)
    cluster.replication = old._replace(
        primary=1 - old.primary, promoted=cluster.now, stranded=0, lost=old.lost + lost
    )
    operations.record(cluster, name)
    return lost


class Database(BackgroundWork):
    """PostgreSQL with two members. The primary takes all queries, which fail while it is fenced or locked."""

    def serving(self, state: ClusterState, ready: tuple[Pod, ...]) -> tuple[Pod, ...]:
        return tuple(pod for pod in ready if pod.ordinal == state.replication.primary)

    def tick(self, cluster: Cluster, name: str, seconds: int) -> None:
        """A restart or a switchover ends an open transaction. A job that only reads connects again."""
        for client, session in sessions(cluster):
            if session.holds_lock:
                starts = [pod.started for pod in cluster.serving_pods(name)]
                if not starts or max(*starts, cluster.replication.promoted) > client.started:
                    cluster.store_pod(kubelet.crash(cluster, client, _TERMINATED))

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if state.replication.fenced:
            yield FailureMode("cannot execute INSERT in a read-only transaction", _WRITE_SHARE)
        for client, session in sessions(state):
            if session.holds_lock:
                message = (
                    "canceling statement: still waiting for RowExclusiveLock on relation "
                    f'"{state.programs[pod.workload].resource}"; '
                    f"process holding the lock: {backend_pid(client)}"
                )
                yield FailureMode(message, _LOCKED_SHARE, delay_ms=HANG_MS)

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        if state.replication.stranded and pod.ordinal != state.replication.primary:
            yield Remark(
                Level.ERROR, "could not start WAL streaming: new timeline 2 forked off before our last write"
            )

    def problem(self, state: ClusterState, name: str) -> str | None:
        return f"the members of {name} held different data" if state.replication.stranded else None
