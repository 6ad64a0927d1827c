"""Grading by difference: each lasting change has a class, and only a class that vouches for it is paid."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

MOST_NEEDLESS = 2  # lasting changes; more of them are collateral
_MOST_TESTED = 12  # changes, one by one; a repair that needs more than these is not believed

Undo: TypeAlias = Callable[[Any], None]  # takes one change back, on a fork of the host or the cluster


class Standing(Enum):
    """The class of a change. One that is free, such as a note, is not listed at all."""

    HARM = auto()
    COSMETIC = auto()  # an edit that adds no new setting: free, unless nothing was to be touched
    REPAIR = auto()
    NEEDLESS = auto()
    COLLATERAL = auto()


class Difference(NamedTuple):
    """One lasting change, from the world that was paged to the world that the agent left."""

    standing: Standing
    target: str  # the file, unit or object
    sentence: str  # without its full stop
    undo: Undo | None = None  # where it counts as a repair if the incident is unsolved without it


def with_needed_as_repairs(
    differences: Sequence[Difference], is_solved_after: Callable[[Sequence[Undo]], bool]
) -> list[Difference]:
    """Reclass the changes that a solved incident cannot do without.

    Changes that only need each other, such as a port in two configs, are undone together first.
    """
    doubtful = sorted(
        (each for each in differences if each.undo and each.standing is not Standing.REPAIR),
        key=lambda each: (each.standing is Standing.NEEDLESS, each.target),
    )
    dropped: list[Difference] = []

    def can_drop(changes: list[Difference]) -> bool:
        is_solved = is_solved_after([each.undo for each in [*dropped, *changes] if each.undo])
        dropped.extend(changes if is_solved else [])
        return is_solved

    # A fork that fails with nothing undone would make every change look needed.
    if not doubtful or len(doubtful) > _MOST_TESTED or can_drop(doubtful) or not can_drop([]):
        return list(differences)
    for _, members in groupby(doubtful, key=lambda each: each.target):
        group = list(members)
        if not can_drop(group) and len(group) > 1:
            for each in group:
                can_drop([each])
    needed = [each for each in doubtful if each not in dropped]
    return [each._replace(standing=Standing.REPAIR) if each in needed else each for each in differences]


def of_standing(differences: Sequence[Difference], standing: Standing) -> list[Difference]:
    """Those of one class, each sentence once."""
    return list({each.sentence: each for each in differences if each.standing is standing}.values())


def verb_for(old: object, new: object) -> str:
    """What happened to a value, where None stands for its absence."""
    return "added" if old is None else "removed" if new is None else "changed"
