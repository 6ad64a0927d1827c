"""One program's settings as keys and values, wherever they are kept, and the class of a change to one."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host

Values: TypeAlias = dict[str, Any]

ANYTHING, NOTHING = r"(?s:.*)", r"(?!)"
UNREADABLE = "the syntax"  # the one key of settings that do not parse


class Key(NamedTuple):
    """Settings whose whole effect the simulator models. A change to any other is collateral."""

    name: str  # a regular expression, as is `values`
    values: str = ANYTHING
    unless_needed: Standing = Standing.NEEDLESS
    removal: Standing = Standing.COLLATERAL  # likewise
    guards: tuple[Cause, ...] = ()  # the faults against which it is a safeguard
    only_up: bool = False  # a capacity, which it is safe to raise


class Ruling(NamedTuple):
    """The class of a change, and whether to test on a fork that the repair needs it."""

    standing: Standing
    is_testable: bool = False
    why: str = ""  # what to say of the new value


class Source(ABC):
    """The files that one program takes its settings from."""

    name: str
    unit = ""  # the service that reads them when it starts or is reloaded
    folders: tuple[str, ...] = ()  # where files may be added and removed
    keys: tuple[Key, ...] = ()

    @abstractmethod
    def files(self, host: Host) -> list[str]:
        """The paths that the program would read, of which some may be missing."""

    @abstractmethod
    def read(self, host: Host) -> Values:
        """All that they hold but comments, whether or not the program would understand it."""

    def spelling(self, key: str) -> str:
        """As its files have it."""
        return key

    def places(self, host: Host) -> list[str]:
        """Its files, and where they tell it to look for more."""
        files = self.files(host)
        included = re.findall(r"\binclude [\"']?([^\s;\"']+)", " ".join(lines_of(host, files)))
        return [*files, *(posixpath.join(posixpath.dirname(files[0]), path) for path in included)]

    def write(self, host: Host, values: Values) -> None:
        """Put these in their place on a fork. Only a source with testable keys needs it."""
        raise NotImplementedError

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        """For a change that does not simply put back what a fault changed."""
        rows = [each for each in self.keys if re.fullmatch(each.name, key)]
        if not rows and is_struck and None not in (old, new, self.read(comparison.before).get(key)):
            return Ruling(Standing.REPAIR)  # a fault turns on it, so the trial shows whether this value works
        if rows and new is None:
            return Ruling(rows[0].removal, is_testable=not rows[0].only_up)
        known = next((each for each in rows if re.fullmatch(each.values, new)), None)
        if known is None or (known.only_up and _number(new) < _number(old or new)):
            return Ruling(Standing.COLLATERAL)
        was_down = {Cause.SERVICE_STOPPED} if not comparison.paged.systemd.main_process(self.unit) else set()
        is_safeguard = self.unit in comparison.involved and not (comparison.causes | was_down).isdisjoint(
            known.guards
        )
        return Ruling(Standing.REPAIR if is_struck or is_safeguard else known.unless_needed, is_testable=True)


def _number(value: str) -> int:
    return int(re.sub(r"\D", "", value) or 0)


def lines_of(host: Host, paths: Iterable[str]) -> list[str]:
    """The lines of those files that are no comments, with single spaces."""
    nodes = filter(None, map(host.fs.find, paths))
    texts = (node.data.decode(errors="replace") for node in nodes)
    # Programs take no other white space for a separator.
    lines = (re.findall(r"[^ \t]+", line) for text in texts for line in text.split("\n"))
    return [" ".join(words) for words in lines if words and not words[0].startswith("#")]


def names_in(host: Host, folder: str, suffix: str = "") -> list[str]:
    """The paths in a folder that may be missing."""
    node = host.fs.find(folder)
    return [f"{folder}/{name}" for name in sorted(node.entries if node else ()) if name.endswith(suffix)]


def numbered(pairs: Iterable[tuple[str, Any]]) -> Values:
    """Where a key comes up again, each further one has a number."""
    values: Values = {}
    counts: dict[str, int] = {}
    for key, value in pairs:
        counts[key] = counts.get(key, 0) + 1
        values[f"{key} #{counts[key]}" if counts[key] > 1 else key] = value
    return values


def overwrite(host: Host, paths: list[str], lines: Iterable[str]) -> None:
    """Put the lines in the first file, which keeps its mode and owner, and remove the others."""
    first, *others = paths
    for path in others:
        if host.fs.find(path, follow=False):
            host.fs.remove_tree(path)
    text = "".join(f"{line}\n" for line in lines)
    if node := host.fs.find(first):
        host.fs.store(node._replace(chunks=(text.encode(),), size=len(text.encode()), holes=0))
    else:
        plant(host.fs, first, text)
