"""A request in one of the site's own services, and how it can fail."""

from http import HTTPStatus
from typing import NamedTuple

from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.service.build import Build
from oncall_env.host.programs.service.config import ServiceConfig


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
    def concurrency(self) -> int:
        return self.request.concurrency or self.host.site.workload.usual_concurrency
