"""Reading logrotate's configuration."""

import errno
import posixpath
import re
from collections import deque
from dataclasses import replace

from oncall_env.commands.services.logrotate_rule import FLAGS, SCRIPTS, RotationRule, UnknownOption, changes
from oncall_env.common.globs import matches_glob
from oncall_env.host.inodes import MAX_SETTINGS_BYTES, FileType
from oncall_env.host.tree import Tree, os_error

_MAX_DEPTH = 4
_MAX_TABOOS = 100
_TABOO_EXTENSIONS = (  # which `include` passes over
    ",v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old .dpkg-tmp .rhn-cfg-tmp-* "
    ".rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~"
)
_KEYWORD = re.compile(r"([a-zA-Z]*)(\s*=?\s*)")
_NAME = re.compile(r""""([^"]*)"|'([^']*)'|((?:\\.|\S)+)""")

_Lines = deque[tuple[int, str]]


def expand(fs: Tree, pattern: str) -> list[str]:
    """The existing paths that one of a rule's patterns matches, sorted."""
    paths = [""]
    for part in filter(None, pattern.split("/")):
        paths = [
            f"{path}/{name}"
            for path in paths
            if (directory := fs.find(f"{path}/"))
            for name in sorted(directory.entries)
            if matches_glob(name, part) and (part[0] == "." or name[0] != ".")
        ]
    return paths


class ConfigReader:
    """Collects the sound `rules`, those `skipped` for an error, the `files` read and the `errors`."""

    def __init__(self, fs: Tree) -> None:
        self._fs = fs
        self._rule = RotationRule()  # the one that is open, or else the defaults
        self._in_rule = False
        self._taboos = [f"*{extension}" for extension in _TABOO_EXTENSIONS.split()]
        self._room = MAX_SETTINGS_BYTES
        self.rules: list[RotationRule] = []
        self.skipped: list[RotationRule] = []
        self.files: list[str] = []
        self.errors: list[str] = []  # "path:line message", unless the path given to `read` is unreadable
        self.warnings: list[str] = []  # likewise, of lines that are only ignored

    def read(self, path: str) -> None:
        """A file, or each file in a directory."""
        self._include(path, "", 0)

    def _include(self, path: str, where: str, depth: int) -> None:
        try:
            paths = [path]
            if self._fs.stat(path).kind is FileType.DIRECTORY:
                paths = [
                    posixpath.join(path, name)
                    for name, node in self._fs.listdir(path)
                    if node.kind is not FileType.DIRECTORY
                    and not any(matches_glob(name, taboo) for taboo in self._taboos)
                ]
            for each in paths:
                if depth > _MAX_DEPTH or (each in self.files and not self._in_rule):
                    self.errors.append(f"{where} {each} is included too often".lstrip())
                else:
                    self._read_file(each, path if each == path else posixpath.basename(each), depth)
        except OSError as error:
            self.errors.append(f"{where} cannot stat {error.filename}: {error.strerror}".lstrip())

    def _read_file(self, path: str, label: str, depth: int) -> None:
        """Errors name a file by its `label`: for one in a directory, only its last part."""
        text = self._fs.text(path)
        self._room -= len(path) + len(text)
        if self._room < 0:
            raise os_error(errno.EFBIG, path)
        self.files.append(path)
        lines = deque(enumerate(map(str.strip, text.splitlines()), start=1))
        while lines:
            if lines[0][1].startswith(("/", "~", '"', "'", "{")) and not self._in_rule:
                self._read_rule(label, lines, depth)
            else:
                self._read_directive(label, lines, depth)

    def _read_rule(self, path: str, lines: _Lines, depth: int) -> None:
        start, names, brace = lines[0][0], [], ""
        while lines and not brace:
            number, line = lines.popleft()
            if not line.startswith("#"):
                head, brace, rest = line.partition("{")
                names += ["".join(match).replace("\\ ", " ") for match in _NAME.findall(head)]
                if brace:
                    lines.appendleft((number, rest.lstrip()))
        defaults, errors_before = self._rule, len(self.errors)
        self._rule, self._in_rule = replace(defaults, patterns=tuple(map(self._from_home, names))), True
        while lines and not lines[0][1].startswith("}"):
            self._read_directive(path, lines, depth)
        if lines:
            lines.popleft()
        else:
            self.errors.append(f"{path}:{start} missing '{'}' if brace else '{'}' after log files definition")
        # Half a rule could delete what the whole would have kept.
        (self.rules if len(self.errors) == errors_before else self.skipped).append(self._rule)
        self._rule, self._in_rule = defaults, False

    def _read_directive(self, path: str, lines: _Lines, depth: int) -> None:
        number, line = lines.popleft()
        if not line or line.startswith("#"):
            return
        _, name, separator, value = _KEYWORD.split(line, maxsplit=1)
        try:
            if not name:
                raise ValueError("lines must begin with a keyword or a filename (possibly in double quotes)")
            if value and not separator:
                raise ValueError(f"keyword '{name}' not properly separated, found {ord(value[0]):#x}")
            if name == "include":
                self._include(self._from_home(value.strip("\"'")), f"{path}:{number}", depth + 1)
            elif name in ("tabooext", "taboopat"):
                self._set_taboos(name, value)
            else:
                if name in FLAGS:
                    lines.appendleft((number, value))
                elif name in SCRIPTS:
                    value = _script(value, lines)
                elif name == "olddir":
                    value = self._from_home(value.strip("\"'"))
                self._rule = replace(self._rule, **changes(name, value))
        except UnknownOption as error:
            self.warnings.append(f"{path}:{number} {error}")
        except ValueError as error:
            self.errors.append(f"{path}:{number} {error}")

    def _set_taboos(self, name: str, value: str) -> None:
        if self._in_rule:
            raise ValueError(f"{name} may not appear inside of log file definition")
        words = value.removeprefix("+").replace(",", " ").split()
        taboos = [f"*{word}" if name == "tabooext" else word for word in words]
        self._taboos = [*(self._taboos if value.startswith("+") else ()), *taboos][:_MAX_TABOOS]

    def _from_home(self, path: str) -> str:
        return self._fs.actor.home + path[1:] if path.startswith("~/") else path


def _script(first_line: str, lines: _Lines) -> str:
    script = [first_line] if first_line else []
    while lines and (line := lines.popleft()[1]).split()[:1] != ["endscript"]:
        script.append(line)
    return "\n".join(script)
