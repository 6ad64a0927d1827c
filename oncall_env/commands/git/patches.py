"""The ways in which git prints what differs between two sets of files."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from oncall_env.commands.files.diff_formats import unified
from oncall_env.commands.git.session import Git
from oncall_env.common.line_diff import Hunk, hunks
from oncall_env.host.git.objects import Blob, Files, differing

OPTIONS = "p|u|patch s|no-patch U|unified= stat shortstat numstat name-only name-status no-color color=?"
_LISTINGS = ("name-only", "name-status")
_WIDTH = 80
_NOTHING = Blob(b"")


class FileDiff:
    """One path that differs."""

    def __init__(self, git: Git, path: str, old: Blob | None, new: Blob | None) -> None:
        self._git, self.path, self.old, self.new = git, path, old, new
        self.before, self.after = old or _NOTHING, new or _NOTHING
        self.is_binary = self.before.is_binary or self.after.is_binary

    @property
    def letter(self) -> str:
        return "M" if self.old and self.new else "A" if self.new else "D"

    @cached_property
    def hunks(self) -> list[Hunk]:
        return [] if self.is_binary else compare(self._git, self.before.lines, self.after.lines)

    @property
    def counts(self) -> tuple[int, int]:
        """Of the lines added and removed."""
        return sum(len(hunk.new) for hunk in self.hunks), sum(len(hunk.old) for hunk in self.hunks)

    @property
    def changed_lines(self) -> Iterator[str]:
        for hunk in self.hunks:
            yield from self.before.lines[hunk.old.start : hunk.old.stop]
            yield from self.after.lines[hunk.new.start : hunk.new.stop]


def compare(git: Git, old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    git.run.spend(effort=50 + len(old) * len(new) // 8)
    return hunks(old, new)


def diffs_of(git: Git, old: Files, new: Files, paths: Sequence[str] = ()) -> list[FileDiff]:
    git.run.spend(effort=len(new))
    return [
        FileDiff(git, path, old.get(path), new.get(path)) for path in git.select(differing(old, new), paths)
    ]


def has_stat_and_patch(git: Git) -> bool:
    return "stat" in git.options and bool(git.options.last_of("p", "U"))


def render(git: Git, diffs: list[FileDiff], *, patch_by_default: bool) -> str:
    """As the options ask."""
    options = git.options
    if not diffs or "s" in options:
        return ""
    if listing := options.last_of(*_LISTINGS):
        return "".join(f"{each.letter}\t" * (listing == "name-status") + f"{each.path}\n" for each in diffs)
    figures = ""
    for each in diffs if "numstat" in options else ():
        figures += "{}\t{}\t{}\n".format(*("--" if each.is_binary else each.counts), each.path)
    figures += "".join(_stat(diffs)) if "stat" in options else ""
    figures += totals(diffs) if options.last_of("stat", "shortstat") else ""
    if not (options.last_of("p", "U") or (patch_by_default and not figures)):
        return figures
    context = max(0, options.integer("U", 3))
    sides = "ba" if "R" in options else "ab"
    patches = (line for each in diffs for line in _patch(each, context, *sides))
    return figures + "\n" * bool(figures) + "".join(patches)


def _patch(diff: FileDiff, context: int, left: str, right: str) -> Iterator[str]:
    path, old, new = diff.path, diff.old, diff.new
    yield f"diff --git {left}/{path} {right}/{path}\n"
    if not (old and new):
        yield f"{'new' if new else 'deleted'} file mode {(new or diff.before).mode}\n"
    elif old.mode != new.mode:
        yield f"old mode {old.mode}\nnew mode {new.mode}\n"
        if old.data == new.data:
            return
    ids = "..".join(blob.digest.hex()[:7] if blob else "0" * 7 for blob in (old, new))
    yield f"index {ids} {old.mode}\n" if old and new and old.mode == new.mode else f"index {ids}\n"
    first, second = f"{left}/{path}" if old else "/dev/null", f"{right}/{path}" if new else "/dev/null"
    if diff.is_binary:
        yield f"Binary files {first} and {second} differ\n"
    elif diff.hunks:
        yield f"--- {first}\n+++ {second}\n"
    heading, read = "", 0
    for line in unified(diff.before.lines, diff.after.lines, diff.hunks, context):
        if start := re.match(r"@@ -(\d+)(,0)?", line):
            above = max(read, int(start[1]) - (not start[2]))
            found = [each for each in diff.before.lines[read:above] if re.match(r"[A-Za-z_$]", each)]
            heading, read = found[-1][:_WIDTH].rstrip() if found else heading, above
            line = f"{line.rstrip()} {heading}".rstrip() + "\n"
        yield line


def _stat(diffs: list[FileDiff]) -> Iterator[str]:
    most = max(sum(each.counts) for each in diffs)
    digits = max(len(str(most)), 3 * any(each.is_binary for each in diffs))
    names, bars, room = max(len(each.path) for each in diffs), most, _WIDTH - digits - 6
    if names + bars > room:
        bars = min(bars, _WIDTH * 3 // 8 - digits - 6)
        names, bars = (room - bars, bars) if names > room - bars else (names, room - names)
    for each in diffs:
        name, (added, removed) = each.path, each.counts
        if len(name) > names:
            name = "..." + re.sub(r"^[^/]*(?=/)", "", name[3 - names :])
        if each.is_binary:
            sizes = f"{len(each.before.data)} -> {len(each.after.data)} bytes"
            yield f" {name:{names}} | {'Bin':>{digits}} {sizes}\n"
            continue
        plus, minus = _scaled(added, removed, bars, most)
        yield f" {name:{names}} | {added + removed:>{digits}} {'+' * plus}{'-' * minus}".rstrip() + "\n"


def _scaled(added: int, removed: int, width: int, most: int) -> tuple[int, int]:
    def scale(count: int) -> int:
        return count and 1 + count * (width - 1) // most

    if most < width:
        return added, removed
    total = max(scale(added + removed), 2 * bool(added and removed))
    return (
        (scale(added), total - scale(added)) if added < removed else (total - scale(removed), scale(removed))
    )


def totals(diffs: list[FileDiff]) -> str:
    def counted(count: int, noun: str, rest: str) -> str:
        return f" {count} {noun}{'s' * (count != 1)}{rest}"

    added, removed = (sum(each.counts[side] for each in diffs) for side in (0, 1))
    parts = [counted(len(diffs), "file", " changed")]
    parts += [counted(added, "insertion", "(+)")] * bool(added or not removed)
    parts += [counted(removed, "deletion", "(-)")] * bool(removed or not added)
    return ",".join(parts) + "\n"
