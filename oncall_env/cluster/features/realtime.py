"""A gateway that holds its clients' connections. When a pod starts, they all come back at once."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import FailureMode, Feature, Level
from oncall_env.cluster.state import ClusterState, LiveState
from oncall_env.common.units import KB, MINUTE

CLIENTS_PER_POD = 40_000
_SESSION_SECONDS = 30 * MINUTE  # then the client connects again
_HANDSHAKE_SECONDS = 8
_HANDSHAKE_MEMORY = 16 * KB


@dataclass(frozen=True)
class Clients(Feature):
    pods_needed: int

    def _handshakes(self, state: ClusterState, pod: Pod) -> int:
        """How many are under way at once, just after the pod has started."""
        clients = CLIENTS_PER_POD * self.pods_needed // max(1, state.workloads[pod.workload].replicas)
        return min(clients, pod.settings.reconnects_per_second * _HANDSHAKE_SECONDS or clients)

    def startup_memory(self, state: ClusterState, pod: Pod) -> int:
        return self._handshakes(state, pod) * _HANDSHAKE_MEMORY

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        message = f"clients are reconnecting: {self._handshakes(cluster, pod)} handshakes in flight"
        cluster.say(pod, Level.INFO, message)
        return pod

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if (up := len(state.ready_pods(pod.workload))) < self.pods_needed:
            message = f"client turned away: this pod already holds {CLIENTS_PER_POD} sessions"
            yield FailureMode(message, 1 - up / self.pods_needed, 503)
        returning = CLIENTS_PER_POD * self.pods_needed / _SESSION_SECONDS / max(up, self.pods_needed)
        if 0 < (pace := pod.settings.reconnects_per_second) < returning:
            message = f"client turned away: {returning:.0f} come back each second, and {pace} may connect"
            yield FailureMode(message, 1 - pace / returning, 503)
