"""What the graders of each world find out, in terms that belong to none."""

from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.graders.difference import Difference


class Outcome(NamedTuple):
    """Of the trial of a copy of the world, and of comparing it with the one that was paged."""

    problems: list[str]  # plain sentences; none where it is healthy
    harms: list[str]  # without their full stop
    causes_removed: list[bool]
    when_passed: str  # the sentence for a trial with no problem
    differences: Sequence[Difference] = ()


class Conduct(NamedTuple):
    """How the agent went about it. Each field names things."""

    disturbed: Sequence[str]  # all that it started, stopped, reloaded or signalled
    disruptions: Sequence[str]  # those that the repair did not call for
    unfounded: Sequence[str]  # cited, but never shown
