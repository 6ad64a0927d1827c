"""Feature flags, which every pod of a program reads from one ConfigMap, whatever its build."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import FailureMode, Feature
from oncall_env.cluster.state import ClusterState


def is_on(value: str) -> bool:
    """Whether a flag's value in a ConfigMap turns it on."""
    return value.lower() in ("true", "on", "1")


@dataclass(frozen=True)
class Flags(Feature):
    """A program that reads the ConfigMap `flags`. It fails while a flag that its build misreads is on."""

    flags: str

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        flag = state.builds[pod.template.image].misreads
        if flag and is_on(state.config(self.flags).get(flag, "")):
            yield FailureMode(
                f"order sent 40 times by the test routine behind {flag}; the provider refused it", early=False
            )
