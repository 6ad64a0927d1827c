"""A program that works only while one of its limits or settings stays as its team has tuned it."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import FailureMode, Feature
from oncall_env.cluster.state import ClusterState

_FAILING_SHARE = 0.2


@dataclass(frozen=True)
class Needs(Feature):
    setting: str  # a path of attributes from the pod
    allowed: range
    complaint: str

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if attrgetter(self.setting)(pod) not in self.allowed:
            yield FailureMode(self.complaint, _FAILING_SHARE, 503)
