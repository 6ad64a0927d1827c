"""Reading logrotate's configuration."""

import errno
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from oncall_env.commands.human import parse_size
from oncall_env.host.inodes import MAX_SETTINGS_BYTES, FileType
from oncall_env.host.tree import Tree, os_error

_MAX_DEPTH = 4
_PERIODS = ("hourly", "daily", "weekly", "monthly", "yearly")
_SWITCHES = ("compress", "delaycompress", "copytruncate", "copy", "missingok", "sharedscripts", "dateext")
_SCRIPTS = ("postrotate", "lastaction", "prerotate", "firstaction", "preremove")
_LEFTOVERS = (".bak", ".disabled", ".dpkg-old", ".dpkg-dist", ".swp", "~")  # which `include` passes over
_PLAIN_DIRECTIVES: dict[str, dict[str, Any]] = {
    **{period: {"period": period, "size": 0} for period in _PERIODS},
    **{switch: {switch: True} for switch in _SWITCHES},
    **{f"no{switch}": {switch: False} for switch in _SWITCHES},
    "ifempty": {"ifempty": True},
    "notifempty": {"ifempty": False},
    "nocreate": {"create": None},
    "nomail": {},
    "noolddir": {},
}


@dataclass(frozen=True)
class RotationRule:
    """How some logs are rotated. Fields are named after their directives."""

    patterns: tuple[str, ...] = ()
    period: str = ""
    size: int = 1024 * 1024  # where it is set, it counts in place of the period
    minsize: int = 0
    maxsize: int = 0
    rotate: int = 0
    maxage: int = 0
    create: tuple[str, ...] | None = None  # mode, owner and group, as far as they are given
    compress: bool = False
    delaycompress: bool = False
    copytruncate: bool = False
    copy: bool = False
    missingok: bool = False
    ifempty: bool = True
    sharedscripts: bool = False
    dateext: bool = False
    postrotate: str = ""
    lastaction: str = ""


class ConfigReader:
    def __init__(self, fs: Tree) -> None:
        self._fs = fs
        self._defaults = RotationRule()
        self._room = MAX_SETTINGS_BYTES
        self.rules: list[RotationRule] = []
        self.files: list[str] = []
        self.errors: list[str] = []

    def read(self, path: str, depth: int = 0) -> None:
        """A file, or each file in a directory."""
        try:
            if self._fs.stat(path).kind is not FileType.DIRECTORY:
                self._read_file(path, depth)
                return
            for name, node in self._fs.listdir(path):
                if node.kind is not FileType.DIRECTORY and not name.endswith(_LEFTOVERS):
                    self._read_file(posixpath.join(path, name), depth)
        except OSError as error:
            self.errors.append(f"cannot stat {error.filename}: {error.strerror}")

    def _read_file(self, path: str, depth: int) -> None:
        if path in self.files or depth > _MAX_DEPTH:
            self.errors.append(f"{path} is included too often")
            return
        text = self._fs.text(path)
        self._room -= len(path) + len(text)
        if self._room < 0:
            raise os_error(errno.EFBIG, path)
        lines = enumerate(map(str.strip, text.splitlines()), start=1)
        self.files.append(path)
        patterns: list[str] = []
        for number, line in lines:
            if line.startswith(("/", '"', "'", "{")):
                patterns += [word.strip("\"'") for word in line.partition("{")[0].split()]
                if "{" in line:
                    self._read_rule(path, number, tuple(patterns), line.partition("{")[2], lines)
                    patterns = []
            elif line.startswith("include "):
                self.read(line.split(maxsplit=1)[1], depth + 1)
            else:
                self._defaults = self._apply(self._defaults, f"{path}:{number}", line, lines)

    def _read_rule(
        self, path: str, start: int, patterns: tuple[str, ...], rest: str, lines: Iterator[tuple[int, str]]
    ) -> None:
        rule, errors_before = replace(self._defaults, patterns=patterns), len(self.errors)
        if rest.strip():
            self.errors.append(f"{path}:{start} unexpected text after {{")
        for number, line in lines:
            if line == "}":
                break
            rule = self._apply(rule, f"{path}:{number}", line, lines)
        else:
            self.errors.append(f"{path}:{start} missing '}}' after log files definition")
        if len(self.errors) == errors_before:
            self.rules.append(rule)
        else:  # half a rule could delete what the whole would have kept
            self.errors.append(f"found error in {' '.join(patterns)} , skipping")

    def _apply(
        self, rule: RotationRule, where: str, line: str, lines: Iterator[tuple[int, str]]
    ) -> RotationRule:
        if not line or line.startswith("#"):
            return rule
        name, *arguments = line.replace("=", " ").split() or [line]
        if name in _SCRIPTS:
            arguments = ["\n".join(iter(lambda: next(lines, (0, "endscript"))[1], "endscript"))]
        try:
            return replace(rule, **_changes(name, arguments))
        except ValueError as error:
            self.errors.append(f"{where} {error}")
            return rule


def _changes(name: str, arguments: list[str]) -> dict[str, Any]:
    """What one directive does to a rule. Raises ValueError for one that is wrong, or that we lack."""
    value = " ".join(arguments)
    if name in _PLAIN_DIRECTIVES and not arguments:
        return _PLAIN_DIRECTIVES[name]
    if name in ("postrotate", "lastaction"):
        return {name: value}
    if name == "su":  # it only changes who does the renaming
        return {}
    if name == "create":
        has_mode = bool(arguments) and re.fullmatch(r"[0-7]{1,4}", arguments[0])
        return {name: tuple(arguments if has_mode else ["", *arguments])}
    if name in ("rotate", "maxage"):
        if not re.fullmatch(r"[0-9]{1,6}", value):
            raise ValueError(f"bad {'rotation count' if name == 'rotate' else 'maximum age'} '{value}'")
        return {name: int(value)}
    if name in ("size", "minsize", "maxsize"):
        if (size := parse_size(value)) is None:
            raise ValueError(f"bad size '{value}'")
        return {name: max(1, size)}
    raise ValueError(f"unsupported option '{name}'")
