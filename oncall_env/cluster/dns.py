"""Names: looking one up in the cluster's own zone or in the delegated one."""

import re
from functools import lru_cache

from oncall_env.cluster.objects import Service
from oncall_env.cluster.state import ClusterState

CLUSTER_ZONE = "cluster.local"
API_SERVER = "kube-apiserver"
_STALE_SHARE = 0.25  # of queries that a resolver which is cut off can still answer from its cache
STALE, DENIED = "stale", "denied"  # in `Pod.holds`


@lru_cache(maxsize=64)
def _serves_cluster_zone(corefile: str) -> bool:
    return any(
        CLUSTER_ZONE in zones.split() for zones in re.findall(r"^[ \t]*kubernetes (.*)", corefile, re.M)
    )


def is_cut_off(state: ClusterState) -> bool:
    """Whether a network policy keeps the resolver from the API server."""
    return state.blocks(state.plan.resolver, API_SERVER)


def answers_operators(state: ClusterState) -> bool:
    """Whether the names of the API server and the monitoring tools resolve."""
    return bool(state.ready_pods(state.plan.resolver)) and not is_cut_off(state)


def failing_share(state: ClusterState, delegated: bool) -> float:
    """The share of lookups that fail, in the delegated zone or in the cluster's own."""
    pods = state.ready_pods(state.plan.resolver)
    if not pods:
        return 1
    if is_cut_off(state):
        return 1 - _STALE_SHARE * sum(pod.holds.get(STALE, 0) for pod in pods) / len(pods)
    if delegated:
        return sum(pod.holds.get(DENIED, 0) for pod in pods) / len(pods)
    return 0 if _serves_cluster_zone(state.config(state.plan.resolver).get("Corefile", "")) else 1


def look_up(state: ClusterState, host: str) -> tuple[Service | None, float]:
    """The service behind a name or an address, and the share of lookups that fail."""
    if host[:1].isdigit():
        return next((service for service in state.services.values() if service.address == host), None), 0
    name, _, zone = host.rstrip(".").partition(".")
    service = state.services.get(name)
    delegated = bool(zone) and zone == state.plan.data_zone
    if not service or not (
        delegated or f"{service.namespace}.svc.{CLUSTER_ZONE}.".startswith(f"{zone}.") or not zone
    ):
        return None, 1
    return service, failing_share(state, delegated) if state.plan.resolver else 0
