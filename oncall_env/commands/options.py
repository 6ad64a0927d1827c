"""The option parser that all commands share.

A spec lists options apart by spaces and one option's spellings apart by `|`. A final `=` takes a value,
and `=?` one that is optional and attached: `"a|all w|width= color=?"`. An option is looked up by its
first spelling.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class UsageError(Exception):
    """The command line cannot be carried out. The message is printed after the command's name."""


class HelpWanted(UsageError):
    """`--help` was given to a command that has no such option of its own."""

    def __init__(self, spec: str) -> None:
        super().__init__("unsupported option '--help'")
        self.spec = spec


class _Value(Enum):
    NONE = auto()
    REQUIRED = auto()
    OPTIONAL = auto()


class _Option(NamedTuple):
    key: str
    value: _Value


class Options:
    """A parsed command line."""

    def __init__(self, given: list[tuple[str, str]], operands: list[str]) -> None:
        self.given = given  # in order
        self.operands = operands
        self._last = dict(given)

    def __contains__(self, key: str) -> bool:
        return key in self._last

    def value(self, key: str, default: str = "") -> str:
        return self._last.get(key, default)

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.given if name == key]

    def integer(self, key: str, default: int) -> int:
        try:
            return int(self._last.get(key, default))
        except ValueError:
            raise UsageError(f"invalid number '{self._last[key]}' for {dashed(key)}") from None

    def last_of(self, *keys: str) -> str | None:
        """Which of several options that override each other came last."""
        return next((name for name, _ in reversed(self.given) if name in keys), None)


def curly(text: str) -> str:
    """As GNU tools quote a value, and some a file's name, in a UTF-8 locale."""
    return f"\N{LEFT SINGLE QUOTATION MARK}{text}\N{RIGHT SINGLE QUOTATION MARK}"


def dashed(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def describe(spec: str) -> str:
    """The option lines of `--help`."""
    lines = []
    for entry in spec.split():
        names, equals, optional = entry.partition("=")
        value = "[=VALUE]" if optional else " VALUE" if equals else ""
        lines.append(f"  {', '.join(map(dashed, names.split('|')))}{value}\n")
    return "".join(lines)


def usage(name: str, spec: str) -> str:
    return f"Usage: {name} [OPTION]... [ARGUMENT]...\n\nOptions:\n{describe(spec)}"


@cache
def _compile(spec: str) -> dict[str, _Option]:
    table = {}
    for entry in spec.split():
        names, equals, optional = entry.partition("=")
        value = _Value.OPTIONAL if optional else _Value.REQUIRED if equals else _Value.NONE
        spellings = names.split("|")
        table.update({dashed(name): _Option(spellings[0], value) for name in spellings})
    return table


def parse(spec: str, argv: Sequence[str], *, stop_at_operand: bool = False) -> Options:
    """Parse as getopt_long does. An option that is not in the spec is refused by name."""
    table = _compile(spec)
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    words = iter(argv)
    for word in words:
        if word == "--":
            operands += words
        elif word == "--help" and word not in table:
            raise HelpWanted(spec)
        elif word.startswith("--"):
            given.append(_long(table, word, words))
        elif word.startswith("-") and word != "-":
            given += _shorts(table, word, words)
        else:
            operands.append(word)
            if stop_at_operand:
                operands += words
    return Options(given, operands)


def parse_with_one_dash(spec: str, argv: Sequence[str]) -> Options:
    """For a command whose long options have one dash, as OpenSSL's do."""
    try:
        return parse(
            spec, [f"--{w.lstrip('-')}" if w[:1] == "-" and w[2:] and w[1:2].isalpha() else w for w in argv]
        )
    except HelpWanted:
        raise
    except UsageError as error:
        raise UsageError(str(error).replace("'--", "'-")) from None


def _lookup(table: dict[str, _Option], name: str) -> _Option:
    if name not in table:
        raise UsageError(f"unsupported option '{name}'")
    return table[name]


def _required(name: str, rest: Iterator[str]) -> str:
    value = next(rest, None)
    if value is None:
        raise UsageError(f"option '{name}' requires an argument")
    return value


def _long(table: dict[str, _Option], word: str, rest: Iterator[str]) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    option = _lookup(table, name)
    if equals and option.value is _Value.NONE:
        raise UsageError(f"option '{name}' doesn't allow an argument")
    if not equals and option.value is _Value.REQUIRED:
        value = _required(name, rest)
    return option.key, value


def _shorts(table: dict[str, _Option], word: str, rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    for end, letter in enumerate(word[1:], start=2):
        option = _lookup(table, f"-{letter}")
        if option.value is _Value.NONE:
            yield option.key, ""
            continue
        detached = option.value is _Value.REQUIRED and end == len(word)
        yield option.key, _required(f"-{letter}", rest) if detached else word[end:]
        return
