"""The expert's opening, which is the same for every page."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from oncall_env.common.protocol import Observation, Play
from oncall_env.faults.reading import find, run

_SHORT_OF_MEMORY = 0.12
_STORES = ("postgresql", "redis-server")


class Survey(NamedTuple):
    """What the expert's opening commands showed of a host."""

    app: str
    domain: str
    handover: str  # the path of the host's notes
    reply: str  # to a request such as a user's
    down: tuple[str, ...]
    log: str  # the application's latest lines
    full_disks: tuple[str, ...]
    short_of_memory: bool
    units: Mapping[str, str]  # of those that are down, by name: `postgresql@15-main` for `postgresql`

    @property
    def serving(self) -> bool:
        """Whether a user's request succeeded."""
        return _is_success(self.reply)

    @property
    def latest_run(self) -> str:
        """What the application has logged since it was last started."""
        return self.log.rpartition(f"Starting {self.app}.service")[2]

    @property
    def down_below(self) -> list[str]:
        """The services that are down, other than the application."""
        return [name for name in self.down if name != self.app]

    @property
    def proxy_misses_app(self) -> bool:
        """Whether nginx answers 502 although the application runs."""
        return "502 Bad Gateway" in self.reply and self.app not in self.down and "restart job" not in self.log

    @property
    def restart(self) -> str:
        """The command that restarts the application."""
        return f"systemctl restart {self.app}"

    @property
    def start_all(self) -> str:
        """Only a unit that is named earlier is sure to be waited for, so the stores come first."""
        below = sorted(self.down_below, key=lambda name: name not in _STORES)
        return f"systemctl start {' '.join([*map(self.units.__getitem__, below), self.app])}"


def _is_success(reply: str) -> bool:
    return reply.startswith("HTTP/1.1 200")


def _visit(domain: str) -> Play[str]:
    return (yield from run(f"curl -sSi -m 5 https://{domain}/health"))


def check_health(survey: Survey) -> Play[bool]:
    return _is_success((yield from _visit(survey.domain)))


def take_survey(first: Observation, earlier: Survey | None = None) -> Play[Survey]:
    page = first.task_description
    domain = find(r"([\w.]+\.example)", page)
    reply = yield from _visit(domain)
    names = " ".join(f"'{name}*'" for name in first.available_services)
    units = yield from run(f"systemctl list-units -t service --state=failed,inactive --no-legend {names}")
    listed = re.findall(r"(([\w-]+)(?:@\S+)?)\.service +(?:loaded|masked|bad)", units)
    # An instance says more than its umbrella, which stays active when the instance fails.
    longest = {name: unit for unit, name in sorted(listed)}
    down = {name: longest[name] for name in first.available_services if name in longest}
    app = find(r"service=(\S+)", page)
    log = yield from run(f"journalctl -u {app} -n 15 -o cat")
    full_disks, short_of_memory = tuple[str, ...](), False
    if not earlier or earlier.full_disks or earlier.short_of_memory:
        full_disks, short_of_memory = yield from _shortages()
    return Survey(
        app=app,
        domain=domain,
        handover=find(r"^Read (\S+)", first.output),
        reply=reply,
        down=tuple(down),
        units=down,
        log=log,
        full_disks=full_disks,
        short_of_memory=short_of_memory,
    )


def _shortages() -> Play[tuple[tuple[str, ...], bool]]:
    resources = yield from run("df -h -t ext4; free -m")
    total, *_, available = map(int, find(r"^Mem:(.*)", resources).split())
    return tuple(re.findall(r"100% (\S+)", resources)), available < total * _SHORT_OF_MEMORY
