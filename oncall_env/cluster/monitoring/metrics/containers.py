"""What cAdvisor measures of each running container, and whether a scrape reaches it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from oncall_env.cluster import kubelet
from oncall_env.cluster.monitoring.series import Reading, counter, gauge
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import Frame

_PERIODS_PER_SECOND = 10
# Work comes in bursts, so some periods are throttled before the average reaches the limit.
_THROTTLED_FROM, _ALWAYS_THROTTLED_AT = 0.7, 1.05
_METRICS_PORT = 9102  # of a program that serves nothing else


class Usage(NamedTuple):
    """A running pod's CPU, in millicores."""

    pod: Pod
    demand: float
    limit: float

    @property
    def cores(self) -> float:
        return min(self.demand, self.limit) / 1000

    @property
    def throttled_share(self) -> float:
        share = (self.demand / self.limit - _THROTTLED_FROM) / (_ALWAYS_THROTTLED_AT - _THROTTLED_FROM)
        return min(1, max(0, share)) if self.pod.template.resources.cpu_limit else 0


def usages(frame: Frame) -> Iterator[Usage]:
    """The CPU demand and limit of each pod that is running in a frame."""
    state = frame.state
    cohorts = [cohort for traffic in frame.flow.services.values() for cohort in traffic.cohorts]
    demands = {pod.name: cohort.demand for cohort in cohorts for pod in cohort.pods}
    for pod in state.all_pods():
        if pod.running:
            node_cpu = state.nodes[pod.node].cpu
            limit = min(pod.template.resources.cpu_limit or node_cpu, node_cpu)
            yield Usage(pod, demands.get(pod.name, state.programs[pod.workload].idle_cpu), limit)


def working_set(pod: Pod, time: float) -> float:
    """The first frame reaches back to before its pods started. They were settled then."""
    return kubelet.memory_at(pod, time) if time >= pod.started else pod.footprint.base


def pod_labels(state: ClusterState, pod: Pod) -> dict[str, str]:
    workload = state.workloads.get(pod.workload)
    return {"namespace": workload.namespace if workload else "", "pod": pod.name}


def service_labels(state: ClusterState, pod: Pod) -> dict[str, str]:
    return {**pod_labels(state, pod), "service": pod.workload}


def _labels(state: ClusterState, pod: Pod) -> dict[str, str]:
    return {**pod_labels(state, pod), "container": pod.workload, "node": pod.node}


def _cpu(rate: Callable[[Usage], float], frame: Frame) -> Iterator[Reading]:
    for usage in usages(frame):
        yield Reading(_labels(frame.state, usage.pod), rate(usage), usage.pod)


def _memory(frame: Frame) -> Iterator[Reading]:
    for pod in frame.state.all_pods():
        if pod.running:
            yield Reading(_labels(frame.state, pod), partial(working_set, pod))


def _memory_limits(frame: Frame) -> Iterator[Reading]:
    for pod in frame.state.all_pods():
        if pod.running:
            yield Reading(_labels(frame.state, pod), pod.template.resources.memory_limit)


def _up(frame: Frame) -> Iterator[Reading]:
    state = frame.state
    for pod in state.all_pods():
        if pod.address:
            instance = f"{pod.address}:{state.programs[pod.workload].port or _METRICS_PORT}"
            labels = {**pod_labels(state, pod), "job": pod.workload, "instance": instance}
            yield Reading(labels, pod.running and state.nodes[pod.node].has_routes)
    for node in state.nodes.values():
        yield Reading({"job": "node-exporter", "instance": f"{node.address}:9100", "node": node.name}, 1)


METRICS = (
    counter("container_cpu_usage_seconds_total", "CPU time used.", partial(_cpu, lambda usage: usage.cores)),
    counter(
        "container_cpu_cfs_periods_total",
        "Periods over which the CPU limit was enforced.",
        partial(_cpu, lambda _: _PERIODS_PER_SECOND),
    ),
    counter(
        "container_cpu_cfs_throttled_periods_total",
        "Periods in which the container was held to its CPU limit.",
        partial(_cpu, lambda usage: _PERIODS_PER_SECOND * usage.throttled_share),
    ),
    gauge("container_memory_working_set_bytes", "Memory that counts towards the limit.", _memory),
    gauge("container_spec_memory_limit_bytes", "The memory limit, or 0 for none.", _memory_limits),
    gauge("up", "Whether the target could be scraped.", _up),
)
