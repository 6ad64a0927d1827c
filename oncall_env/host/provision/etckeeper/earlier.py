"""Making up what a settings file said before an innocent edit."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from random import Random
from typing import NamedTuple

_WORDS = {
    "info": "warn",
    "weekly": "daily",
    "daily": "weekly",
    "on-abnormal": "on-failure",
    "allkeys-lru": "volatile-lru",
    "scram-sha-256": "md5",
    "true": "false",
}
_SHARE_VITAL = 0.6
_REMARKS = ("# TODO: review\n", "# Edited by hand\n", "# Copied from staging\n")


class _Rule(NamedTuple):
    """The pattern's group is the value that was different."""

    pattern: re.Pattern[str]
    earlier: Callable[[str, Random], str]
    is_vital: bool  # something would break if it were put back


def _nearby(value: str, rng: Random) -> str:
    return str(abs(int(value) + rng.choice([-2, -1, 1, 2, 10])) % 254 + int(value) // 254 * 254)


def _scaled(value: str, rng: Random) -> str:
    number = int(int(value) * rng.choice([0.25, 0.5, 0.75, 1.5, 2, 4]))
    return str(int(value) + 1 if number in (0, int(value)) else number)


def _rule(pattern: str, earlier: Callable[[str, Random], str], *, is_vital: bool = False) -> _Rule:
    return _Rule(re.compile(pattern, re.IGNORECASE), earlier, is_vital)


# The first that matches a line is its rule.
_RULES = (
    _rule(r"\b([0-9a-f]{24})\b", lambda _, rng: f"{rng.getrandbits(96):024x}", is_vital=True),
    _rule(r"(?:port\W{1,4}|127\.0\.0\.1:)(\d{4})\b", _nearby, is_vital=True),
    _rule(r"\b(?:10|198)\.\d+\.\d+\.([1-9]\d*)\b", _nearby, is_vital=True),
    _rule(r"/dev/vd([b-z])", lambda value, rng: rng.choice("bcde".replace(value, "")), is_vital=True),
    _rule(r"^NTP=([\w-]+)", lambda value, rng: f"{value}{rng.choice(['0', '-b', '-old'])}", is_vital=True),
    _rule(r"^(-A .*ACCEPT\n|\s*copytruncate\n|Environment=.*\n)", lambda value, rng: "", is_vital=True),
    _rule(r"^(\d+) \d", lambda value, rng: str((int(value) + rng.randrange(5, 55, 5)) % 60)),
    _rule(r'[a-z"]\s*[=:\s]\s*([1-9]\d*)[a-z]{0,3}\W*$', _scaled),
    _rule(r"\sext4\s+(defaults)\s", lambda value, rng: "defaults,noatime"),
    _rule(rf"(?<![\w-])({'|'.join(_WORDS)})(?![\w,-])", lambda value, rng: _WORDS[value.lower()]),
)


def earlier_lines(
    lines: Sequence[str], kept: Container[str], retired: Mapping[str, str], rng: Random
) -> list[str] | None:
    """With one value different, though in none of the `kept` lines. None where there is no such value.

    `retired` holds what each secret was before its last rotation.
    """
    found = []
    for number, line in enumerate(lines):
        if line not in kept and not line.startswith("#"):
            matches = ((number, rule, match) for rule in _RULES if (match := rule.pattern.search(line)))
            found += [first] if (first := next(matches, None)) else []
    if not found:
        return None
    is_vital = rng.random() < _SHARE_VITAL
    number, rule, match = rng.choice([each for each in found if each[1].is_vital == is_vital] or found)
    value = retired.get(match[1]) or rule.earlier(match[1], rng)
    line = f"{match.string[: match.start(1)]}{value}{match.string[match.end(1) :]}"
    return [*lines[:number], line, *lines[number + 1 :]]


def with_a_remark(lines: Sequence[str], rng: Random) -> list[str]:
    """For a file that has no value to change."""
    return [*lines, rng.choice(_REMARKS)] if not lines or lines[-1].endswith("\n") else list(lines)
