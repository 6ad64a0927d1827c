"""PostgreSQL's types as Python's, with their text, casts and operators."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from oncall_env.commands.databases.sql.catalog import SqlError, Unsupported
from oncall_env.common.units import DAY, HOUR, KB, MINUTE
from oncall_env.host.programs.postgres.values import truth

_LONGEST = 64 * KB  # of a text, or of an array's text
_SPANS = {  # in seconds, by how the unit is written
    "ms|millisecond|msec": 0.001,
    "s|sec|second|": 1,
    "m|min|minute": MINUTE,
    "h|hr|hour": HOUR,
    "d|day": DAY,
    "w|week": 7 * DAY,
    "mon|month": 30 * DAY,
    "y|yr|year": 365 * DAY,
}
_SPAN = re.compile(
    r"\s*(?:([0-9]{1,6}):([0-9]{2})(?::([0-9]{2}))?|([-+]?[0-9]{1,9}(?:\.[0-9]{1,9})?)\s*([a-z]*))"
)


class Untyped(str):
    """A quoted constant, which takes the type of what it meets."""


class Relation(int):
    """An oid that prints as its name: a `regclass`."""

    name: str


class Timestamp(datetime):
    """One without a time zone. All are in UTC, so it differs only in print."""


@dataclass(frozen=True, order=True)
class Lsn:
    """A position in the WAL."""

    offset: int

    def __sub__(self, other: "Lsn") -> Decimal:
        return Decimal(self.offset - other.offset) if isinstance(other, Lsn) else NotImplemented

    def __str__(self) -> str:
        return "{:X}/{:X}".format(*divmod(self.offset, 2**32))


TYPE_NAMES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    Decimal: "numeric",
    float: "double precision",
    str: "text",
    Untyped: "unknown",
    datetime: "timestamp with time zone",
    Timestamp: "timestamp without time zone",
    date: "date",
    timedelta: "interval",
    tuple: "array",
    Lsn: "pg_lsn",
    Relation: "regclass",
}
NUMBERS = (int, Relation, Decimal, float)  # each is widened to those after it


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "t" if value else "f"
        case Relation():
            return value.name
        case Decimal():
            return f"{value:f}"
        case float():
            return repr(value).removesuffix(".0")
        case tuple():
            return "{" + ",".join("NULL" if item is None else text(item) for item in value) + "}"
        case datetime():
            zone = "" if isinstance(value, Timestamp) else "+00"
            return f"{value:%Y-%m-%d %H:%M:%S}{_fraction(value.microsecond)}{zone}"
        case timedelta():
            span, sign = abs(value), "-" * (value.days < 0)
            days = f"{sign}{span.days} day{'s' * (value.days != 1)} " * bool(span.days)
            time = f"{sign}{timedelta(seconds=span.seconds)!s:0>8}{_fraction(span.microseconds)}"
            return days.rstrip() if days and span == timedelta(span.days) else days + time
    return str(value)


def _fraction(microseconds: int) -> str:
    return f".{microseconds:06}".rstrip(".0")


def bounded(value: Any) -> Any:
    """So that no statement builds a value that takes long to handle."""
    if isinstance(value, str | tuple) and len(text(value)) > _LONGEST:
        raise Unsupported(f"a value of more than {_LONGEST} characters")
    if type(value) in NUMBERS and not abs(value) < (2**63 if isinstance(value, int) else 10**60):
        raise SqlError("bigint out of range" if isinstance(value, int) else "value out of range: overflow")
    return Decimal(0) if isinstance(value, Decimal) and value.adjusted() < -60 else value


def _interval(words: str) -> timedelta:
    seconds, end = 0.0, 0
    while end < len(words) or not end:
        if not (part := _SPAN.match(words, end)):
            raise ValueError
        if part[4]:
            sizes = [size for units, size in _SPANS.items() if re.fullmatch(f"({units})s?", part[5])]
            seconds += float(part[4]) * min(sizes, key=lambda size: size == 0.001)
        else:
            seconds += int(part[1]) * HOUR + int(part[2]) * MINUTE + int(part[3] or 0)
        end = part.end()
    return timedelta(seconds=seconds)


def _timestamp(words: str) -> datetime:
    if words.isalpha():
        raise Unsupported(f"the time '{words}'")
    time = datetime.fromisoformat(words.upper())
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _lsn(words: str) -> Lsn:
    high, low = words.split("/")
    return Lsn(bounded(int(high, 16) * 2**32 + int(low, 16)))


_READERS: dict[type, Callable[[str], Any]] = {
    bool: lambda words: {True: True, False: False}[truth(words)],  # type: ignore[index]
    int: int,
    Relation: int,
    Decimal: Decimal,
    float: float,
    datetime: _timestamp,
    date: lambda words: _timestamp(words).date(),
    timedelta: _interval,
    tuple: lambda words: tuple(Untyped(item.strip()) for item in words[1:-1].split(",") if item),
    Lsn: _lsn,
}


def cast(value: Any, kind: type) -> Any:
    if value is None or type(value) is kind:
        return value
    if kind is str:
        return str(value).lower() if isinstance(value, bool) else str(text(value))
    if kind is Timestamp or (kind is datetime and isinstance(value, Timestamp)):
        time = value if isinstance(value, datetime) else cast(value, datetime)
        return kind.combine(time, time.timetz())
    if isinstance(value, str):
        try:
            return bounded(_READERS[kind](value if kind is tuple else value.strip().lower()))
        except (ValueError, KeyError, ArithmeticError):
            raise SqlError(f'invalid input syntax for type {TYPE_NAMES[kind]}: "{value}"') from None
    if isinstance(value, int | Decimal | float) and kind in (bool, *NUMBERS):
        number = Decimal(str(value) if isinstance(value, float) else value)
        return bounded(
            int(number.to_integral_value(ROUND_HALF_UP)) if kind in (int, Relation) else kind(number)
        )
    if isinstance(value, date) and kind in (date, datetime):
        return cast(f"{value:%Y-%m-%d}", kind)
    raise SqlError(f"cannot cast type {TYPE_NAMES[type(value)]} to {TYPE_NAMES[kind]}")


def _alike(symbol: str, left: Any, right: Any) -> tuple[Any, Any]:
    """Each as the type that the operator takes."""
    if isinstance(left, Untyped):
        left = cast(left, str if isinstance(right, str) else type(right))
    if isinstance(right, Untyped):
        is_a_span = isinstance(left, date) and symbol in "+-" and not re.match(r"\d{4}-", right)
        right = cast(right, timedelta if is_a_span else type(left))
    kinds = type(left), type(right)
    if all(kind in NUMBERS for kind in kinds):
        widest = max(kinds, key=NUMBERS.index)
        return cast(left, widest), cast(right, widest)
    if all(isinstance(each, date) for each in (left, right)) and kinds != (date, date):
        return cast(left, datetime), cast(right, datetime)
    if kinds == (date, timedelta):
        return cast(left, Timestamp), right
    return left, right


def _no_operator(symbol: str, left: Any, right: Any) -> SqlError:
    return SqlError(f"operator does not exist: {TYPE_NAMES[type(left)]} {symbol} {TYPE_NAMES[type(right)]}")


_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def compare(symbol: str, left: Any, right: Any) -> bool | None:
    if left is None or right is None:
        return None
    left, right = _alike(symbol, left, right)
    if isinstance(left, tuple) and isinstance(right, tuple):
        left, right = (tuple(text(item).zfill(20) for item in each) for each in (left, right))
    if type(left) is not type(right) and not (isinstance(left, int) and type(right) in NUMBERS):
        raise _no_operator(symbol, left, right)
    return bool(_COMPARISONS[symbol](left, right))


def _divide(left: Any, right: Any) -> Any:
    """Whole numbers are cut towards zero, and others keep sixteen digits or more."""
    if isinstance(left, int):
        return int(Decimal(left) / right)
    return (
        round(left / right, 16) if isinstance(left, Decimal) and abs(left / right) < 10**11 else left / right
    )


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: type(left)(Decimal(left) % Decimal(right)),
    "^": lambda left, right: float(left) ** float(right) if left >= 0 else NotImplemented,
}


def calculate(symbol: str, left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    left, right = _alike(symbol, left, right)
    kinds = type(left), type(right)
    if {str, bool, tuple} & {*kinds} or (kinds == (timedelta, timedelta) and symbol not in "+-"):
        raise _no_operator(symbol, left, right)
    if symbol in "/%" and not right:
        raise SqlError("division by zero")
    if timedelta in kinds:
        left, right = (float(each) if isinstance(each, Decimal) else each for each in (left, right))
    if kinds == (date, int) and symbol in "+-":
        right = timedelta(right)
    try:
        result = _ARITHMETIC[symbol](left, right)
    except TypeError:
        result = NotImplemented
    if result is NotImplemented:
        raise _no_operator(symbol, left, right)
    return result.days if kinds == (date, date) else bounded(result)
