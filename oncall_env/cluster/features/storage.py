"""The object store: an index that needs a quorum, and programs that load from another once, as they start."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import FailureMode, Feature, ServiceCall
from oncall_env.cluster.state import ClusterState, LiveState

_LOADED = "loaded"  # in `Pod.holds`


def _is_up(state: ClusterState, name: str) -> bool:
    features = state.programs[name].features
    return any(
        not any(failure_mode for feature in features for failure_mode in feature.failure_modes(state, pod))
        for pod in state.ready_pods(name)
    ) and all(_is_up(state, feature.source) for feature in features if isinstance(feature, _LoadsAtStart))


@dataclass(frozen=True)
class Quorum(Feature):
    members: int

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if (up := len(state.ready_pods(pod.workload))) < self.members:
            yield FailureMode(f"no quorum: {up} members are up and {self.members} are needed", status=503)


@dataclass(frozen=True)
class _LoadsAtStart(Feature):
    source: str

    def on_ready(self, cluster: LiveState, pod: Pod) -> Pod:
        return pod.holding(**{_LOADED: _is_up(cluster, self.source)})


class PlacementMap(_LoadsAtStart):
    """Without it, nothing can be found."""

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if not pod.holds.get(_LOADED):
            message = (
                f"placement map is empty: it is loaded only at start-up, when {self.source} was unavailable"
            )
            yield FailureMode(message, status=503)


class LocalCopies(_LoadsAtStart):
    """They spare the source half of the calls."""

    def call_factor(self, state: ClusterState, pod: Pod, call: ServiceCall) -> float:
        return 2 if call.callee == self.source and not pod.holds.get(_LOADED) else 1
