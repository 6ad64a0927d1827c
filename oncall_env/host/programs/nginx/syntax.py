"""Reading nginx's directives from its files, with the errors that `nginx -t` gives."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.globs import matches_glob
from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.programs.nginx.directives import KNOWN, SYNTAX, TABLES
from oncall_env.host.programs.nginx.locations import MAX_REGEXES
from oncall_env.host.programs.nginx.values import complaint_about, may_repeat
from oncall_env.host.tree import Tree

MAIN_FILE = "/etc/nginx/nginx.conf"
_COMMAND_LINE = "command line"
_MAX_DEPTH = 8
_MAX_NESTING = 32
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_TOKEN = re.compile(rf"(\#[^\n]*)|({_QUOTED})|([{{}};\n])|((?:\$\{{\w+\}}|\\[^\n]|[^\s{{}};])+)", re.DOTALL)


class ConfigError(Exception):
    """nginx would refuse the configuration. The message is its own."""


class Directive(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    where: str
    block: tuple[Directive, ...] | None


def named(directives: tuple[Directive, ...] | None, name: str) -> Iterator[Directive]:
    return (directive for directive in directives or () if directive.name == name)


def all_of(directives: Iterable[Directive]) -> Iterator[Directive]:
    for directive in directives:
        yield directive
        yield from all_of(() if directive.name in TABLES else directive.block or ())


@lru_cache(maxsize=16)
def _parse(text: str, path: str) -> tuple[Directive, ...]:
    blocks: list[list[Directive]] = [[]]
    words: list[str] = []
    line = 1
    for _, quoted, mark, word in _TOKEN.findall(text):
        if mark == "\n":
            line += 1
        elif mark in (";", "{") and words:
            blocks[-1].append(Directive(words[0], tuple(words[1:]), f"{path}:{line}", None))
            blocks += [[]] if mark == "{" else []
            words = []
        elif mark == "}" and not words and len(blocks) > 1:
            inner = tuple(blocks.pop())
            blocks[-1][-1] = blocks[-1][-1]._replace(block=inner)
        elif mark:
            raise ConfigError(f'unexpected "{mark}" in {path}:{line}')
        elif quoted or word:
            words.append(word or quoted[1:-1].replace(f"\\{quoted[0]}", quoted[0]))
            line += quoted.count("\n")
    if words or len(blocks) > 1:
        expected = '";" or "}"' if words else '"}"'
        raise ConfigError(f"unexpected end of file, expecting {expected} in {path}:{line}")
    return tuple(blocks[0])


class _Reader:
    """Follows includes, and checks that each directive stands where it may."""

    def __init__(self, fs: Tree) -> None:
        self.fs = fs
        self.files: list[str] = []
        self._room = MAX_SETTINGS_BYTES
        self._nesting = self._regexes = 0

    def read(self, path: str, context: str, included_at: str = "", depth: int = 0) -> list[Directive]:
        try:
            text = self.fs.text(path)
        except OSError as error:
            raise ConfigError(
                f'open() "{path}" failed ({error.errno}: {error.strerror}){included_at}'
            ) from None
        if depth > _MAX_DEPTH:
            raise ConfigError(f"includes are nested too deeply{included_at}")
        self._room -= len(path) + len(text)
        if self._room < 0:
            raise ConfigError(f"the configuration is too large{included_at}")
        self.files.append(path)
        return self.check(_parse(text, path), context, depth)

    def check(self, directives: tuple[Directive, ...], context: str, depth: int) -> list[Directive]:
        checked = []
        for directive in directives:
            name, arguments, where, block = directive
            if name == "include" and len(arguments) == 1:
                for path in self._matches(posixpath.join("/etc/nginx", arguments[0])):
                    checked += self.read(path, context, f" in {where}", depth + 1)
                continue
            _check_syntax(directive, context)
            self._regexes += name == "location" and "".join(arguments).startswith("~")
            if self._regexes > MAX_REGEXES:
                raise ConfigError(f"too many regular expressions in {where}")
            if block:
                self._nesting += 1
                if self._nesting > _MAX_NESTING:
                    raise ConfigError(f"blocks are nested too deeply in {where}")
                block = tuple(self.check(block, f"{context}-if" if name == "if" else name, depth))
                _check_repeats(() if name in TABLES else block)
                self._nesting -= 1
            checked.append(directive._replace(block=block) if block is not None else directive)
        return checked

    def _matches(self, pattern: str) -> list[str]:
        directory, name = posixpath.split(pattern)
        if "*" not in name:
            return [pattern]
        node = self.fs.find(directory)
        names = sorted(entry for entry in node.entries if entry[0] != ".") if node else []
        return [f"{directory}/{entry}" for entry in names if matches_glob(entry, name)]


def _check_syntax(directive: Directive, context: str) -> None:
    name, arguments, where, block = directive
    if context in TABLES:
        if block is not None:
            raise ConfigError(f'unexpected "{{" in {where}')
        return
    if name not in KNOWN:
        raise ConfigError(f'unknown directive "{name}" in {where}')
    if not (syntax := SYNTAX.get((context, name))):
        raise ConfigError(f'"{name}" directive is not allowed here in {where}')
    if syntax.opens_block != (block is not None):
        fault = 'has no opening "{"' if syntax.opens_block else 'is not terminated by ";"'
        raise ConfigError(f'directive "{name}" {fault} in {where}')
    if not syntax.fewest <= len(arguments) <= syntax.most:
        raise ConfigError(f'invalid number of arguments in "{name}" directive in {where}')
    if complaint := complaint_about(name, arguments):
        raise ConfigError(f"{complaint} in {where}")


def _check_repeats(directives: Iterable[Directive]) -> None:
    """Among those of one block."""
    seen = set()
    for name, arguments, where, block in directives:
        if name in ("location", "upstream") and not arguments[0].startswith(("~", "@")):
            key, complaint = (name, arguments[0] == "=", arguments[-1]), f'duplicate {name} "{arguments[-1]}"'
        elif name in ("events", "http") or (block is None and not may_repeat(name)):
            key, complaint = (name, False, ""), f'"{name}" directive is duplicate'
        else:
            continue
        if key in seen:
            raise ConfigError(f"{complaint} in {where}")
        seen.add(key)


def read_directives(
    fs: Tree, path: str = MAIN_FILE, extra: str = ""
) -> tuple[tuple[Directive, ...], tuple[str, ...]]:
    """The checked directives of `path` with its includes put in place, and the paths of the files read.

    `extra` holds those of the option -g. Raises ConfigError.
    """
    reader = _Reader(fs)
    given = [each._replace(where=_COMMAND_LINE) for each in _parse(extra, _COMMAND_LINE)]
    _check_repeats(main := (*reader.check(tuple(given), "main", 0), *reader.read(path, "main")))
    return main, tuple(reader.files)
