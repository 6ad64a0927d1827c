"""The DNS server, and what it caches."""

import zlib
from collections.abc import Iterator

from oncall_env.cluster.dns import CLUSTER_ZONE, DENIED, STALE, failing_share, is_cut_off
from oncall_env.cluster.objects import NEVER, Pod
from oncall_env.cluster.programs import Level, Remark
from oncall_env.cluster.state import ClusterState, LiveState
from oncall_env.cluster.world import BackgroundWork, Cluster
from oncall_env.common.units import HOUR

NEGATIVE_TTL = 3 * HOUR
_DENIED_UNTIL, _COREFILE = "denied_until", "corefile"  # in `Pod.holds`


def _lame_share(state: ClusterState) -> float:
    """The share of the delegated zone's name servers that know nothing of it."""
    listed = state.config(state.plan.resolver).get(state.plan.data_zone, "").replace(",", " ").split()
    known = state.plan.name_servers
    return sum(name.rstrip(".") not in known for name in listed) / len(listed) if listed else 1


def _corefile_sum(state: ClusterState) -> int:
    return zlib.crc32(state.config(state.plan.resolver).get("Corefile", "").encode())


class Resolver(BackgroundWork):
    """CoreDNS. It remembers for hours that a name server denied a name."""

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        """Its cache starts afresh, as it also does when the Corefile changes."""
        return pod._replace(holds={STALE: not is_cut_off(cluster), _COREFILE: _corefile_sum(cluster)})

    def tick(self, cluster: Cluster, name: str, seconds: int) -> None:
        lame = _lame_share(cluster)
        for pod in cluster.ready_pods(name):
            if pod.holds[_COREFILE] != _corefile_sum(cluster):
                cluster.store_pod(self.on_ready(cluster, pod))
        for pod in cluster.ready_pods(name):
            denied, until = pod.holds.get(DENIED, 0), pod.holds.get(_DENIED_UNTIL, 0)
            if (until <= cluster.now and (denied or lame)) or lame > denied:
                # A denial is cached far longer than an answer, so denials crowd answers out.
                holds = {DENIED: min(1, 3 * lame), _DENIED_UNTIL: cluster.now + NEGATIVE_TTL}
                cluster.store_pod(pod.holding(**holds))

    def due(self, cluster: Cluster, name: str) -> int:
        waits = [int(pod.holds[_DENIED_UNTIL]) for pod in cluster.pods[name] if pod.holds.get(DENIED)]
        return min(waits, default=NEVER)

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        plan = state.plan
        if is_cut_off(state):
            yield Remark(
                Level.ERROR,
                "plugin/kubernetes: dial tcp 10.96.0.1:443: i/o timeout; withdrawing this resolver's routes",
            )
        elif failing_share(state, delegated=False):
            name = f"{plan.order[1]}.{plan.namespace}.svc.{CLUSTER_ZONE}."
            yield Remark(Level.ERROR, f"plugin/forward: {name} A: NXDOMAIN; no zone here matches it")
        elif pod.holds.get(DENIED):
            yield Remark(
                Level.WARN, f"plugin/cache: *.{plan.data_zone}. A: NXDOMAIN, cached for {NEGATIVE_TTL}s"
            )

    def problem(self, state: ClusterState, name: str) -> str | None:
        broken = failing_share(state, delegated=False) or failing_share(state, delegated=True)
        return f"{name} failed to resolve names" if broken else None
