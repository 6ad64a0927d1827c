"""One-off scripts that people leave running. The same kind of script can be vital or a nuisance."""

from dataclasses import dataclass

from oncall_env.common.times import format_time
from oncall_env.common.units import HOUR
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.inodes import Deferred
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.processes import Process
from oncall_env.host.program import Bundle, Crash, Program, option_value
from oncall_env.host.runtimes import NODE

_SECONDS_PER_LINE = 10
_MOST_LINES = 20
_RUNNING_TIME = 9 * HOUR


@dataclass(frozen=True)
class Job(Bundle, Program):
    name: str
    log: str
    message: str  # what it keeps logging; it may hold {count} and {percent}
    memory: int
    cpu: float
    log_rate: int = 12  # bytes per second

    def start(self, host: Host, process: Process, arguments: tuple[str, ...]) -> None:
        try:
            host.processes.open_log(process.pid, self.log)
        except OSError as error:
            raise NODE.uncaught(NODE.file_error(error)) from None
        if port := option_value(arguments, "--port"):
            if not (port.isascii() and port.isdigit()):
                raise Crash(f"{self.name}: --port takes a number", status=2)
            NODE.listen(host, process, LOOPBACK, int(port))
        host.processes.update(
            process.pid,
            program=self,
            cpu=self.cpu,
            heap_limit=0,  # it works in Buffers, which lie outside the heap
            base_rss=self.memory,
        )

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        text = Deferred(self._lines, process.started, host.clock.now, seconds)
        host.fs.log(process.files[0].inode, text, self.log_rate * seconds, privileged=process.user == "root")

    def _lines(self, started: int, end: int, seconds: int) -> str:
        lines = []
        for time in range(end, max(end - seconds, started - 1), -_SECONDS_PER_LINE)[:_MOST_LINES]:
            elapsed = time - started
            percent = f"{min(99.9, 100 * elapsed / _RUNNING_TIME):.1f}"
            message = self.message.format(count=elapsed * (40 + self.log_rate // 100), percent=percent)
            lines.append(f"{format_time(time, '%Y-%m-%d %H:%M:%S')} [{self.name}] {message}\n")
        return "".join(reversed(lines))

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        return HttpResponse(
            501, f"{self.name}: no handler for {request.method} {request.path}\n", "text/plain"
        )


@dataclass(frozen=True)
class RespawnLoop(Program):
    """A shell script of the form `while true; do COMMAND; sleep N; done`."""

    command: Process

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if not any(other.ppid == process.pid for other in host.processes.table.values()):
            self.launch(host, process)

    def launch(self, host: Host, process: Process) -> None:
        host.execute(host.processes.spawn(self.command._replace(ppid=process.pid)))
