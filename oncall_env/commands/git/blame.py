"""git blame"""

import re

from oncall_env.commands.git import pretty
from oncall_env.commands.git.patches import compare
from oncall_env.commands.git.session import Fatal, Git
from oncall_env.commands.options import UsageError
from oncall_env.host.git.objects import Commit, Person

_NOBODY = Person("Not Committed Yet", "not.committed.yet")


def blame(git: Git) -> None:
    *revisions, name = git.path_operands or [""]
    if not name or revisions[1:]:
        raise UsageError("usage: git blame [<options>] [<rev>] [--] <file>")
    path, now = git.from_top(name), git.run.host.clock.now
    tip = git.revision(revisions[0]) if revisions else git.head
    if path not in tip.files:
        raise Fatal(
            f"no such path {path} in {revisions[0]}" if revisions else f"no such path '{path}' in HEAD"
        )
    if not (revisions or git.checkout.is_bare):
        if path not in git.working:
            raise Fatal(f"Cannot lstat '{path}': No such file or directory")
        tip = Commit(tip, git.working, _NOBODY, now, "", "0" * 40)
    if tip.files[path].is_binary:
        raise UsageError("a binary or large file is unsupported")
    lines, authors = tip.files[path].lines, _authors(git, tip, path)
    numbers = _numbers(git.options.value("L", "1"), path, len(lines))
    width = max((len(authors[number].author.name) for number in numbers), default=0)
    for number in numbers:
        commit = authors[number]
        label = commit.id[:8] if commit.parent else f"^{commit.id[:7]}"
        when = pretty.date(commit.time, now, git.options.value("date", "iso"))
        who = "" if "s" in git.options else f"({commit.author.name:{width}} {when} "
        git.run.print(f"{label} {who}{number + 1:{len(str(numbers.stop))}}) {lines[number].rstrip(chr(10))}")


def _numbers(span: str, path: str, length: int) -> range:
    if not (parts := re.fullmatch(r"([1-9]\d{0,8})(?:,(\+?)(\d{1,9}))?", span)):
        raise UsageError(f"unsupported range '{span}'")
    start = int(parts[1]) - 1
    if start >= max(1, length):
        raise Fatal(f"file {path} has only {length} line{'s' * (length != 1)}")
    return range(start, min(length, int(parts[3] or length) + start * bool(parts[2])))


def _authors(git: Git, tip: Commit, path: str) -> dict[int, Commit]:
    """The commit that wrote each line, by its number."""
    authors: dict[int, Commit] = {}
    places = {number: number for number in range(len(tip.files[path].lines))}  # in an older version: in `tip`
    for commit in tip.ancestry():
        new, old = commit.files[path], commit.earlier_files.get(path)
        if old is None or old.is_binary:
            return authors | dict.fromkeys(places.values(), commit)
        earlier, position, shift = dict[int, int](), 0, 0
        for hunk in compare(git, old.lines, new.lines) if old != new else ():
            earlier |= {n + shift: places[n] for n in range(position, hunk.new.start) if n in places}
            authors |= {places[n]: commit for n in hunk.new if n in places}
            position, shift = hunk.new.stop, hunk.old.stop - hunk.new.stop
        git.run.spend(effort=len(places))
        places = earlier | {n + shift: place for n, place in places.items() if n >= position}
    return authors
