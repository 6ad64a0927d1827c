"""The programs that keep nodes and certificates in order."""

from collections.abc import Iterator

from oncall_env.cluster.objects import Certificate, Pod
from oncall_env.cluster.programs import Feature, Level, Remark
from oncall_env.cluster.state import ClusterState, LiveState
from oncall_env.cluster.world import BackgroundWork, Cluster
from oncall_env.common.units import DAY

CERTIFICATE_LIFE = 90 * DAY
_RENEWED_BEFORE = 30 * DAY


def _has_a_source(state: ClusterState, pod: Pod) -> bool:
    return pod.template.env.get("NTP_SERVER") == state.plan.time_server


class NodeTimeSync(Feature):
    """chrony. As its pod gets ready it sets the node's clock right, if it has a time source."""

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        node = cluster.nodes[pod.node]
        if node.clock_skew and _has_a_source(cluster, pod):
            cluster.say(pod, Level.WARN, f"System clock was stepped by {-node.clock_skew} seconds")
            cluster.nodes[pod.node] = node._replace(clock_skew=0)
        return pod

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        if _has_a_source(state, pod):
            yield Remark(Level.INFO, f"Selected source {state.plan.time_server}", 300, routine=True)
        else:
            yield Remark(Level.WARN, "Can't synchronise: no selectable sources")

    def problem(self, state: ClusterState, name: str) -> str | None:
        drifting = not all(_has_a_source(state, pod) for pod in state.pods[name])
        return f"{name} had no time source, so the nodes' clocks were drifting" if drifting else None


class PodNetwork(Feature):
    """It installs a node's routes as it starts, and never again."""

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        cluster.say(pod, Level.INFO, f"installed the pod routes of {pod.node}")
        if not cluster.nodes[pod.node].has_routes:
            cluster.nodes[pod.node] = cluster.nodes[pod.node]._replace(has_routes=True)
        return pod

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        if not state.nodes[pod.node].has_routes:
            yield Remark(Level.ERROR, f"the routing rules installed at start-up are gone from {pod.node}")


class Issuer(BackgroundWork):
    """cert-manager. It renews each service's certificate in good time, and replaces one that is deleted."""

    def tick(self, cluster: Cluster, name: str, seconds: int) -> None:
        for pod in cluster.ready_pods(name)[:1]:
            for service in cluster.plan.order:
                old = cluster.certificates.get(f"{service}-tls")
                if not old or old.expires < cluster.now + _RENEWED_BEFORE:
                    issue(cluster, service)
                    cluster.say(pod, Level.INFO, f"issued a new certificate into the secret {service}-tls")


def issue(state: ClusterState, service: str, age: int = 0) -> None:
    """Store a new certificate for a service, issued `age` seconds ago."""
    name, created = f"{service}-tls", state.now - age
    state.certificates[name] = Certificate(name, state.plan.namespace, created, created + CERTIFICATE_LIFE)
