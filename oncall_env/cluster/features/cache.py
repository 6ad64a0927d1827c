"""A cache in front of the database. It fills only from reads that the database answers."""

from dataclasses import dataclass

from oncall_env.cluster.objects import NEVER, Pod
from oncall_env.cluster.outcomes import failing
from oncall_env.cluster.programs import Feature, Level, Remark, ServiceCall
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import BackgroundWork, Cluster
from oncall_env.common.units import MINUTE

WARMTH = "warmth"  # in `Pod.holds`: the share of its keys that it has
USUAL_MISSES = 0.08
FILL_SECONDS = 2 * MINUTE


def hit_ratio(state: ClusterState, name: str) -> float:
    """A shard that is missing has no keys."""
    shards = max(1, state.workloads[name].replicas) if name in state.workloads else 1
    warmth = sum([pod.holds.get(WARMTH, 0) for pod in state.ready_pods(name)]) / shards
    return (1 - USUAL_MISSES) * min(1, warmth)


@dataclass(frozen=True)
class Shards(BackgroundWork):
    reader: str
    database: str

    def warmed_up(self, pod: Pod) -> Pod:
        return pod.holding(**{WARMTH: 1})

    def _filling(self, cluster: Cluster, name: str) -> list[Pod]:
        cold = [pod for pod in cluster.ready_pods(name) if pod.holds.get(WARMTH, 0) < 1]
        reads = cluster.flow.links_between(self.reader, self.database) if cold else []
        return cold if any(link.rate > 0.1 and failing(link.outcomes) < 0.3 for link in reads) else []

    def tick(self, cluster: Cluster, name: str, seconds: int) -> None:
        for pod in self._filling(cluster, name) if seconds else ():
            gained = min(seconds, cluster.now - pod.started) / FILL_SECONDS
            cluster.store_pod(pod.holding(**{WARMTH: min(1, pod.holds.get(WARMTH, 0) + gained)}))

    def due(self, cluster: Cluster, name: str) -> int:
        return cluster.now + FILL_SECONDS // 4 if self._filling(cluster, name) else NEVER


@dataclass(frozen=True)
class ReadsThrough(Feature):
    """The program that asks the cache first."""

    cache: str
    database: str

    def call_factor(self, state: ClusterState, pod: Pod, call: ServiceCall) -> float:
        return (1 - hit_ratio(state, self.cache)) / USUAL_MISSES if call.callee == self.database else 1

    def remarks(self, state: ClusterState, pod: Pod) -> list[Remark]:
        ratio = hit_ratio(state, self.cache)
        well = ratio > 0.7
        message = f"{self.cache} hit ratio {ratio:.0%}; misses go to {self.database}"
        return [Remark(Level.INFO if well else Level.WARN, message, 60 if well else 20, routine=well)]
