"""Where logrotate puts the old versions of a log, and what it calls them."""

import posixpath
import re
from typing import NamedTuple

from oncall_env.commands.services.logrotate_rule import RotationRule
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.tree import Tree

_DIGITS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%V": 2, "%s": 10}
_SPECIFIER = re.compile(f"({'|'.join(_DIGITS)})")


class OldLog(NamedTuple):
    """A rotated log. Its `generation` is 1 for the newest."""

    path: str
    generation: int
    compressed: bool


class OldLogNames:
    """The names that a rule gives to one log: a stem, then a number or a date, then an extension."""

    def __init__(self, rule: RotationRule, log: str) -> None:
        folder, name = posixpath.split(log)
        self._rule = rule
        self.directory = posixpath.normpath(posixpath.join(folder, rule.olddir))
        self._stem, self._extension = name.removesuffix(rule.addextension), rule.addextension
        if rule.extension and self._stem.endswith(rule.extension):
            self._stem, self._extension = self._stem.removesuffix(rule.extension), rule.extension
        self._dateformat = rule.dateformat or ("-%Y%m%d%H" if rule.period == "hourly" else "-%Y%m%d")

    def numbered(self, generation: int) -> str:
        """The path of an uncompressed log of this generation, without `dateext`."""
        return self._path(f".{self._rule.start + generation - 1}")

    def newest(self, now: int) -> str:
        """The path of a log that is rotated now, before it is compressed."""
        if not self._rule.dateext:
            return self.numbered(1)
        at = now - DAY * self._rule.dateyesterday - HOUR * self._rule.datehourago
        return self._path(
            _SPECIFIER.sub(
                lambda part: str(at) if part[0] == "%s" else format_time(at, part[0]), self._dateformat
            )
        )

    def existing(self, fs: Tree) -> list[OldLog]:
        """Those that are there, oldest first."""
        rule, mark = self._rule, r"\.([0-9]{1,10})"
        if rule.dateext:
            parts = _SPECIFIER.split(self._dateformat)
            mark = "".join(
                f"[0-9]{{{_DIGITS[part]}}}" if part in _DIGITS else re.escape(part) for part in parts
            )
        found: list[OldLog] = []
        for name, _ in reversed(fs.listdir(self.directory)):
            plain = name.removesuffix(rule.compressext)
            if not plain.startswith(self._stem) or not plain.endswith(self._extension):
                continue
            if match := re.fullmatch(mark, plain.removeprefix(self._stem).removesuffix(self._extension)):
                generation = len(found) + 1 if rule.dateext else int(match[1]) - rule.start + 1
                found.append(OldLog(posixpath.join(self.directory, name), generation, plain != name))
        return sorted((old for old in found if old.generation > 0), key=lambda old: -old.generation)

    def _path(self, mark: str) -> str:
        return posixpath.join(self.directory, self._stem + mark + self._extension)
