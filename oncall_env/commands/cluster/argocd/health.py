"""Argo CD's verdict on an application. It looks at pods, and knows nothing of requests."""

from enum import StrEnum

from oncall_env.cluster.objects import Application, WorkloadKind
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import Cluster
from oncall_env.common.units import MINUTE

_PROGRESS_DEADLINE = 10 * MINUTE


class ResourceHealth(StrEnum):
    HEALTHY = "Healthy"
    PROGRESSING = "Progressing"
    DEGRADED = "Degraded"
    SUSPENDED = "Suspended"
    MISSING = "Missing"


def _is_rolled_out(state: ClusterState, name: str) -> bool:
    workload, pods = state.workloads[name], state.pods.get(name, ())
    enough = workload.kind is WorkloadKind.DAEMON_SET or len(pods) == workload.replicas
    return enough and all(pod.ready and pod.revision.hash == workload.revisions[-1].hash for pod in pods)


def _is_overdue(cluster: Cluster, name: str) -> bool:
    """Whether the latest rollout has run past its deadline without ever finishing."""
    revision, began = cluster.workloads[name].revisions[-1], cluster.now
    for state in (frame.state for frame in reversed(cluster.frames)):
        if name not in state.workloads or state.workloads[name].revisions[-1] != revision:
            break
        if _is_rolled_out(state, name):
            return False
        began = state.now
    return cluster.now - began > _PROGRESS_DEADLINE


def of_workload(cluster: Cluster, name: str) -> ResourceHealth:
    if not (workload := cluster.workloads.get(name)):
        return ResourceHealth.MISSING
    if workload.paused:
        return ResourceHealth.SUSPENDED
    if _is_rolled_out(cluster, name):
        return ResourceHealth.HEALTHY
    overdue = workload.kind is WorkloadKind.DEPLOYMENT and _is_overdue(cluster, name)
    return ResourceHealth.DEGRADED if overdue else ResourceHealth.PROGRESSING


def of_application(cluster: Cluster, application: Application) -> ResourceHealth:
    health = of_workload(cluster, application.name)
    lacks_config = application.config_map and application.config_map not in cluster.config_maps
    return ResourceHealth.MISSING if lacks_config and health is not ResourceHealth.DEGRADED else health
