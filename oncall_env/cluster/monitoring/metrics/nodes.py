"""What the node exporter measures."""

from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.cluster.monitoring.metrics.containers import usages, working_set
from oncall_env.cluster.monitoring.series import Reading, counter, gauge
from oncall_env.cluster.objects import Node, Pod
from oncall_env.cluster.world import Frame
from oncall_env.common.rng import stable_hash

_PACKETS_PER_SECOND = 4000
_LEAST_DROPS = 25  # a second, on a link that loses any


def _each(value: Callable[[Node], float], frame: Frame) -> Iterator[Reading]:
    for node in frame.state.nodes.values():
        yield Reading({"node": node.name}, value(node))


def _jitter(node: Node, what: str) -> float:
    """From 0 to 1. No real node is quite perfect."""
    return stable_hash(node.name, node.created, what) % 1000 / 1000


def _drops(node: Node) -> float:
    lost = max(_LEAST_DROPS, _PACKETS_PER_SECOND * node.packet_loss) if node.packet_loss else 0
    return lost + _jitter(node, "drops") / 100


def _clock_offset(node: Node) -> float:
    return round(node.clock_skew + (_jitter(node, "clock") - 0.5) / 1000, 6)


def _cpu(frame: Frame) -> Iterator[Reading]:
    used = dict.fromkeys(frame.state.nodes, 0.0)
    for usage in usages(frame):
        used[usage.pod.node] += usage.cores
    for name, node in frame.state.nodes.items():
        cores = node.cpu // 1000
        busy = min(1, used[name] / cores)
        for core in range(cores):
            for mode, share in (("user", busy), ("idle", 1 - busy)):
                yield Reading({"node": name, "cpu": str(core), "mode": mode}, share)


def _memory_left(node: Node, pods: list[Pod], time: float) -> float:
    return max(0, node.memory - sum([working_set(pod, time) for pod in pods]))


def _available_memory(frame: Frame) -> Iterator[Reading]:
    for name, node in frame.state.nodes.items():
        pods = [pod for pod in frame.state.all_pods() if pod.node == name and pod.running]
        yield Reading({"node": name}, partial(_memory_left, node, pods))


METRICS = (
    counter("node_cpu_seconds_total", "Time that each core spent in each mode.", _cpu),
    counter(
        "node_network_receive_packets_total",
        "Packets that arrived.",
        partial(_each, lambda node: _PACKETS_PER_SECOND * (1 + _jitter(node, "packets") / 10)),
    ),
    counter("node_network_receive_drop_total", "Packets that arrived and were lost.", partial(_each, _drops)),
    gauge("node_timex_offset_seconds", "How far ahead the clock is.", partial(_each, _clock_offset)),
    gauge("node_memory_MemTotal_bytes", "Memory in all.", partial(_each, lambda node: node.memory)),
    gauge("node_memory_MemAvailable_bytes", "Memory that no container uses.", _available_memory),
)
