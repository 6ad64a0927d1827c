"""The functions and aggregates that need nothing of the server."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import partial, reduce
from typing import Any

from oncall_env.commands.databases.sql.catalog import Function, SqlError, Unsupported
from oncall_env.commands.databases.sql.values import Lsn, calculate, cast, compare, moment, text
from oncall_env.common.globs import matches_glob
from oncall_env.common.units import KB

_AS_GLOB = {"%": "*", "_": "?"}
_STEPS_PER_WORK = 500
_FIELDS = ("year", "month", "day", "hour", "minute", "second")
_SIZE_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB")
_PICTURE = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "HH24": "%H", "MI": "%M", "SS": "%S"}


def like(value: str, pattern: str) -> bool:
    def translate(part: re.Match[str]) -> str:
        letter = part[0][-1]
        return _AS_GLOB.get(part[0]) or (f"[{letter}]" if letter in "*?[" else letter)

    return matches_glob(value, re.sub(r"\\?.", translate, pattern, flags=re.DOTALL))


def cost_to_match(value: str, pattern: str, *_: str) -> int:
    """Python's matcher backtracks. Without a repeated group, that takes a power of the length at worst."""
    if re.search(r"\)[*+{]|\(\?|\[\[|\\(?![sdwSDWnrt])\w|--|&&|~~|\|\|", pattern):
        raise Unsupported(f"the regular expression '{pattern}'")
    choices = (1 + pattern.count("|")) ** min(9, max(1, pattern.count("("))) * 2 ** min(
        40, pattern.count("?")
    )
    return (
        1
        + len(pattern)
        + int(choices * (1 + len(value)) ** min(9, 1 + len(re.findall("[*+{]", pattern)))) // _STEPS_PER_WORK
    )


def matches(value: str, pattern: str, flags: str = "") -> bool:
    return bool(_compiled(pattern, flags).search(value))


def _compiled(pattern: str, flags: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.DOTALL | (re.IGNORECASE if "i" in flags else 0))
    except re.error as error:
        raise SqlError(f"invalid regular expression: {error.msg}") from None


def _substitute(value: str, pattern: str, new: str, flags: str = "") -> str:
    if "\\" in new or len(new) > 20:
        raise Unsupported(f"the replacement '{new}'")
    return _compiled(pattern, flags).sub(new, value, count=int("g" not in flags))


def pretty_size(amount: Decimal | int) -> str:
    size, units = int(amount), list(_SIZE_UNITS)
    while abs(size) >= 10 * KB and len(units) > 1:
        size, units = (size + KB // 2) // KB, units[1:]
    return f"{size} {units[0]}"


def _size_in_bytes(words: str) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*(bytes|[kmgtp]b)?\s*", words.lower())
    if not found:
        raise SqlError(f'invalid size: "{words}"')
    return int(Decimal(found[1]) * KB ** [unit.lower() for unit in _SIZE_UNITS].index(found[2] or "bytes"))


def _round(number: Decimal, places: int = 0) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def _truncate(field: str, value: Any) -> Any:
    if (field := field.lower().removesuffix("s")) not in _FIELDS:
        raise Unsupported(f"truncating to '{field}'")
    if isinstance(value, timedelta):
        unit = timedelta(**{f"{field}s": 1})
        return value // unit * unit
    finer = _FIELDS[_FIELDS.index(field) + 1 :]
    return value.replace(microsecond=0, **{name: int(name in ("month", "day")) for name in finer})


def _extract(field: str, value: Any) -> Decimal:
    if (field := field.lower().removesuffix("s")) == "epoch":
        seconds = value.total_seconds() if isinstance(value, timedelta) else cast(value, datetime).timestamp()
        return Decimal(f"{seconds:.6f}")
    if field not in _FIELDS[2 * isinstance(value, timedelta) :]:
        raise Unsupported(f"extracting '{field}'")
    if isinstance(value, timedelta):
        return Decimal(value.days if field == "day" else getattr(moment(value.seconds), field))
    return Decimal(getattr(cast(value, datetime), field))


def _formatted(time: datetime, picture: str) -> str:
    if re.search(r"[A-Za-z]", re.sub("|".join(_PICTURE), "", picture)):
        raise Unsupported(f"the format '{picture}'")
    return re.sub("|".join(_PICTURE), lambda part: time.strftime(_PICTURE[part[0]]), picture)


def _substring(value: str, start: int, length: int | None = None) -> str:
    return value[max(0, start - 1) : None if length is None else max(0, start - 1 + length)]


def _replace(value: str, old: str, new: str) -> str:
    if value.count(old) * len(new) > KB * KB:
        raise Unsupported("a value that is so long")
    return value.replace(old, new) if old else value


def _extreme(symbol: str, values: Sequence[Any]) -> Any:
    known = [value for value in values if value is not None]
    return reduce(lambda best, each: each if compare(symbol, each, best) else best, known) if known else None


def _total(values: Sequence[Any]) -> Any:
    return reduce(partial(calculate, "+"), values) if values else None


def _of_any_number(body: Callable[..., Any]) -> Function:
    return Function(body, (object,) * 30, optional=29, takes_null=True)


FUNCTIONS = {
    "abs": Function(abs, (object,)),
    "array_length": Function(lambda items, _: len(items) or None, (tuple, int)),
    "array_to_string": Function(lambda items, glue: glue[:99].join(map(text, items)), (tuple, str)),
    "cardinality": Function(len, (tuple,)),
    "concat": _of_any_number(lambda *values: "".join(map(text, values))),
    "date_part": Function(lambda field, value: float(_extract(field, value)), (str, object)),
    "date_trunc": Function(_truncate, (str, object)),
    "extract": Function(_extract, (str, object)),
    "floor": Function(math.floor, (Decimal,)),
    "greatest": _of_any_number(lambda *values: _extreme(">", values)),
    "least": _of_any_number(lambda *values: _extreme("<", values)),
    "left": Function(lambda value, length: value[:length], (str, int)),
    "lower": Function(str.lower, (str,)),
    "nullif": Function(lambda a, b: None if compare("=", a, b) else a, (object, object), takes_null=True),
    "pg_size_bytes": Function(_size_in_bytes, (str,)),
    "pg_size_pretty": Function(pretty_size, (Decimal,)),
    "pg_wal_lsn_diff": Function(Lsn.__sub__, (Lsn, Lsn)),
    "quote_ident": Function(
        lambda name: name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else f'"{name}"', (str,)
    ),
    "regexp_replace": Function(_substitute, (str,) * 4, optional=1, cost=cost_to_match),
    "replace": Function(_replace, (str, str, str)),
    "right": Function(lambda value, length: value[-length:] if length else "", (str, int)),
    "round": Function(_round, (Decimal, int), optional=1),
    "split_part": Function(lambda value, glue, n: "".join(value.split(glue)[n - 1 :][:1]), (str, str, int)),
    **dict.fromkeys(("strpos", "position"), Function(lambda value, part: value.find(part) + 1, (str, str))),
    "to_char": Function(_formatted, (datetime, str)),
    "to_timestamp": Function(moment, (int,)),
    **dict.fromkeys(("trim", "btrim"), Function(lambda value: value.strip(" "), (str,))),
    "upper": Function(str.upper, (str,)),
    **dict.fromkeys(("ceil", "ceiling"), Function(math.ceil, (Decimal,))),
    **dict.fromkeys(("length", "char_length", "octet_length"), Function(len, (str,))),
    **dict.fromkeys(("substr", "substring"), Function(_substring, (str, int, int), optional=1)),
}

# Each but array_agg takes only the values that are not null.
AGGREGATES: dict[str, Callable[..., Any]] = {
    "count": len,
    "sum": _total,
    "avg": lambda values: calculate("/", _total(values), Decimal(len(values))),
    "min": partial(_extreme, "<"),
    "max": partial(_extreme, ">"),
    "bool_and": lambda values: all(values) if values else None,
    "bool_or": lambda values: any(values) if values else None,
    "array_agg": lambda values: tuple(values) or None,
    "string_agg": lambda values, glue: glue[:99].join(values) if values else None,
}
