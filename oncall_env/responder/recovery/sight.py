"""What one look at a system comes to, and when it is taken."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

SETTLING_MINUTES = 10  # before the first look: time for a slow rollout, or for the longest back-off
HOLDING_MINUTES = 30  # before the second: a restart hides a leak or an overload for some minutes
HORIZON_HOURS = 12  # within which nothing may be on course to run out

Run: TypeAlias = Callable[[str], str]  # from a command to its output


class Sight(NamedTuple):
    readings: list[str]
    problems: list[str]


class CannotTell(Exception):
    """The message says what could not be seen."""
