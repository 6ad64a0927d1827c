"""The expert's opening, which is the same for every page."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from oncall_env.common.protocol import Observation, Play
from oncall_env.faults.reading import find, run
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.provision import team_jobs

_SHORT_OF_MEMORY = 0.12
_STORES = ("postgresql", "redis-server")


class LoggedRequest(NamedTuple):
    """A request in an access log."""

    method: str
    path: str
    status: str
    seconds: float


class Survey(NamedTuple):
    """What the expert's opening commands showed of a host."""

    app: str
    proxy: Proxy
    domain: str
    handover: str  # the path of the host's notes
    reply: str  # to a request such as a user's
    down: tuple[str, ...]
    log: str  # the application's latest lines
    full_disks: tuple[str, ...]
    short_of_memory: bool
    units: Mapping[str, str]  # of those that are down, by name: `postgresql@15-main` for `postgresql`
    traffic: str = ""  # the last minute of the proxy's access log, if the health check passed
    has_team_jobs: bool = False  # in cron, as the banner says

    @property
    def failing(self) -> list[LoggedRequest]:
        """Users' requests that failed in the last minute, though the health check passes."""
        return failures_in(self.traffic)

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
        """Whether the proxy answers that it has no upstream, although the application runs."""
        return (
            self.proxy.no_upstream in self.reply
            and self.app not in self.down
            and "restart job" not in self.log
        )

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


def recent_traffic(survey: Survey) -> Play[str]:
    """Read users' requests of the last minute in the proxy's access log."""
    return (yield from run(survey.proxy.read_requests))


def requests_in(traffic: str) -> list[LoggedRequest]:
    """The lines of `recent_traffic`."""
    rows = re.findall(r'"([A-Z]+) (/\S*) (\d{3}) ([\d.]+)', traffic)
    return [LoggedRequest(method, path, status, float(seconds)) for method, path, status, seconds in rows]


def failures_in(traffic: str) -> list[LoggedRequest]:
    """Those among the lines of `recent_traffic`."""
    return [request for request in requests_in(traffic) if request.status >= "400"]


def check_traffic(survey: Survey) -> Play[bool]:
    """For a fault that a health check does not show: wait for a minute of users' requests, and read them."""
    yield from run("sleep 75")
    return not failures_in((yield from recent_traffic(survey)))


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
    survey = Survey(
        proxy=next(PROXIES[name] for name in first.available_services if name in PROXIES),
        app=app,
        domain=domain,
        handover=find(r"^Read (\S+)", first.output),
        reply=reply,
        down=tuple(down),
        units=down,
        log=log,
        full_disks=full_disks,
        short_of_memory=short_of_memory,
        has_team_jobs=team_jobs.HINT in first.output,
    )
    return survey._replace(traffic=(yield from recent_traffic(survey))) if survey.serving else survey


def _shortages() -> Play[tuple[tuple[str, ...], bool]]:
    resources = yield from run("df -h -t ext4; free -m")
    total, *_, available = map(int, find(r"^Mem:(.*)", resources).split())
    return tuple(re.findall(r"100% (\S+)", resources)), available < total * _SHORT_OF_MEMORY
