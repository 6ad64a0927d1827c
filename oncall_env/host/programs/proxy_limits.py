"""The limits that a proxy puts on requests, and how they stand in the text of its config."""

import math
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import MB
from oncall_env.host.site import Site

_AROUND_AN_EXPORT = 300  # milliseconds, that the rest of its request takes


class Limit(Enum):
    """A limit of the proxy that users' requests can meet."""

    BODY_SIZE = auto()  # bytes
    READ_TIMEOUT = auto()  # milliseconds, for the application's answer
    # Requests in flight at once
    SITE_CONNECTIONS = auto()
    UPSTREAM_CONNECTIONS = auto()
    WORKER_CONNECTIONS = auto()

    def needed(self, site: Site) -> int:
        """The least that serves all of the site's users."""
        workload = site.workload
        if self is Limit.READ_TIMEOUT:
            return workload.export_milliseconds + _AROUND_AN_EXPORT
        return workload.upload_size if self is Limit.BODY_SIZE else workload.peak_concurrency

    def path(self, site: Site) -> str:
        """Of the requests that need most."""
        route = {Limit.BODY_SIZE: "/attachments", Limit.READ_TIMEOUT: "/export"}.get(self, "")
        return f"/api/{site.resource}{route}"

    def healthy(self, site: Site, draw: Draw) -> int:
        """A round value with some room above the need."""
        step = {Limit.BODY_SIZE: MB, Limit.READ_TIMEOUT: 1000}.get(self, 2)
        wanted = self.needed(site) * draw.uniform(1.15, 2.8)
        step *= 5 if wanted > 25 * step else 1
        return math.ceil(wanted / step) * step


class LimitKey(NamedTuple):
    """How one proxy writes a limit. On a host that nobody has edited, the last mention is in force."""

    name: str
    before: str  # what comes just before its value, as a pattern that `grep -E` and `sed -E` also take
    status: int  # of a request that meets it
    symptom: str  # a pattern for what the proxy's log then has
    units: Mapping[str, int] = {"": 1}  # by suffix, from the smallest

    def mentions(self, text: str) -> list[re.Match[str]]:
        """Outside comments, each with the group `value`."""
        return list(re.finditer(rf"(?m)^[^#\n]*?{self.before}(?P<value>[0-9]{{1,18}}[a-zA-Z]*)", text))

    def value_in(self, text: str) -> int | None:
        """That of the last mention, if there is one in a known unit."""
        spelled = "".join(found["value"] for found in self.mentions(text)[-1:]).lower()
        unit = spelled.lstrip("0123456789")
        return int(spelled.removesuffix(unit)) * self.units[unit] if spelled and unit in self.units else None

    def spell(self, value: int, draw: Draw | None = None) -> str:
        """In the largest unit that gives a whole number, or with `draw` in any such."""
        units = [unit for unit, size in self.units.items() if not value % size]
        unit = draw.choice([*units, *units[-1:] * 2]) if draw else units[-1]
        return f"{value // self.units[unit]}{unit}"
