"""An HTTP request to one of the cluster's tools, and its answer."""

import json
import math
import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from oncall_env.common.units import DAY, HOUR, MINUTE

TEXT = "text/plain; charset=utf-8"
_LATEST_TIME = 253_402_300_799  # the end of the year 9999
_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": MINUTE, "h": HOUR}
_UNITS |= {"d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_DURATION_PART = re.compile(rf"([0-9]{{1,9}}(?:\.[0-9]{{1,9}})?)({'|'.join(_UNITS)})")


class Ask(NamedTuple):
    """An HTTP request to Prometheus, Alertmanager or Jaeger."""

    method: str
    target: str  # the path and the query string
    body: str = ""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0])

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """From a posted form first, and then from the URL."""
        sources = self.body * (self.method == "POST"), self.target.partition("?")[2]
        return [pair for source in sources for pair in parse_qsl(source)]

    def allow(self, names: str = "") -> None:
        """Raises ValueError for any other parameter, whose effect the answer would silently lack."""
        for name, _ in self.parameters:
            if name not in names.split():
                raise ValueError(f"unsupported parameter '{name}'")

    def values(self, name: str) -> list[str]:
        return [value for key, value in self.parameters if key == name]

    def value(self, name: str) -> str:
        return next(iter(self.values(name)), "")


class Answer(NamedTuple):
    status: int
    body: str
    content_type: str = "application/json"
    is_report: bool = False  # it describes the cluster, and repeats nothing that the client wrote
    seconds: float = 0
    server: str = ""


NOT_FOUND = Answer(404, "404 page not found\n", TEXT)
WRONG_METHOD = Answer(405, "Method Not Allowed\n", TEXT)


def as_json(data: object, status: int = 200, is_report: bool = False) -> Answer:
    return Answer(status, json.dumps(data, separators=(",", ":")), is_report=is_report)


def unsupported(what: str) -> Answer:
    return Answer(501, f"unsupported: {what}\n", TEXT)


def parse_time(text: str) -> float:
    """Seconds since the epoch, or RFC 3339. Raises ValueError."""
    seconds = math.nan
    with suppress(ValueError):
        if "T" not in text:
            seconds = float(text)
        elif (moment := datetime.fromisoformat(text)).tzinfo:
            seconds = moment.timestamp()
    if not 0 <= seconds <= _LATEST_TIME:
        raise ValueError(f'cannot parse "{text}" to a valid timestamp')
    return round(seconds, 3)


def parse_duration(text: str) -> float:
    """Seconds, from the likes of 1h30m and 250ms. Raises ValueError."""
    if text != "0" and (not text or _DURATION_PART.sub("", text)):
        raise ValueError(f'not a valid duration string: "{text}"')
    return sum(float(count) * _UNITS[unit] for count, unit in _DURATION_PART.findall(text))
