"""Kubernetes' notations for amounts and for lengths of time."""

import math
import re
from fractions import Fraction

from oncall_env.common.units import DAY, HOUR, MINUTE

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTP", start=1)}
_DECIMAL = {letter: 1000**power for power, letter in enumerate("kMGTP", start=1)}
_SUFFIXES: dict[str, Fraction | int] = {"": 1, "m": Fraction(1, 1000), **_BINARY, **_DECIMAL}
_NUMBER = r"[0-9]{1,18}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}"
_TIME_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR}
_TIME_PART = rf"({_NUMBER})(ms|s|m|h)"


def amount(resource: str, text: object) -> int:
    """Millicores of `cpu`, and bytes of anything else. Raises ValueError."""
    match = re.fullmatch(rf"\+?({_NUMBER})(?:[eE]([0-9]{{1,2}})|([a-zA-Z]*))", str(text))
    if not match or (match[3] or "") not in _SUFFIXES:
        raise ValueError(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    units = Fraction(match[1]) * 10 ** int(match[2] or 0) * _SUFFIXES[match[3] or ""]
    return min(math.ceil(units * (1000 if resource == "cpu" else 1)), 2**63 - 1)


def quantity(resource: str, value: int) -> str:
    """The reverse of `amount`, in the suffix that makes it shortest."""
    if resource == "cpu":
        return f"{value}m" if value % 1000 else str(value // 1000)
    fitting = [(size, suffix) for suffix, size in (_BINARY | _DECIMAL).items() if value and not value % size]
    size, suffix = max(fitting, default=(1, ""))
    return f"{value // size}{suffix}"


def seconds(text: str) -> int:
    """Of a Go duration, such as 1m30s. Raises ValueError."""
    if match := re.fullmatch(f"(?:{_NUMBER})(?!(?:ms|s|m|h)$)([a-z]+)", text):
        raise ValueError(f'time: unknown unit "{match[1]}" in duration "{text}"')
    if text != "0" and not re.fullmatch(f"(?:{_TIME_PART})+", text):
        raise ValueError(f'time: {"missing unit in" if text.isdigit() else "invalid"} duration "{text}"')
    return math.ceil(sum(float(count) * _TIME_UNITS[unit] for count, unit in re.findall(_TIME_PART, text)))


def age(elapsed: int) -> str:
    """Two units while the second still matters, as in the AGE column."""
    for below, unit, letter, smaller, small_letter in (
        (2 * MINUTE, 1, "s", 0, ""),
        (10 * MINUTE, MINUTE, "m", 1, "s"),
        (3 * HOUR, MINUTE, "m", 0, ""),
        (8 * HOUR, HOUR, "h", MINUTE, "m"),
        (2 * DAY, HOUR, "h", 0, ""),
        (8 * DAY, DAY, "d", HOUR, "h"),
    ):
        if elapsed < below:
            whole, rest = divmod(max(0, elapsed), unit)
            return f"{whole}{letter}" + (f"{rest // smaller}{small_letter}" if 0 < smaller <= rest else "")
    return f"{elapsed // DAY}d"
