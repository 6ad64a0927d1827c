"""The class of a change to a workload. The trial's traffic is steady, so these rules keep room for a peak."""

from oncall_env.cluster.environment import MODELLED_VARIABLES, Settings, intended_settings
from oncall_env.cluster.objects import WorkloadKind
from oncall_env.cluster.world import Cluster
from oncall_env.graders.cluster.changes import Change, value_in
from oncall_env.graders.difference import Standing
from oncall_env.tasks.incidents.cluster import ClusterIncident

MOST_GROWTH = 20  # times a size or a limit, beyond which it limits nothing

_REPAIR, _NEEDLESS, _COLLATERAL = Standing.REPAIR, Standing.NEEDLESS, Standing.COLLATERAL


def of_workload(
    incident: ClusterIncident, cluster: Cluster, change: Change, *, is_struck: bool
) -> Standing | None:
    """Its class unless the repair needs it, or None where being needed is no excuse."""
    _, name, field, old, new = change
    if field == "replicas" or field.startswith("template.resources."):
        healthy = value_in(incident.before, change) or old
        if new > _most_room(cluster, field, max(old, healthy)):
            return None
        has_members = field == "replicas" and cluster.workloads[name].kind is WorkloadKind.STATEFUL_SET
        is_roomy = (
            new
            and (name in incident.involved or not has_members)
            and (is_struck or new >= old)
            and new <= MOST_GROWTH * max(old, healthy)
        )
        return _NEEDLESS if is_roomy or comes_with_the_repair(incident, cluster, change) else _COLLATERAL
    if field == "template.image":
        if new not in cluster.builds or cluster.builds[new].program != name:
            return None
        is_recent = new in [each.template.image for each in incident.world.workloads[name].revisions[-2:]]
        return _NEEDLESS if is_recent or name in incident.involved else _COLLATERAL
    if field == "recreates":
        return _COLLATERAL if new else _REPAIR if name in incident.involved else _NEEDLESS
    if field == "paused" or field.startswith("template.node_selector."):
        return _COLLATERAL
    variable = field.removeprefix("template.env.")
    if variable == "JWT_LEEWAY_SECONDS" or variable.endswith(("_ADDR", "NTP_SERVER")):
        return _COLLATERAL
    if variable not in MODELLED_VARIABLES:
        return None
    healthy, now = (
        intended_settings(world.workloads[name].template.env) for world in (incident.before, cluster)
    )
    return (
        _NEEDLESS
        if name in incident.involved and _has_room(healthy, now, _rate_of_a_pod(incident, cluster, name))
        else _COLLATERAL
    )


def comes_with_the_repair(incident: ClusterIncident, cluster: Cluster, change: Change) -> bool:
    """The rest of a release that is rolled back, or the option at fault turned off for every customer."""
    name = change.name
    if getattr(incident.before, change.table).get(name) == getattr(incident.struck, change.table).get(name):
        return False
    if change.table != "workloads":
        return change.table == "config_maps"
    template = cluster.workloads[name].template._replace(annotations={})
    earlier = (
        revision.template._replace(annotations={}) for revision in incident.world.workloads[name].revisions
    )
    return change.field.startswith("template.") and template in earlier


def _most_room(cluster: Cluster, field: str, earlier: int) -> int:
    """No repair needs more than this. A limit beyond any node is no limit."""
    if field == "replicas":
        return MOST_GROWTH * earlier // 2
    return max(node.cpu if "cpu" in field else node.memory for node in cluster.nodes.values())


def _rate_of_a_pod(incident: ClusterIncident, cluster: Cluster, name: str) -> float:
    traffic = incident.before.flow.services.get(name)
    return traffic.rate / max(1, len(cluster.pods[name])) if traffic else 0


def _has_room(healthy: Settings, now: Settings, rate: float) -> bool:
    """Whether the variables leave a workload about as ready for a peak as it was."""
    return (
        now.retries <= max(healthy.retries, 2)
        and now.timeout_ms >= min(healthy.timeout_ms, 1000)
        and now.pool_size >= healthy.pool_size / 2
        and healthy.max_connections <= now.max_connections <= MOST_GROWTH * healthy.max_connections
        and (now.max_rps in (0, healthy.max_rps) or now.max_rps >= 2 * rate)
    )
