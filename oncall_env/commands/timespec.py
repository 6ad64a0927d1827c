"""Times as people write them for `date -d`, `touch -d`, `find -newermt` and `journalctl --since`."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from oncall_env.commands.time_zones import GREENWICH, OFFSETS, Zone
from oncall_env.common.units import DAY, HOUR, MINUTE

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), MINUTE),
    **dict.fromkeys(("h", "hr", "hour"), HOUR),
    **dict.fromkeys(("d", "day"), DAY),
    **dict.fromkeys(("w", "week"), 7 * DAY),
    "fortnight": 14 * DAY,
}
_MONTHS_IN = {"month": 1, "year": 12}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_COUNTS = {"last": -1, "this": 0, "next": 1, "a": 1, "an": 1}
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*"
_UNIT = "|".join(sorted([*_SECONDS, *_MONTHS_IN], key=len, reverse=True))


class _Reading:
    """What the parts of a time have said so far."""

    def __init__(self, now: int, days_start_at_midnight: bool, zone: Zone) -> None:
        self.now = datetime.fromtimestamp(now, zone.at(now))
        self.local = zone
        self.zone: int | None = None  # the one that is named, in seconds ahead of UTC
        self.days_start_at_midnight = days_start_at_midnight
        self.year, self.month, self.day = self.now.year, self.now.month, self.now.day
        self.clock: tuple[int, int, int] | None = None
        self.dated = False
        self.weekday: tuple[int, int] | None = None
        self.months = self.seconds = self.sign = 0

    def date(self, year: str | None, month: str, day: str) -> None:
        self.year = int(year or self.year)
        self.month = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        self.day, self.dated = int(day), True

    def time(
        self, hour: str, minute: str | None, second: str | None, half: str | None, zone: str = ""
    ) -> None:
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        self.clock = (hours, int(minute or 0), int(second or 0))
        if zone:
            digits = zone[1:].replace(":", "").zfill(2)
            self.zone = int(f"{zone[0]}1") * (int(digits[:2]) * HOUR + int(digits[2:] or 0) * MINUTE)

    def shift(self, sign: str, count: str | None, unit: str, ago: str | None) -> None:
        if sign:
            self.sign = int(f"{sign}1")
        amount = _COUNTS[count] if count in _COUNTS else int(count or 1)
        amount *= (self.sign or 1) if sign or self.days_start_at_midnight else 1
        if ago and not self.days_start_at_midnight:  # to `date`, it turns round only the last amount
            amount, ago = -amount, None
        self.months += amount * _MONTHS_IN.get(unit, 0)
        self.seconds += amount * _SECONDS.get(unit, 0)
        if ago:
            self.months, self.seconds = -self.months, -self.seconds

    def named_day(self, name: str) -> None:
        self.seconds += _NAMED_DAYS[name] * DAY
        self.dated |= self.days_start_at_midnight

    def named_weekday(self, which: str | None, name: str) -> None:
        self.weekday = (_COUNTS[which or "this"], _WEEKDAYS.index(name))

    def set_year(self, year: str) -> None:
        self.year = int(year)

    def compact(self, year: str, month: str, day: str, hour: str | None, minute: str | None) -> None:
        self.date(year, month, day)
        if hour:
            self.time(hour, minute, None, None)

    def named_zone(self, name: str) -> None:
        self.zone = OFFSETS.get(name, 0)

    def moment(self) -> int:
        now = self.now
        clock = self.clock or (
            (0, 0, 0) if self.dated or self.weekday else (now.hour, now.minute, now.second)
        )
        moment = datetime(self.year, self.month, self.day, *clock, tzinfo=UTC)
        if self.months:
            year, month = divmod(self.year * 12 + self.month - 1 + self.months, 12)
            moment = moment.replace(year=year, month=month + 1, day=1) + timedelta(self.day - 1)
        if self.weekday and not self.dated:
            which, weekday = self.weekday
            ahead = (weekday - moment.weekday()) % 7
            moment += timedelta(ahead - 7 if which < 0 else ahead or 7 * which)
        on_the_wall = int((moment + timedelta(seconds=self.seconds)).timestamp())
        if self.zone is not None and (self.clock or self.dated):
            return on_the_wall - self.zone
        offset = self.local.at(on_the_wall - int(self.local.hours * HOUR)).utcoffset(None)
        return on_the_wall - int(offset.total_seconds())


_RULES: dict[str, Callable[..., object]] = {
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)t?": _Reading.date,
    r"(\d{4})(\d\d)(\d\d)(?: (\d\d)(\d\d))?\b": _Reading.compact,
    r"(\d\d?)/(\d\d?)/(\d{4})": lambda reading, month, day, year: reading.date(year, month, day),
    rf"(\d\d?)[ /-]{_MONTH}(?:[ /-](\d{{4}}):?)?": lambda r, day, month, year: r.date(year, month, day),
    rf"{_MONTH} +(\d\d?)\b(?!:)": lambda reading, month, day: reading.date(None, month, day),
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(am|pm)?(?: ?([-+]\d\d?(?::?\d\d)?)\b)?": _Reading.time,
    r"(\d\d?) ?(am|pm)\b": lambda reading, hour, half: reading.time(hour, None, None, half),
    rf"(?:(last|this|next) )?({'|'.join(_WEEKDAYS)})(?:[a-z]*day)?\b": _Reading.named_weekday,
    r"(yesterday|today|tomorrow)\b": _Reading.named_day,
    rf"([-+]?) *(\d+|last|this|next|an?\b)? *({_UNIT})s?(?![a-z])( +ago)?": _Reading.shift,
    r"(\d{4})\b": _Reading.set_year,
    rf"(z|{'|'.join(OFFSETS)})\b": _Reading.named_zone,
    r"now\b|[ ,]+": lambda reading: None,
}


def parse_time(
    text: str, now: int, *, days_start_at_midnight: bool = True, zone: Zone = GREENWICH
) -> int | None:
    """Seconds since the epoch for "2 hours ago", "-15min", "today", "2025-03-02 04:00" or "@123".

    None if it is no time. To systemd "yesterday" starts at midnight; to `date` it is 24 hours ago.
    """
    text = text.strip().lower()
    if epoch := re.fullmatch(r"@(-?\d{1,11})(\.\d*)?", text):
        return int(epoch[1])
    try:
        reading = _Reading(now, days_start_at_midnight, zone)
        while text:
            for pattern, apply in _RULES.items():
                if match := re.match(pattern, text):
                    apply(reading, *match.groups())
                    text = text[match.end() :]
                    break
            else:
                return None
        return reading.moment()
    except (ValueError, OverflowError):
        return None
