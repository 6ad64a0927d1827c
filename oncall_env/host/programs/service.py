"""The site's own services: the application, the backend that it calls, and the worker."""

import errno
import json
import posixpath
import re
from dataclasses import dataclass, replace

from oncall_env.common.units import KB, MB, MINUTE
from oncall_env.host import memory
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.inodes import WRITE, Deferred
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.processes import Process
from oncall_env.host.program import Bundle, Crash, Program
from oncall_env.host.programs import node, service_config
from oncall_env.host.programs.dependencies import DependencyFailure, reach
from oncall_env.host.programs.service_config import HTTP, ServiceConfig
from oncall_env.host.programs.service_log import Fields, LogStyle, request_lines
from oncall_env.host.programs.traffic import REQUESTS_PER_SECOND, Traffic
from oncall_env.host.tree import os_error

HEALTH_PATHS = ("/health", "/healthz", "/api/health", "/ready", "/status")
WARM_UP_SECONDS = 90
PATIENCE_SECONDS = 45  # how long a server goes on without a dependency before it exits
CACHE_ENTRY_SIZE = 32 * KB
_CACHE_ENTRIES_PER_SECOND = 48
DEBUG_BYTES_PER_SECOND = 6 * MB
_MAX_HOPS = 6


@dataclass(frozen=True)
class ServiceBundle(Bundle):
    name: str
    version: str
    sections: tuple[str, ...]  # of its configuration
    style: LogStyle
    working_set: int
    resource: str = ""  # what it serves to users; only the application has one
    requires: tuple[Package, ...] = ()
    leak: int = 0  # bytes per second
    socket_leak: int = 0  # a second

    def start(self, host: Host, process: Process, arguments: tuple[str, ...]) -> None:
        path = node.option_value(arguments, "--config")
        if path is None:
            raise Crash(f"usage: {self.name} --config FILE", status=2)
        config = service_config.load(host, process, posixpath.join(process.cwd, path), self.sections)
        try:
            process = host.processes.open_log(process.pid, config.log_file)
        except OSError as error:
            raise node.uncaught(node.system_error(error)) from None
        service = ServiceProgram(self, config)
        service.log(host, process, "info", f"starting {self.name}", {"version": self.version, "config": path})
        if config.listen:
            process = node.listen(host, process, *config.listen)
            _take_pid_file(host, process, pid_file(self.name))
        failure = service.first_failure(host, 0)
        if failure and failure.unreachable:
            service.log(host, process, "fatal", f"cannot start: {failure.message}")
            raise Crash("")
        cpu = 2.5 + process.pid % 60 / 10
        process = host.processes.update(
            process.pid, program=service, cpu=cpu, socket_leak=self.socket_leak, **self._memory(config)
        )
        service.fill_pool(host, process)
        ready = "listening on {}:{}".format(*config.listen) if config.listen else "waiting for jobs"
        service.log(host, process, "info", ready, {"log_level": config.log_level})

    def _memory(self, config: ServiceConfig) -> dict[str, int]:
        cold = self.working_set // 2
        if self.leak or config.cache_limit == 0:
            unbounded_cache = CACHE_ENTRY_SIZE * _CACHE_ENTRIES_PER_SECOND if config.cache_limit == 0 else 0
            return {"base_rss": cold, "growth": self.leak + unbounded_cache}
        ceiling = self.working_set + CACHE_ENTRY_SIZE * (config.cache_limit or 0)
        return {
            "base_rss": cold,
            "growth": (self.working_set - cold) // WARM_UP_SECONDS + 1,
            "ceiling": ceiling,
        }


def pid_file(name: str) -> str:
    """The path where the service of this name writes its pid."""
    return f"/run/{name}.pid"


def _take_pid_file(host: Host, process: Process, path: str) -> None:
    """Like many servers, it trusts any process that has the pid."""
    file = host.fs.find(path)
    earlier = re.fullmatch(rb"\s*([0-9]{1,7})\s*", file.data) if file else None
    if earlier and (pid := int(earlier[1])) != process.pid and pid in host.processes:
        raise node.uncaught(f"Error: already running as pid {pid}, says {path}")
    try:
        host.fs.write(path, f"{process.pid}\n".encode())
    except OSError as error:
        raise node.uncaught(node.system_error(error)) from None


@dataclass(frozen=True)
class ServiceProgram(Program):
    """One of the site's own services as it runs, with the configuration that it read."""

    build: ServiceBundle
    config: ServiceConfig
    failing_since: int = 0

    @property
    def peers(self) -> tuple[int, ...]:
        return tuple(dependency.port for dependency in self.config.dependencies)

    def log(
        self, host: Host, process: Process, level: str, message: str, fields: Fields | None = None
    ) -> None:
        host.say(process, self.build.style.line(host.clock.now, level, message, fields))

    def first_failure(self, host: Host, hops: int) -> DependencyFailure | None:
        if hops > _MAX_HOPS:
            return DependencyFailure("request loop detected")
        for dependency in self.config.dependencies:
            if failure := reach(host, dependency, hops):
                return failure
        return None

    def fill_pool(self, host: Host, process: Process) -> None:
        if self.config.processes > 1:
            title, size = f"{process.command_line} --child", self.build.working_set
            for _ in range(self.config.processes - len(host.processes.of_unit(process.unit))):
                host.processes.spawn_child(process, title, base_rss=size, growth=0, cpu=0.3)

    def _own_failure(self, host: Host, process: Process) -> DependencyFailure | None:
        if self.config.listen and process.is_out_of_descriptors(host.clock.now):
            return DependencyFailure("connect EMFILE: too many open files")
        if not (path := self.config.sessions):
            return None
        try:
            volume = host.fs.volumes[
                host.fs.access(f"{path}/", host.accounts.users[process.user], WRITE).volume
            ]
            if host.fs.inodes_used[volume.name] >= volume.inode_limit:
                raise os_error(errno.ENOSPC, f"{path}/sess_{host.clock.now * 7919:x}")
        except OSError as error:
            return DependencyFailure(f"session store: {node.system_error(error)}")
        return None

    def _failure(self, host: Host, process: Process, hops: int = 0) -> DependencyFailure | None:
        return self.first_failure(host, hops) or self._own_failure(host, process)

    def _stall(self, host: Host, process: Process) -> str | None:
        """Why its event loop is stuck, if it is. Its logger writes synchronously, and retries for ever."""
        log = process.files[0]
        volume = host.fs.inodes[log.inode].volume
        if host.fs.volumes[volume].survives_reboot and not host.fs.available(
            volume, privileged=process.user == "root"
        ):
            return f"logger blocked: ENOSPC: no space left on device, write '{log.path}'"
        if self.build.resource and memory.usage(host).thrashing:
            return f"event loop stalled for {30_000 + host.clock.now * 613 % 20_000} ms: major page faults"
        return None

    def problem(self, host: Host, process: Process) -> str | None:
        failure = self._failure(host, process)
        return self._stall(host, process) or (failure.message if failure else None)

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != HTTP:
            return super().refusal(protocol, user, secret)
        return None if self.config.token in (None, secret) else "invalid bearer token"

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        if self._stall(host, process):
            raise TimeoutError
        response = self._respond(host, process, request)
        if request.is_logged and self.config.log_level in ("debug", "info"):
            traffic, debug = Traffic.of(host, request, response), self.config.log_level == "debug"
            size = traffic.log_size + debug * DEBUG_BYTES_PER_SECOND * request.seconds
            host.fs.log(
                process.files[0].inode, Deferred(request_lines, self.build.style, traffic, debug), size
            )
        return response

    def _respond(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        name, resource, path = self.build.name, self.build.resource, request.path.partition("?")[0]
        if self.refusal(HTTP, "", request.token):
            return HttpResponse(401, '{"error":"invalid bearer token"}\n')
        if (
            path != "/"
            and path not in HEALTH_PATHS
            and not (resource and path.startswith(f"/api/{resource}"))
        ):
            return HttpResponse(404, f'{{"error":"not found","path":{json.dumps(path)}}}\n')
        if failure := self._failure(host, process, request.hops):
            if request.is_logged:
                self.log(host, process, "error", f"request failed: {failure.message}")
            if path in HEALTH_PATHS:
                return HttpResponse(503, f'{{"status":"unavailable","service":"{name}"}}\n')
            return HttpResponse(500, '{"error":"internal server error"}\n')
        detail = f'"version":"{self.build.version}","uptime_s":{host.clock.now - process.started}'
        if path.startswith(f"/api/{resource}") and resource:
            detail = f'"{resource}":[{{"id":{1000 + host.clock.now % 89_989}}}]'
        return HttpResponse(
            200, f'{{"status":"ok","service":"{name}",{detail}}}\n', from_application=bool(resource)
        )

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        now, failure = host.clock.now, self._failure(host, process)
        self.fill_pool(host, process)
        if self.config.listen:
            self._wait_out(host, process, failure)
        if now // MINUTE == (now - seconds) // MINUTE:
            return
        if problem := self._stall(host, process) or (failure and failure.message):
            self.log(host, process, "warn", problem)
        else:
            self._report(host, process)

    def _wait_out(self, host: Host, process: Process, failure: DependencyFailure | None) -> None:
        now = host.clock.now
        if not (failure and failure.unreachable):
            if self.failing_since:
                host.processes.update(process.pid, program=replace(self, failing_since=0))
        elif not self.failing_since:
            host.processes.update(process.pid, program=replace(self, failing_since=now))
        elif now - self.failing_since >= PATIENCE_SECONDS:
            self.log(
                host, process, "fatal", f"giving up after {now - self.failing_since}s: {failure.message}"
            )
            raise Crash("")

    def _report(self, host: Host, process: Process) -> None:
        now, limit = host.clock.now, self.config.cache_limit
        uptime = now - process.started
        done = min(uptime, MINUTE) * REQUESTS_PER_SECOND + (now + process.pid) % 17
        fields: Fields = {"ok": done, "failed": 0, "rss_mb": process.rss(now) // MB, "uptime_s": uptime}
        if limit is not None:
            entries = uptime * _CACHE_ENTRIES_PER_SECOND
            fields["cache_entries"] = min(entries, limit or entries)
        if self.build.resource:
            fields["listeners"] = 12 + (uptime * REQUESTS_PER_SECOND if self.build.leak else 0)
        self.log(host, process, "info", "stats", fields)


def running_services(host: Host) -> list[ServiceProgram]:
    """The program of each of the site's own services that has a process."""
    return [process.program for process in host.processes if isinstance(process.program, ServiceProgram)]
