"""The time zones that operators convert to, by today's rules. The real machine's database is not read."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

from oncall_env.common.units import HOUR


class Zone(NamedTuple):
    name: str
    hours: float  # ahead of UTC, in winter
    summer_name: str = ""

    def at(self, moment: int) -> timezone:
        if self.summer_name and self._is_summer(moment):
            return timezone(timedelta(hours=self.hours + 1), self.summer_name)
        return timezone(timedelta(hours=self.hours), self.name)

    def _is_summer(self, moment: int) -> bool:
        year = datetime.fromtimestamp(moment, UTC).year
        if self.hours < 0:  # North America, at two in the morning
            local = moment + self.hours * HOUR
            return _sunday(year, 3, 8) + 2 * HOUR <= local < _sunday(year, 11, 1) + HOUR
        return _sunday(year, 3, 25) <= moment - HOUR < _sunday(year, 10, 25)


def _sunday(year: int, month: int, earliest: int) -> float:
    day = datetime(year, month, earliest, tzinfo=UTC)
    return (day + timedelta(6 - day.weekday())).timestamp()


GREENWICH = Zone("UTC", 0)
_CENTRAL_EUROPE = "Amsterdam Berlin Brussels Madrid Oslo Paris Prague Rome Stockholm Vienna Warsaw Zurich"
_ZONES = {
    name: zone
    for names, zone in {
        "UTC Etc/UTC": GREENWICH,
        "GMT": Zone("GMT", 0),
        "Europe/London": Zone("GMT", 0, "BST"),
        " ".join(["CET", *(f"Europe/{city}" for city in _CENTRAL_EUROPE.split())]): Zone("CET", 1, "CEST"),
        "Europe/Athens Europe/Helsinki Europe/Kyiv": Zone("EET", 2, "EEST"),
        "Europe/Moscow": Zone("MSK", 3),
        "Asia/Dubai": Zone("+04", 4),
        "Asia/Kolkata": Zone("IST", 5.5),
        "Asia/Shanghai": Zone("CST", 8),
        "Asia/Singapore": Zone("+08", 8),
        "Asia/Seoul": Zone("KST", 9),
        "Asia/Tokyo": Zone("JST", 9),
        "America/Sao_Paulo": Zone("-03", -3),
        "America/New_York America/Toronto US/Eastern EST5EDT": Zone("EST", -5, "EDT"),
        "America/Chicago US/Central CST6CDT": Zone("CST", -6, "CDT"),
        "America/Denver US/Mountain MST7MDT": Zone("MST", -7, "MDT"),
        "America/Los_Angeles America/Vancouver US/Pacific PST8PDT": Zone("PST", -8, "PDT"),
    }.items()
    for name in names.split()
}
# Seconds ahead of UTC, by the abbreviation in lower case. A later zone wins, so CST is Chicago's.
OFFSETS = {
    name.lower(): int((zone.hours + ahead) * HOUR)
    for zone in _ZONES.values()
    for ahead, name in enumerate((zone.name, zone.summer_name))
    if name.isalpha()
}


def zone_named(text: str) -> Zone | None:
    """For a value of TZ. In the form `UTC+3`, the hours are behind UTC."""
    if fixed := re.fullmatch(r"([A-Z]{3,5})([-+]?(?:1[0-4]|0?[0-9]))", text):
        return Zone(fixed[1], -int(fixed[2]))
    return _ZONES.get(text.removeprefix(":") or "UTC")
