"""One client's session with a shard of the cache."""

from oncall_env.cluster.failure_modes import connections_wanted
from oncall_env.cluster.features.cache import USUAL_MISSES, WARMTH
from oncall_env.cluster.kubelet import memory_at
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster, Frame
from oncall_env.commands.cluster.in_pod import usage
from oncall_env.commands.databases.redis.replies import Reply, not_understood
from oncall_env.common.units import DAY, MB

_KEYS_WHEN_FULL = 412_000


def _hit_rate(frame: Frame, shard: Pod) -> float:
    then = frame.state.find_pod(shard.name)
    return usage.request_rate(frame, shard) * (1 - USUAL_MISSES) * (then.holds.get(WARMTH, 0) if then else 0)


class PodRedis:
    """A `RedisSession`. A shard has no password, and answers only PING, INFO and DBSIZE."""

    def __init__(self, cluster: Cluster, shard: Pod) -> None:
        self._cluster, self._shard = cluster, shard

    def refusal(self, secret: str) -> None:
        return None

    def execute(self, words: list[str]) -> Reply:
        if [word.lower() for word in words] != ["dbsize"]:
            raise not_understood(words)
        return self.keys()

    def keys(self) -> int:
        return int(_KEYS_WHEN_FULL * self._shard.holds.get(WARMTH, 0))

    def info(self) -> dict[str, dict[str, object]]:
        cluster, shard = self._cluster, self._shard
        age, memory = cluster.now - shard.started, memory_at(shard, cluster.now)
        reads, hits = usage.total(cluster, shard, usage.request_rate), usage.total(cluster, shard, _hit_rate)
        clients = connections_wanted(cluster, shard.workload) // len(cluster.ready_pods(shard.workload))
        return {
            "server": {"redis_version": "7.0.15", "uptime_in_seconds": age, "uptime_in_days": age // DAY},
            "clients": {"connected_clients": clients + 1},
            "memory": {"used_memory_rss": memory, "used_memory_rss_human": f"{memory / MB:.2f}M"},
            "stats": {
                "total_commands_processed": reads,
                "instantaneous_ops_per_sec": round(usage.request_rate(cluster.frames[-1], shard)),
                "keyspace_hits": hits,
                "keyspace_misses": reads - hits,
            },
            "replication": {"role": "master", "connected_slaves": 0},
            "keyspace": {"db0": f"keys={self.keys()},expires=0,avg_ttl=0"} if self.keys() else {},
        }
