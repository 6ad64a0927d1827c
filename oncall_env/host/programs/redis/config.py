"""Reading redis.conf, with the errors of Redis 7.0."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from oncall_env.common.globs import matches_glob
from oncall_env.common.units import GB, KB, MB
from oncall_env.host.accounts import User
from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.programs.settings_table import InvalidSetting, Setting, read_table
from oncall_env.host.tree import Tree

VERSION = "7.0.15"
SETTINGS = read_table(__package__)
_ADD_UP = ("save", "client-output-buffer-limit", "rename-command", "user", "loadmodule")
_UNITS = {"": 1, "b": 1, "k": 10**3, "m": 10**6, "g": 10**9, "kb": KB, "mb": MB, "gb": GB}
_WORD = re.compile(r"""\s*(?:"((?:\\.|[^"\\])*+)"|'((?:\\'|[^'])*+)'|([^\s"']++))(?!\S)""")
_LISTS = {  # what the arguments must match, and the complaint if they do not
    "save": (r"|\d+ \d+( \d+ \d+)*", "Invalid save parameters"),
    "replicaof": (r"(?i)\S+ \d{1,5}|no one", "Invalid master port"),
    "slaveof": (r"(?i)\S+ \d{1,5}|no one", "Invalid master port"),
    "oom-score-adj-values": (r"-?\d+ -?\d+ -?\d+", "wrong number of arguments"),
    "client-output-buffer-limit": (
        r"(?i)( ?(normal|replica|slave|pubsub)( \d+[kmg]?b?){2} \d+)+",
        "Wrong number of arguments in buffer limit configuration.",
    ),
}
_DIRECTIVES = {
    "include": range(1, 2),
    "rename-command": range(2, 3),
    "user": range(1, 99),
    "loadmodule": range(1, 99),
}
_MOST_FILES = 32


class Config(NamedTuple):
    """The settings that the files name, and their paths."""

    values: Mapping[str, str]
    files: tuple[str, ...]


def split_words(line: str) -> list[str]:
    """As Redis splits a line of its config, and its client a command."""
    words, end, line = [], 0, line.rstrip()
    while end < len(line):
        if not (found := _WORD.match(line, end)):
            raise InvalidSetting("Unbalanced quotes in configuration line")
        words.append(re.sub(r"\\([\"'\\])", r"\1", found[1] or found[2] or "") or found[3] or "")
        end = found.end()
    return words


def value_of(setting: Setting, arguments: Sequence[str]) -> str:
    """As CONFIG GET would show it. Raises InvalidSetting."""
    text = " ".join(arguments)
    if setting.type == "list":
        pattern, complaint = _LISTS.get(setting.name, ("(?s).*", ""))
        if not re.fullmatch(pattern, text):
            raise InvalidSetting(complaint)
        return text
    if len(arguments) != 1:
        raise InvalidSetting("wrong number of arguments")
    if setting.type in ("integer", "memory"):
        return _number(setting, text.lower())
    if setting.type == "bool" and text.lower() not in ("yes", "no"):
        raise InvalidSetting("argument must be 'yes' or 'no'")
    if setting.name in ("dbfilename", "appendfilename") and "/" in text:
        raise InvalidSetting(f"{setting.name} can't be a path, just a filename")
    if not setting.allows(text.lower()):
        raise InvalidSetting(
            f"argument(s) must be one of the following: {setting.accepts.replace('|', ', ')}"
        )
    return text if setting.type == "string" else text.lower()


def _number(setting: Setting, text: str) -> str:
    if setting.name == "maxmemory-clients" and re.fullmatch(r"[0-9]{1,2}%", text):
        return text
    if setting.type == "memory":
        if not (size := re.fullmatch(r"([0-9]{1,18})([kmg]?b?)", text)):
            raise InvalidSetting("argument must be a memory value")
        text = str(int(size[1]) * _UNITS[size[2]])
    elif not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        raise InvalidSetting("argument couldn't be parsed into an integer")
    if setting.limits and not setting.allows(text):
        raise InvalidSetting("argument must be between {} and {} inclusive".format(*setting.limits))
    return text


def _entry(line: str) -> tuple[str, str]:
    name, *arguments = split_words(line)
    if (name := name.lower()) in SETTINGS and arguments:
        return name, value_of(SETTINGS[name], arguments)
    if len(arguments) not in _DIRECTIVES.get(name, ()):
        raise InvalidSetting(
            "wrong number of arguments" if name in SETTINGS else "Bad directive or wrong number of arguments"
        )
    return name, " ".join(arguments)


def _fatal(number: int, line: str, complaint: str) -> InvalidSetting:
    return InvalidSetting(
        f"\n*** FATAL CONFIG FILE ERROR (Redis {VERSION}) ***\n"
        f"Reading the configuration file, at line {number}\n>>> '{line}'\n{complaint}"
    )


@lru_cache(maxsize=16)
def _parse(text: str) -> tuple[tuple[str, str, int, str], ...]:
    """Each name and value, with the number and the text of its line."""
    entries = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        try:
            entries += [(*_entry(line), number, line)] if line and line[0] != "#" else []
        except InvalidSetting as error:
            raise _fatal(number, line, str(error)) from None
    return tuple(entries)


def _included(fs: Tree, pattern: str) -> list[str]:
    folder, name = posixpath.split(pattern)
    if not re.search(r"[*?\[]", name):
        return [pattern]
    node = fs.find(folder)
    return [f"{folder}/{each}" for each in sorted(node.entries if node else ()) if matches_glob(each, name)]


def load(fs: Tree, path: str, user: User | None = None, extra: str = "") -> Config:
    """`extra` holds the options of the command line, as lines. Raises InvalidSetting and OSError."""
    values: dict[str, str] = {}
    texts = [(path, fs.text(path, user))] if path else []

    def entries(text: str) -> Iterator[tuple[str, str]]:
        for name, value, number, line in _parse(text):
            if name == "dir" and not fs.find(f"{value}/"):
                raise _fatal(number, line, "No such file or directory")
            if name != "include":
                yield name, value
                continue
            for each in _included(fs, posixpath.join(values.get("dir", "/"), value)):
                texts.append((each, fs.text(each, user)))
                if len(texts) > _MOST_FILES or sum(len(text) for _, text in texts) > MAX_SETTINGS_BYTES:
                    raise _fatal(number, line, "File too large")
                yield from entries(texts[-1][1])

    for name, value in entries((texts[0][1] if texts else "") + extra):
        separator = " " if name in SETTINGS else "\n"
        values[name] = (
            f"{values[name]}{separator}{value}" if name in _ADD_UP and value and values.get(name) else value
        )
    return Config(values, tuple(name for name, _ in texts))


def password_hash(password: str) -> str:
    return sha256(password.encode(errors="replace")).hexdigest()


def default_user(password: str) -> str:
    """The `user` line, less its first word, that says no more than `requirepass` does."""
    return f"default on {f'#{password_hash(password)}' if password else 'nopass'} ~* &* +@all"


def rewritten(text: str, values: Mapping[str, str]) -> str:
    """A config's text after CONFIG REWRITE: each setting's first line is renewed, and the others follow."""
    left = {name: value for name, value in values.items() if name in SETTINGS}
    lines = []
    for line in text.splitlines():
        name = "".join(line.split()[:1]).lower()
        if name in left:
            lines.append(_line(name, left.pop(name)))
        elif name not in SETTINGS and not line.startswith(("user default ", "# Generated by CONFIG REWRITE")):
            lines.append(line)
    added = [_line(name, value) for name, value in left.items() if value != SETTINGS[name].default]
    user = next((rule for rule in values.get("user", "").split("\n") if rule.startswith("default ")), "")
    added.append(f"user {user or default_user(values.get('requirepass', ''))}")
    return "\n".join([*lines, "# Generated by CONFIG REWRITE", *added, ""])


def _line(name: str, value: str) -> str:
    kind = SETTINGS[name].type
    if kind == "memory" and value.isdigit() and int(value):
        unit = next((unit for unit in ("gb", "mb", "kb") if not int(value) % _UNITS[unit]), "")
        value = f"{int(value) // _UNITS[unit]}{unit}"
    elif kind == "string" or not value:
        value = '"{}"'.format(re.sub(r'(["\\])', r"\\\1", value).replace("\n", r"\n"))
    return f"{name} {value}"
