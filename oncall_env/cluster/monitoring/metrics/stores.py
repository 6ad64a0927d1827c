"""The cache, the database, and the pools that its clients keep."""

from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.cluster import failure_modes
from oncall_env.cluster.features import cache
from oncall_env.cluster.links import ServiceLink
from oncall_env.cluster.monitoring.metrics.containers import service_labels
from oncall_env.cluster.monitoring.series import Reading, gauge
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import Style
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import Frame


def _hit_ratio(frame: Frame) -> Iterator[Reading]:
    for name, program in frame.state.programs.items():
        if any(isinstance(feature, cache.Shards) for feature in program.features):
            labels = {"namespace": frame.state.plan.namespace, "service": name}
            yield Reading(labels, round(cache.hit_ratio(frame.state, name), 4))


def _databases(value: Callable[[ClusterState, Pod], float], frame: Frame) -> Iterator[Reading]:
    for name, program in frame.state.programs.items():
        for pod in frame.state.ready_pods(name) if program.style is Style.POSTGRES else ():
            yield Reading(service_labels(frame.state, pod), value(frame.state, pod))


def _is_replica(state: ClusterState, pod: Pod) -> bool:
    return pod not in state.serving_pods(pod.workload)


def _connections(state: ClusterState, pod: Pod) -> int:
    if _is_replica(state, pod):
        return 0
    wanted = failure_modes.connections_wanted(state, pod.workload) // len(state.serving_pods(pod.workload))
    return min(wanted, pod.settings.max_connections)


def _pools(value: Callable[[ServiceLink], float], frame: Frame) -> Iterator[Reading]:
    for traffic in frame.flow.services.values():
        for cohort in traffic.cohorts:
            for link in cohort.links:
                if frame.state.programs[link.call.callee].style is Style.POSTGRES:
                    for pod in cohort.pods:
                        yield Reading(service_labels(frame.state, pod), value(link))


def _in_use(link: ServiceLink) -> float:
    """By Little's law."""
    busy = link.rate * sum([share * ms for share, ms, _ in link.outcomes]) / 1000
    return link.settings.pool_size if link.starved else min(link.settings.pool_size, round(busy))


METRICS = (
    gauge("cache_hit_ratio", "The share of reads that the cache answers.", _hit_ratio),
    gauge("pg_stat_activity_count", "Connections that services hold.", partial(_databases, _connections)),
    gauge(
        "pg_settings_max_connections",
        "Connections that the database allows.",
        partial(_databases, lambda _, pod: pod.settings.max_connections),
    ),
    gauge("pg_replication_is_replica", "Whether the member is a standby.", partial(_databases, _is_replica)),
    gauge("db_pool_connections_in_use", "Connections that are running a query.", partial(_pools, _in_use)),
    gauge(
        "db_pool_connections_max", "The pool's size.", partial(_pools, lambda link: link.settings.pool_size)
    ),
)
