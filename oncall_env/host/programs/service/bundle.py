"""A service's build, and how it starts."""

import posixpath
import re
from dataclasses import dataclass

from oncall_env.common.units import KB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Bundle, Crash, option_value
from oncall_env.host.programs.service import config as service_config
from oncall_env.host.programs.service.build import Build
from oncall_env.host.programs.service.config import ServiceConfig
from oncall_env.host.programs.service.phrases import CANNOT_START
from oncall_env.host.programs.service.program import CACHE_ENTRIES_PER_SECOND, ServiceProgram
from oncall_env.host.runtimes import Error, Runtime
from oncall_env.host.runtimes.runtime import Supervisor

WARM_UP_SECONDS = 90
CACHE_ENTRY_SIZE = 32 * KB


@dataclass(frozen=True)
class ServiceBundle(Build, Bundle):
    """A build that a runtime can start."""

    def start(self, host: Host, process: Process, arguments: tuple[str, ...]) -> None:
        path, runtime = option_value(arguments, "--config"), self.runtime
        if path is None:
            raise Crash(f"usage: {self.name} --config FILE", status=2)
        config = service_config.load(host, process, posixpath.join(process.cwd, path), self)
        try:
            process = host.processes.open_log(process.pid, config.log_file)
        except OSError as error:
            raise runtime.uncaught(runtime.file_error(error)) from None
        supervisor = process.program if isinstance(process.program, Supervisor) else Supervisor()
        service = ServiceProgram(self, config, supervisor)
        service.log(host, process, "info", f"starting {self.name}", {"version": self.version, "config": path})
        if config.listen:
            process = runtime.listen(host, process, *config.listen)
            _take_pid_file(host, process, pid_file(self.name), runtime)
        failure = service.first_failure(host, 0)
        if failure and failure.unreachable:
            service.log(host, process, "fatal", f"{self.word(CANNOT_START)}: {failure.message}")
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
            unbounded_cache = CACHE_ENTRY_SIZE * CACHE_ENTRIES_PER_SECOND if config.cache_limit == 0 else 0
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


def _take_pid_file(host: Host, process: Process, path: str, runtime: Runtime) -> None:
    """Like many servers, it trusts any process that has the pid."""
    file = host.fs.find(path)
    earlier = re.fullmatch(rb"\s*([0-9]{1,7})\s*", file.data) if file else None
    if earlier and (pid := int(earlier[1])) != process.pid and pid in host.processes:
        raise runtime.crash(Error.ALREADY_RUNNING, pid=pid, path=path)
    try:
        host.fs.write(path, f"{process.pid}\n".encode())
    except OSError as error:
        raise runtime.uncaught(runtime.file_error(error)) from None
