"""Sizes, times and ids as systemd's tools print them."""

from hashlib import sha256

from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MINUTE

VERSION = "systemd 252 (252.31-1~deb12u1)"
_WEEK = 7 * DAY
_MONTH = 2_629_800


def size(count: int) -> str:
    """Rounded down, with one decimal: 48.0M."""
    for power, unit in ((4, "T"), (3, "G"), (2, "M"), (1, "K")):
        if count >= 1024**power:
            tenths = count * 10 // 1024**power
            return f"{tenths // 10}.{tenths % 10}{unit}"
    return f"{count}B"


def timestamp(moment: int) -> str:
    return format_time(moment, "%a %Y-%m-%d %H:%M:%S UTC")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def elapsed(seconds: int) -> str:
    """The longer ago, the coarser."""
    if seconds < MINUTE:
        return f"{seconds}s" if seconds else "14ms"
    if seconds < 5 * MINUTE:
        return f"{seconds // MINUTE}min {seconds % MINUTE}s"
    if seconds < HOUR:
        return f"{seconds // MINUTE}min"
    if seconds < 6 * HOUR:
        return f"{seconds // HOUR}h {seconds % HOUR // MINUTE}min"
    if seconds < 25 * HOUR:
        return f"{seconds // HOUR}h"
    if seconds < 2 * DAY:
        return f"1 day {(seconds - DAY) // HOUR}h"
    if seconds < _WEEK:
        return f"{seconds // DAY} days"
    span, noun = (_WEEK, "week") if seconds < _MONTH else (_MONTH, "month")
    return f"{_counted(seconds // span, noun)} {_counted(seconds % span // DAY, 'day')}"


def span(seconds: int) -> str:
    """Exactly: 1h 30min."""
    parts = []
    for length, unit in ((_WEEK, "w"), (DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (1, "s")):
        count, seconds = divmod(seconds, length)
        parts += [f"{count}{unit}"] * bool(count)
    return " ".join(parts) or "0"


def precise_span(seconds: float) -> str:
    """To the millisecond: 193ms, or 2min 3.120s."""
    minutes, rest = divmod(seconds, MINUTE)
    return (
        f"{int(seconds * 1000)}ms"
        if seconds < 1
        else f"{span(int(minutes) * MINUTE)} " * bool(minutes) + f"{rest:.3f}s"
    )


def id128(*parts: object) -> str:
    """The id of a boot, or of one run of a unit."""
    return sha256(repr(parts).encode()).hexdigest()[:32]
