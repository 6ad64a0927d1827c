"""Striking a backend in place of the application, and finding it by the errors of those that call it."""

import re
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Scene
from oncall_env.faults.host.common.staging import let_dependants_give_up, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.machine import Host
from oncall_env.host.provision.releases import restart
from oncall_env.host.runtimes import Error, error_pattern
from oncall_env.host.site import BACKENDS, Role

_MOST_OFTEN = 0.6
_STORES = ("postgres", "redis")


def draw_server(scene: Scene) -> Role:
    """The application, or a backend as often as the host has innocent twins.

    Where another fault has struck already, a backend might not get as far as showing this one.
    """
    host, is_elsewhere = scene.host, scene.draw.random() < min(_MOST_OFTEN, scene.difficulty.twins)
    if not (is_elsewhere and host.serves_everyone()):
        return Role.APP
    return scene.draw.choice([role for role in BACKENDS if role in host.site.services])


def restart_with_callers_waiting(host: Host, role: Role) -> None:
    """Restart a server, and if that is a backend, let time pass until its callers have noticed."""
    restart(host, role)
    if role is not Role.APP:
        let_dependants_give_up(host)


def units_above(host: Host, role: Role) -> frozenset[str]:
    """Of a server, and of those between it and the proxy."""
    callers = (each for each in (Role.APP, Role.BACKEND) if role in host.site.needs[each])
    return units_of(host, role, *callers, Role.APP)


class Trail(NamedTuple):
    """Services from the application down, of which each one's log blames the next."""

    names: tuple[str, ...]
    logs: tuple[str, ...]  # of each one's latest run

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def log(self) -> str:
        return self.logs[-1]

    @property
    def restart(self) -> str:
        """The command that restarts the last, and starts any of the others that has given up."""
        callers = " ".join(self.names[-2::-1])
        return f"systemctl restart {self.name}" + f" && systemctl start {callers}" * bool(callers)


def blamed_backend(log: str) -> str | None:
    """The one that a service last found down or unavailable."""
    names = re.findall(rf"([\w-]+): (?:HTTP 503(?! \()|{error_pattern(Error.REFUSED)})", log)
    return names[-1] if names and names[-1] not in _STORES else None


def follow_blame(survey: Survey) -> Play[Trail]:
    """Read the log of each backend that the last one read complains of."""
    names, logs = [survey.app], [survey.latest_run]
    while (name := blamed_backend(logs[-1])) and name not in names:
        log = yield from run(f"journalctl -u {name} -n 15 -o cat")
        names.append(name)
        logs.append(log.rpartition(f"Starting {name}.service")[2])
    return Trail(tuple(names), tuple(logs))
