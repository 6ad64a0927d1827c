"""redis-cli, for asking a shard of the cache how it is."""

from oncall_env.cluster.failure_modes import connections_wanted
from oncall_env.cluster.features.cache import USUAL_MISSES, WARMTH
from oncall_env.cluster.kubelet import memory_at
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import Style
from oncall_env.cluster.world import Cluster, Frame
from oncall_env.commands.cluster.in_pod import usage
from oncall_env.commands.cluster.in_pod.clients import NoConnection, server_at
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.toolbox import pod_tool
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.units import DAY, MB
from oncall_env.host.network import LOOPBACK

_KEYS_WHEN_FULL = 412_000


@pod_tool("redis-cli", "h= p= raw", comes_with=lambda program: program.style is Style.REDIS)
def redis_cli(run: Invocation, container: Container) -> None:
    name, port = run.options.value("h", LOOPBACK), run.options.value("p", "6379")
    try:
        shard = server_at(run, container, name, port, Style.REDIS)
    except NoConnection as error:
        run.warn(f"Could not connect to Redis at {name}:{port}: {error}")
        run.exit_code = 1
        return
    run.reports = True
    lines = [run.operands] if run.operands else map(str.split, (run.call.stdin or "").splitlines())
    for words in filter(None, lines):
        match [word.lower() for word in words]:
            case ["ping"]:
                run.print("PONG")
            case ["dbsize"]:
                run.print(str(_keys(shard)))
            case ["info", *sections]:
                run.write(_info(container.cluster, shard, sections))
            case _:
                raise UsageError(
                    f"unsupported command '{' '.join(words)}': only PING, INFO and DBSIZE can be sent here"
                )


def _keys(shard: Pod) -> int:
    return int(_KEYS_WHEN_FULL * shard.holds.get(WARMTH, 0))


def _hit_rate(frame: Frame, shard: Pod) -> float:
    then = frame.state.find_pod(shard.name)
    return usage.request_rate(frame, shard) * (1 - USUAL_MISSES) * (then.holds.get(WARMTH, 0) if then else 0)


def _info(cluster: Cluster, shard: Pod, wanted: list[str]) -> str:
    age, memory = cluster.now - shard.started, memory_at(shard, cluster.now)
    reads, hits = usage.total(cluster, shard, usage.request_rate), usage.total(cluster, shard, _hit_rate)
    clients = connections_wanted(cluster, shard.workload) // len(cluster.ready_pods(shard.workload))
    sections: dict[str, dict[str, object]] = {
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
        "keyspace": {"db0": f"keys={_keys(shard)},expires=0,avg_ttl=0"} if _keys(shard) else {},
    }
    if unknown := sorted({*wanted} - {*sections, "all", "default", "everything"}):
        raise UsageError(f"unsupported section '{unknown[0]}': there are {', '.join(sections)}")
    everything = not wanted or not {*wanted} <= {*sections}
    return "\r\n".join(
        f"# {name.title()}\r\n" + "".join(f"{key}:{value}\r\n" for key, value in fields.items())
        for name, fields in sections.items()
        if everything or name in wanted
    )
