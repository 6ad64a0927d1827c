"""The ways in which diff prints what differs between two lists of lines."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from oncall_env.common.line_diff import Hunk

_TAB = 8


def _marked(mark: str, lines: Sequence[str], span: range) -> Iterator[str]:
    for line in lines[span.start : span.stop]:
        yield mark + line + "\n\\ No newline at end of file\n" * (not line.endswith("\n"))


def _first_and_last(span: range) -> str:
    return f"{span.start + 1},{span.stop}" if len(span) > 1 else str(span.stop)


def normal(old: Sequence[str], new: Sequence[str], found: list[Hunk]) -> Iterator[str]:
    for change in found:
        verb = "c" if change.old and change.new else "d" if change.old else "a"
        yield f"{_first_and_last(change.old)}{verb}{_first_and_last(change.new)}\n"
        yield from _marked("< ", old, change.old)
        yield "---\n" * (verb == "c")
        yield from _marked("> ", new, change.new)


def _hunks(
    found: list[Hunk], context: int, old_length: int, new_length: int
) -> Iterator[tuple[Hunk, list[Hunk]]]:
    """The lines that each covers, and the changes in it."""
    groups: list[list[Hunk]] = []
    for change in found:
        if not groups or change.old.start - groups[-1][-1].old.stop > 2 * context:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        first, last = group[0], group[-1]
        before = min(context, first.old.start, first.new.start)
        after = min(context, old_length - last.old.stop, new_length - last.new.stop)
        spans = (
            range(start.start - before, end.stop + after) for start, end in zip(first, last, strict=True)
        )
        yield Hunk(*spans), group


def unified(old: Sequence[str], new: Sequence[str], found: list[Hunk], context: int) -> Iterator[str]:
    def numbers(span: range) -> str:
        return str(span.stop) if len(span) == 1 else f"{min(span.start + 1, span.stop)},{len(span)}"

    for whole, group in _hunks(found, context, len(old), len(new)):
        yield f"@@ -{numbers(whole.old)} +{numbers(whole.new)} @@\n"
        position = whole.old.start
        for change in group:
            yield from _marked(" ", old, range(position, change.old.start))
            yield from _marked("-", old, change.old)
            yield from _marked("+", new, change.new)
            position = change.old.stop
        yield from _marked(" ", old, range(position, whole.old.stop))


def in_context(old: Sequence[str], new: Sequence[str], found: list[Hunk], context: int) -> Iterator[str]:
    for whole, group in _hunks(found, context, len(old), len(new)):
        yield "***************\n"
        for side, (lines, rule, alone) in enumerate(((old, "*", "- "), (new, "-", "+ "))):
            yield f"{rule * 3} {_first_and_last(whole[side])} {rule * 4}\n"
            marks = {at: "! " if all(change) else alone for change in group for at in change[side]}
            for at in whole[side] if marks else ():
                yield from _marked(marks.get(at, "  "), lines, range(at, at + 1))


def side_by_side(
    old: Sequence[str], new: Sequence[str], found: list[Hunk], width: int, *, common: bool
) -> Iterator[str]:
    left = right = 0
    for change in [*found, Hunk(range(len(old), len(old)), range(len(new), len(new)))]:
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
