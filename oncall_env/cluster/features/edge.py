"""The edge proxy: its firewall rules and its tenants' options, both of which it reloads at once."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from oncall_env.cluster.monitoring.patterns import whole_match
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import FailureMode, Feature, Level, Remark
from oncall_env.cluster.state import ClusterState

# Two unbounded wildcards in a row, or a repeated group that ends in a repeat.
_BACKTRACKS = re.compile(r"\.\*\)?(\(\?:|\()?\.\*|[+*]\??\)[+*]")
_BACKTRACKING_COST = 5000.0  # times an ordinary request's CPU
_ORDINARY_COST = 0.02
_CRASHING_SHARE = 0.85
_MOST_BLOCKS = 100  # that the edge loads
# They stand for all that users send, and have each first and last digit.
_ORDINARY_PATHS = tuple(f"/api/pages/{digit or 1}{digit * 37 % 100:02}{digit}" for digit in range(10))


@lru_cache(maxsize=256)
def _blocked_share(rules: tuple[str, ...]) -> float:
    blocked: set[str] = set()
    patterns = [rule.removeprefix("block ").strip() for rule in rules if rule.startswith("block ")]
    for pattern in patterns[:_MOST_BLOCKS]:
        with suppress(ValueError):  # a pattern that does not compile matches nothing
            blocked.update(filter(whole_match(f".*(?:{pattern}).*"), _ORDINARY_PATHS))
    return len(blocked) / len(_ORDINARY_PATHS)


def options_in(entry: str) -> dict[str, str]:
    """A customer's options. Where one is given twice, the last counts."""
    return {name: value for name, _, value in (word.partition("=") for word in entry.split())}


@dataclass(frozen=True)
class WebFirewall(Feature):
    """Each entry of the ConfigMap is a rule: `block`, `log` or `off`, and a regular expression."""

    rules: str

    def costs(self, state: ClusterState, pod: Pod) -> dict[str, float]:
        """The CPU that each rule in force takes, in ordinary requests."""
        return {
            name: _BACKTRACKING_COST if _BACKTRACKS.search(rule[:500]) else _ORDINARY_COST
            for name, rule in state.config(self.rules).items()
            if pod.settings.filters_requests and rule.startswith(("block ", "log "))
        }

    def blocked_share(self, state: ClusterState) -> float:
        """Of users' ordinary requests."""
        return _blocked_share(tuple(state.config(self.rules).values()))

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        if pod.settings.filters_requests and (share := self.blocked_share(state)):
            yield FailureMode(f"access forbidden by a rule in {self.rules}", share, 403)

    def cpu_factor(self, state: ClusterState, pod: Pod) -> float:
        return 1 + sum(self.costs(state, pod).values())

    def remarks(self, state: ClusterState, pod: Pod) -> Iterator[Remark]:
        if self.cpu_factor(state, pod) > _BACKTRACKING_COST:
            yield Remark(
                Level.WARN, "worker process is not responding: busy in pcre_exec() in the access phase"
            )


@dataclass(frozen=True)
class Tenants(Feature):
    """Each entry of the ConfigMap is one customer's options, which customers set themselves."""

    options: str

    def failure_modes(self, state: ClusterState, pod: Pod) -> Iterator[FailureMode]:
        name, _, value = state.builds[pod.template.image].crashing_option.partition("=")
        if name and any(
            options_in(entry).get(name) == value for entry in state.config(self.options).values()
        ):
            yield FailureMode(f"worker process exited on signal 11 in {name}_handler()", _CRASHING_SHARE, 503)
