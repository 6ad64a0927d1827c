"""One of the site's own services as it runs."""

import errno
import json
from dataclasses import dataclass, replace

from oncall_env.common.units import MB, MINUTE
from oncall_env.host import memory
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.inodes import WRITE, Deferred
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs.service import demand, routes
from oncall_env.host.programs.service.call import Call, ConfiguredProgram, RequestFailed
from oncall_env.host.programs.service.config import HTTP
from oncall_env.host.programs.service.dependencies import DependencyFailure, reach
from oncall_env.host.programs.service.log import request_lines
from oncall_env.host.programs.service.phrases import FAILED, GIVING_UP
from oncall_env.host.programs.traffic import Traffic
from oncall_env.host.runtimes import Error
from oncall_env.host.runtimes.logs import Fields
from oncall_env.host.runtimes.runtime import Supervisor
from oncall_env.host.tree import os_error
from oncall_env.host.workload import REQUESTS_PER_SECOND

HEALTH_PATHS = ("/health", "/healthz", "/api/health", "/ready", "/status")
PATIENCE_SECONDS = 45  # how long a server goes on without a dependency before it exits
CACHE_ENTRIES_PER_SECOND = 48
DEBUG_BYTES_PER_SECOND = 6 * MB
_MAX_HOPS = 6


@dataclass(frozen=True)
class ServiceProgram(ConfiguredProgram):
    """One of the site's own services as it runs."""

    supervisor: Supervisor
    failing_since: int = 0

    @property
    def peers(self) -> tuple[int, ...]:
        return tuple(dependency.port for dependency in self.config.dependencies)

    @property
    def out_of_heap(self) -> str:
        return self.build.runtime.say(Error.OUT_OF_HEAP)

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        return self.supervisor.handle_signal(host, process, signal)

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        self.supervisor.child_exited(host, process, child)

    def first_failure(self, host: Host, hops: int) -> DependencyFailure | None:
        if hops > _MAX_HOPS:
            return DependencyFailure("request loop detected")
        for dependency in self.config.dependencies:
            if failure := reach(host, dependency, hops, self.build.runtime):
                return failure
        return None

    def fill_pool(self, host: Host, process: Process) -> None:
        if self.config.processes > 1:
            title, size = f"{process.command_line} --child", self.build.working_set
            for _ in range(self.config.processes - len(host.processes.of_unit(process.unit))):
                host.processes.spawn_child(process, title, base_rss=size, growth=0, cpu=0.3)

    def _own_failure(self, host: Host, process: Process) -> DependencyFailure | None:
        if self.config.listen and process.is_out_of_descriptors(host.clock.now):
            return DependencyFailure(self.build.runtime.say(Error.OUT_OF_DESCRIPTORS))
        if not (path := self.config.sessions):
            return None
        try:
            volume = host.fs.volumes[
                host.fs.access(f"{path}/", host.accounts.users[process.user], WRITE).volume
            ]
            if host.fs.inodes_used[volume.name] >= volume.inode_limit:
                raise os_error(errno.ENOSPC, f"{path}/sess_{host.clock.now * 7919:x}")
        except OSError as error:
            return DependencyFailure(f"session store: {self.build.runtime.file_error(error)}")
        return None

    def _failure(self, host: Host, process: Process, hops: int = 0) -> DependencyFailure | None:
        return self.first_failure(host, hops) or self._own_failure(host, process)

    def _stall(self, host: Host, process: Process) -> str | None:
        """Why it is stuck, if it is. Its logger writes synchronously, and retries for ever."""
        log, runtime = process.files[0], self.build.runtime
        volume = host.fs.inodes[log.inode].volume
        if host.fs.volumes[volume].survives_reboot and not host.fs.available(
            volume, privileged=process.user == "root"
        ):
            return f"logger blocked: {runtime.say(Error.LOG_BLOCKED, path=log.path)}"
        if self.build.resource and memory.usage(host).thrashing:
            return runtime.say(Error.THRASHING, milliseconds=30_000 + host.clock.now * 613 % 20_000)
        return None

    def problem(self, host: Host, process: Process) -> str | None:
        failure = self._failure(host, process)
        return self._stall(host, process) or (failure.message if failure else None)

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != HTTP:
            return super().refusal(protocol, user, secret)
        return None if self.config.token in (None, secret) else "invalid bearer token"

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        is_known = (process.pid, request.hops) in (request.found_sound or ())
        is_checked = is_known or request.is_sample or bool(request.replies)
        if not is_checked and self._stall(host, process):
            raise TimeoutError
        response = self._respond(host, process, request, is_checked)
        response = response._replace(origin_status=response.status)
        if request.is_logged and self.config.log_level in ("debug", "info"):
            traffic, debug = Traffic.of(host, request, response), self.config.log_level == "debug"
            size = traffic.log_size + debug * DEBUG_BYTES_PER_SECOND * request.seconds
            host.fs.log(
                process.files[0].inode, Deferred(request_lines, self.build.style, traffic, debug), size
            )
        return response

    def _respond(self, host: Host, process: Process, request: HttpRequest, is_checked: bool) -> HttpResponse:
        name, resource, path = self.build.name, self.build.resource, request.path.partition("?")[0]
        if self.refusal(HTTP, "", request.token):
            return HttpResponse(401, '{"error":"invalid bearer token"}\n')
        if (
            path != "/"
            and path not in HEALTH_PATHS
            and not (resource and path.startswith(f"/api/{resource}"))
        ):
            return HttpResponse(404, f'{{"error":"not found","path":{json.dumps(path)}}}\n')
        if not is_checked and (failure := self._failure(host, process, request.hops)):
            if request.logs_errors:
                self.log(host, process, "error", f"{self.build.word(FAILED)}: {failure.message}")
            if path in HEALTH_PATHS:
                return HttpResponse(503, f'{{"status":"unavailable","service":"{name}"}}\n')
            return HttpResponse(500, '{"error":"internal server error"}\n')
        if request.found_sound is not None:
            request.found_sound.add((process.pid, request.hops))
        if not (resource and path.startswith(f"/api/{resource}")):
            detail = f'"version":"{self.build.version}","uptime_s":{host.clock.now - process.started}'
            return HttpResponse(
                200, f'{{"status":"ok","service":"{name}",{detail}}}\n', from_application=bool(resource)
            )
        try:
            milliseconds = routes.handle(Call(host, process, self.build, self.config, request))
        except RequestFailed as failed:
            if request.logs_errors:
                self.log(host, process, "error", f"{self.build.word(FAILED)}: {failed}")
            return failed.response
        if not self.supervisor.allows(milliseconds):
            if request.logs_errors:
                self.supervisor.cut_off(host, process)
            return HttpResponse(502, "")
        body = (
            f'{{"status":"ok","service":"{name}","{resource}":[{{"id":{1000 + host.clock.now % 89_989}}}]}}\n'
        )
        return HttpResponse(200, body, milliseconds=milliseconds, from_application=True)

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
            reason = f"{self.build.word(GIVING_UP)} after {now - self.failing_since}s: {failure.message}"
            self.log(host, process, "fatal", reason)
            raise Crash("")

    def _report(self, host: Host, process: Process) -> None:
        now, limit = host.clock.now, self.config.cache_limit
        uptime = now - process.started
        done = min(uptime, MINUTE) * REQUESTS_PER_SECOND + (now + process.pid) % 17
        fields: Fields = {"requests": done, "rss_mb": process.rss(now) // MB, "uptime_s": uptime}
        fields |= demand.measurements(host, self)
        if limit is not None:
            entries = uptime * CACHE_ENTRIES_PER_SECOND
            fields["cache_entries"] = min(entries, limit or entries)
        if self.build.resource:
            fields["listeners"] = 12 + (uptime * REQUESTS_PER_SECOND if self.build.leak else 0)
        self.log(host, process, "info", "stats", fields)


def running_services(host: Host) -> list[ServiceProgram]:
    """The program of each of the site's own services that has a process."""
    return [process.program for process in host.processes if isinstance(process.program, ServiceProgram)]
