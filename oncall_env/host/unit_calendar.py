"""systemd's calendar expressions, as in `OnCalendar=Mon..Fri 09:30`."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from oncall_env.common.units import DAY

_SHORTHANDS = {
    "minutely": "*:*",
    "hourly": "*:00",
    "daily": "00:00",
    "weekly": "Mon",
    "monthly": "*-01",
    "quarterly": "01,04,07,10-01",
    "semiannually": "01,07-01",
    "yearly": "01-01",
    "annually": "01-01",
}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DAY = rf"(?:{'|'.join(_WEEKDAYS)})(?:day|sday|nesday|rsday|urday)?"
_ITEM = r"(?:\*|[0-9]{1,2}(?:\.\.[0-9]{1,2})?(?:/[0-9]{1,2})?)"
_FIELD = rf"{_ITEM}(?:,{_ITEM}){{0,59}}"
_EXPRESSION = re.compile(
    rf"(?:(?P<weekdays>{_DAY}(?:(?:,|\.\.|-){_DAY}){{0,6}}) )?"
    rf"(?:(?:(?P<year>\*|2[01][0-9]{{2}})-)?(?P<month>{_FIELD})-(?P<day>{_FIELD}) )?"
    rf"(?:(?P<hour>{_FIELD}):(?P<minute>{_FIELD})(?::(?P<second>{_FIELD}))? )?(?:UTC )?",
    re.IGNORECASE,
)
_MOST_DAYS = 400  # that are tried for one with the right weekday


class Calendar(NamedTuple):
    weekdays: str
    year: str
    month: str
    day: str
    hour: str
    minute: str
    second: str

    def __str__(self) -> str:
        """Its normalized form."""
        date, time = "-".join(self[1:4]), ":".join(self[4:])
        return f"{self.weekdays} {date} {time}".lstrip()

    def next_after(self, moment: int, *, backwards: bool = False) -> int | None:
        """Or, backwards, the last one before."""
        if self.year != "*" and not backwards:
            moment = max(moment, int(datetime(int(self.year), 1, 1, tzinfo=UTC).timestamp()) - 1)
        for _ in range(_MOST_DAYS):
            start = datetime.fromtimestamp(moment, UTC).replace(tzinfo=None)
            (found,) = [*islice(CronSim(self._as_cron(), start, backwards), 1)] or [start]
            if found == start or self.year not in ("*", str(found.year)):
                return None
            moment = int(found.replace(tzinfo=UTC).timestamp())
            if self._falls_on(found.weekday()):
                return moment
            moment += -(moment % DAY) if backwards else DAY - 1 - moment % DAY
        return None

    def _as_cron(self) -> str:
        """Without the weekdays: cron would take a day that fits either them or the date."""
        return " ".join([self.second, self.minute, self.hour, self.day, self.month, "*"]).replace("..", "-")

    def _falls_on(self, weekday: int) -> bool:
        spans = ([_WEEKDAYS.index(end) for end in span.split("..")] for span in self.weekdays.split(","))
        return not self.weekdays or any(ends[0] <= weekday <= ends[-1] for ends in spans)


@lru_cache(maxsize=64)
def parse_calendar(text: str) -> Calendar | None:
    found = _EXPRESSION.fullmatch("".join(f"{word} " for word in _SHORTHANDS.get(text, text).split()))
    if not found or not any(found.groups()):
        return None
    weekdays = re.sub("[a-z]+", lambda day: day[0][:3].title(), (found["weekdays"] or "").lower())
    date = (found[name] or "*" for name in ("year", "month", "day"))
    time = (found[name] or "0" for name in ("hour", "minute", "second"))
    padded = (re.sub(r"(?<![0-9/])[0-9](?![0-9])", r"0\g<0>", field) for field in (*date, *time))
    calendar = Calendar(weekdays.replace("-", ".."), *padded)
    try:
        CronSim(calendar._as_cron(), datetime(2025, 1, 1))
    except CronSimError:
        return None
    return calendar if any(map(calendar._falls_on, range(7))) else None
