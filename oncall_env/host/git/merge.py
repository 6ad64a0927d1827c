"""Three-way merges of a file's lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncall_env.common.line_diff import Hunk, hunks


class Region(NamedTuple):
    """A stretch of the merged file, as each side would have it. They differ only in a conflict."""

    ours: Sequence[str]
    theirs: Sequence[str]


def merge(
    base: Sequence[str], ours: Sequence[str], theirs: Sequence[str], *, neighbours_conflict: bool = True
) -> Iterator[Region]:
    """As git does, it takes changes to neighbouring lines for a conflict, unless told not to."""
    sides = ours, theirs
    changes = [(hunk, side) for side, lines in enumerate(sides) for hunk in hunks(base, lines)]
    changes.sort(key=lambda change: (change[0].old.start, change[0].old.stop))
    done = number = 0
    while number < len(changes):
        start, stop = changes[number][0].old.start, changes[number][0].old.stop
        group: tuple[list[Hunk], list[Hunk]] = [], []
        while number < len(changes):
            hunk, side = changes[number]
            if any(group) and hunk.old.start >= stop + neighbours_conflict:
                break
            group[side].append(hunk)
            stop, number = max(stop, hunk.old.stop), number + 1
        yield Region(base[done:start], base[done:start])
        versions = [
            lines[own[0].new.start - (own[0].old.start - start) : own[-1].new.stop + stop - own[-1].old.stop]
            for lines, own in zip(sides, group, strict=True)
            if own
        ]
        yield from _narrowed(versions[0], versions[-1])
        done = stop
    yield Region(base[done:], base[done:])


def _narrowed(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[Region]:
    """Lines that both sides start or end with are no part of a conflict."""
    found = hunks(ours, theirs) if ours != theirs else []
    if not found:
        yield Region(ours, ours)
        return
    start, first, last = found[0].old.start, found[0], found[-1]
    yield Region(ours[:start], ours[:start])
    yield Region(ours[start : last.old.stop], theirs[first.new.start : last.new.stop])
    yield Region(ours[last.old.stop :], ours[last.old.stop :])
