"""Names: the cluster's own zone, the delegated one, and the resolver that serves and caches both."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from oncall_env.cluster.objects import NEVER, Pod, Service
from oncall_env.cluster.programs import Feature, Level, Remark
from oncall_env.common.units import HOUR

if TYPE_CHECKING:
    from oncall_env.cluster.state import ClusterState
    from oncall_env.cluster.world import Cluster

CLUSTER_ZONE = "cluster.local"
API_SERVER = "kube-apiserver"
NEGATIVE_TTL = 3 * HOUR
_STALE_SHARE = 0.25  # of queries that a resolver which is cut off can still answer from its cache
# In `Pod.holds`
_STALE, _DENIED, _DENIED_UNTIL, _COREFILE = "stale", "denied", "denied_until", "corefile"


@lru_cache(maxsize=64)
def _serves_cluster_zone(corefile: str) -> bool:
    return any(
        CLUSTER_ZONE in zones.split() for zones in re.findall(r"^[ \t]*kubernetes (.*)", corefile, re.M)
    )


def _lame_share(state: ClusterState) -> float:
    """The share of the delegated zone's name servers that know nothing of it."""
    listed = state.config(state.plan.resolver).get(state.plan.data_zone, "").replace(",", " ").split()
    known = state.plan.name_servers
    return sum(name.rstrip(".") not in known for name in listed) / len(listed) if listed else 1


def _corefile_sum(state: ClusterState) -> int:
    return zlib.crc32(state.config(state.plan.resolver).get("Corefile", "").encode())


def is_cut_off(state: ClusterState) -> bool:
    return state.blocks(state.plan.resolver, API_SERVER)


def answers_operators(state: ClusterState) -> bool:
    """Whether the names of the API server and the monitoring tools resolve."""
    return bool(state.ready_pods(state.plan.resolver)) and not is_cut_off(state)


def _failing(state: ClusterState, delegated: bool) -> float:
    pods = state.ready_pods(state.plan.resolver)
    if not pods:
        return 1
    if is_cut_off(state):
        return 1 - _STALE_SHARE * sum(pod.holds.get(_STALE, 0) for pod in pods) / len(pods)
    if delegated:
        return sum(pod.holds.get(_DENIED, 0) for pod in pods) / len(pods)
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
    return service, _failing(state, delegated) if state.plan.resolver else 0


class Resolver(Feature):
    """CoreDNS. It remembers for hours that a name server denied a name."""

    def on_ready(self, cluster: Cluster, pod: Pod) -> Pod:
        """Its cache starts afresh, as it also does when the Corefile changes."""
        return pod._replace(holds={_STALE: not is_cut_off(cluster), _COREFILE: _corefile_sum(cluster)})

    def tend(self, cluster: Cluster, name: str, seconds: int) -> None:
        lame = _lame_share(cluster)
        for pod in cluster.ready_pods(name):
            if pod.holds[_COREFILE] != _corefile_sum(cluster):
                cluster.store_pod(self.on_ready(cluster, pod))
        for pod in cluster.ready_pods(name):
            denied, until = pod.holds.get(_DENIED, 0), pod.holds.get(_DENIED_UNTIL, 0)
            if (until <= cluster.now and (denied or lame)) or lame > denied:
                # A denial is cached far longer than an answer, so denials crowd answers out.
                holds = {_DENIED: min(1, 3 * lame), _DENIED_UNTIL: cluster.now + NEGATIVE_TTL}
                cluster.store_pod(pod.holding(**holds))

    def due(self, cluster: Cluster, name: str) -> int:
        waits = [int(pod.holds[_DENIED_UNTIL]) for pod in cluster.pods[name] if pod.holds.get(_DENIED)]
        return min(waits, default=NEVER)

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        plan = state.plan
        if is_cut_off(state):
            yield Remark(
                Level.ERROR,
                "plugin/kubernetes: dial tcp 10.96.0.1:443: i/o timeout; withdrawing this resolver's routes",
            )
        elif _failing(state, delegated=False):
            name = f"{plan.order[1]}.{plan.namespace}.svc.{CLUSTER_ZONE}."
            yield Remark(Level.ERROR, f"plugin/forward: {name} A: NXDOMAIN; no zone here matches it")
        elif pod.holds.get(_DENIED):
            yield Remark(
                Level.WARN, f"plugin/cache: *.{plan.data_zone}. A: NXDOMAIN, cached for {NEGATIVE_TTL}s"
            )

    def problem(self, state: ClusterState, name: str) -> str | None:
        broken = _failing(state, delegated=False) or _failing(state, delegated=True)
        return f"{name} failed to resolve names" if broken else None
