"""A request in one of the site's own services, and how it can fail."""

from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qs

from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Program
from oncall_env.host.programs.service.build import Build
from oncall_env.host.programs.service.config import Dependency, ServiceConfig
from oncall_env.host.runtimes.logs import Fields


@dataclass(frozen=True)
class ConfiguredProgram(Program):
    """One of the site's own services as others see it: its build, and the configuration that it read."""

    build: Build
    config: ServiceConfig

    def log(
        self, host: Host, process: Process, level: str, message: str, fields: Fields | None = None
    ) -> None:
        host.say(process, self.build.style.line(host.clock.now, level, message, fields))


def clients_of(host: Host, section: str) -> list[ServiceConfig]:
    """The configuration of each running service that has such a dependency."""
    programs = [process.program for process in host.processes.table.values()]
    return [p.config for p in programs if isinstance(p, ConfiguredProgram) and section in p.config.by_section]


@lru_cache(maxsize=64)
def _tenant_in(path: str) -> str:
    return parse_qs(path.partition("?")[2]).get("tenant", [""])[0]


class RequestFailed(Exception):
    """The message is what the application logs. The client learns only the status."""

    def __init__(self, message: str, status: int = 500, milliseconds: int = 0) -> None:
        super().__init__(message)
        body = f'{{"error":"{HTTPStatus(status).phrase.lower()}"}}\n'
        self.response = HttpResponse(status, body, milliseconds=milliseconds)


class Call(NamedTuple):
    """A request, in the process that handles it."""

    host: Host
    process: Process
    build: Build
    config: ServiceConfig
    request: HttpRequest

    @property
    def route(self) -> str:
        """What follows the resource in the path, such as `/export`."""
        return self.request.path.partition("?")[0].removeprefix(f"/api/{self.build.resource}")

    @property
    def tenant(self) -> str:
        """That the query names, if any."""
        return _tenant_in(self.request.path)

    @property
    def concurrency(self) -> int:
        return self.request.concurrency or self.host.site.workload.usual_concurrency

    @property
    def is_at_peak(self) -> bool:
        return bool(self.request.concurrency)

    def server_of(self, dependency: Dependency | None) -> Process | None:
        """What listens on its port."""
        pid = self.host.processes.ports.get(dependency.port) if dependency else None
        return self.host.processes[pid] if pid else None
