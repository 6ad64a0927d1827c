"""The ways in which diff prints what differs between two lists of lines."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

_TAB = 8
_MOST_PAIRS = 250_000  # beyond this, frequent lines cannot anchor a match, or matching would take too long


class Edit(NamedTuple):
    old: range
    new: range


def changes(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_PAIRS)
    return [Edit(range(a, b), range(c, d)) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"]


def _marked(mark: str, lines: Sequence[str], span: range) -> Iterator[str]:
    for line in lines[span.start : span.stop]:
        yield mark + line + "\n\\ No newline at end of file\n" * (not line.endswith("\n"))


def normal(old: Sequence[str], new: Sequence[str], found: list[Edit]) -> Iterator[str]:
    def numbers(span: range) -> str:
        return f"{span.start + 1},{span.stop}" if len(span) > 1 else str(span.stop)

    for change in found:
        verb = "c" if change.old and change.new else "d" if change.old else "a"
        yield f"{numbers(change.old)}{verb}{numbers(change.new)}\n"
        yield from _marked("< ", old, change.old)
        yield "---\n" * (verb == "c")
        yield from _marked("> ", new, change.new)


def unified(old: Sequence[str], new: Sequence[str], found: list[Edit], context: int) -> Iterator[str]:
    def numbers(start: int, stop: int) -> str:
        return str(stop) if stop - start == 1 else f"{min(start + 1, stop)},{stop - start}"

    hunks: list[list[Edit]] = []
    for change in found:
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * context:
            hunks.append([])
        hunks[-1].append(change)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        before = min(context, first.old.start, first.new.start)
        after = min(context, len(old) - last.old.stop, len(new) - last.new.stop)
        position = first.old.start - before
        yield f"@@ -{numbers(position, last.old.stop + after)}"
        yield f" +{numbers(first.new.start - before, last.new.stop + after)} @@\n"
        for change in hunk:
            yield from _marked(" ", old, range(position, change.old.start))
            yield from _marked("-", old, change.old)
            yield from _marked("+", new, change.new)
            position = change.old.stop
        yield from _marked(" ", old, range(position, position + after))


def side_by_side(
    old: Sequence[str], new: Sequence[str], found: list[Edit], width: int, *, common: bool
) -> Iterator[str]:
    left = right = 0
    for change in [*found, Edit(range(len(old), len(old)), range(len(new), len(new)))]:
        if common:
            same = zip_longest(old[left : change.old.start], new[right : change.new.start], fillvalue="")
            yield from (_row(a, " ", b, width) for a, b in same)
        left, right = change.old.stop, change.new.stop
        for a, b in zip_longest(old[change.old.start : left], new[change.new.start : right], fillvalue=""):
            yield _row(a, "|" if a and b else "<" if a else ">", b, width)


def _row(left: str, mark: str, right: str, width: int) -> str:
    offset = (width + _TAB + 3) // (2 * _TAB) * _TAB  # of the right column, which starts on a tab stop
    half = max(0, min(offset - 3, width - offset))
    row, right = (line.rstrip("\n").expandtabs()[:half] for line in (left, right))
    if mark != " ":
        row = _padded(row, (half + offset - 1) // 2) + mark
    return (_padded(row, offset) + right if right else row) + "\n"


def _padded(row: str, column: int) -> str:
    row += "\t" * (column // _TAB - len(row.expandtabs()) // _TAB)
    return row + " " * (column - len(row.expandtabs()))
