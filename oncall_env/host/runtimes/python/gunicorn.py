"""gunicorn 20.1, with sync workers and an application that is loaded before they are forked.

The master stands for the application: it holds the memory and the sockets, and the workers are only listed.
"""

from dataclasses import dataclass

from oncall_env.common.times import format_time
from oncall_env.common.units import MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Exit, Process
from oncall_env.host.program import Crash
from oncall_env.host.runtimes.runtime import Supervisor
from oncall_env.host.signals import Signal

VERSION = "20.1.0"
FACTORY = "create_app()"
_MOST_WORKERS = 64
_OPTIONS = {"-w": "workers", "--workers": "workers", "-t": "timeout", "--timeout": "timeout"}


def line(host: Host, pid: int, level: str, message: str) -> str:
    """Of its own log."""
    return f"[{format_time(host.clock.now, '%Y-%m-%d %H:%M:%S')} +0000] [{pid}] [{level}] {message}"


@dataclass(frozen=True)
class Gunicorn(Supervisor):
    workers: int = 1
    timeout: int = 30  # seconds, or 0 for none

    def boot(self, host: Host, master: Process) -> None:
        """Once the application is loaded."""
        address = "{0.address}:{0.port}".format(master.listens[0])
        listening = f"Listening at: http://{address} ({master.pid})"
        for message in (f"Starting gunicorn {VERSION}", listening, "Using worker: sync"):
            host.stderr(master, line(host, master.pid, "INFO", message))
        self._spawn_workers(host, master)

    def _spawn_workers(self, host: Host, master: Process) -> None:
        idle = {"argv": master.argv, "growth": 0, "ceiling": 0, "socket_leak": 0, "cpu": 0.4}
        for _ in range(self.workers - len(_workers_of(host, master))):
            worker = host.processes.spawn_child(master, "", base_rss=(24 + master.pid % 9) * MB, **idle)
            host.stderr(worker, line(host, worker.pid, "INFO", f"Booting worker with pid: {worker.pid}"))

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal not in (Signal.HUP, Signal.TERM, Signal.INT, Signal.QUIT, Signal.USR1):
            return False
        host.stderr(
            process, line(host, process.pid, "INFO", f"Handling signal: {Signal(signal).name.lower()}")
        )
        if signal == Signal.USR1:
            return True
        if signal == Signal.HUP:
            host.stderr(process, line(host, process.pid, "INFO", "Hang up: Master"))
        for worker in _workers_of(host, process):
            _retire(host, worker)
        if signal == Signal.HUP:  # the new ones have the application, and its config, as they were loaded
            self._spawn_workers(host, process)
        else:
            host.stderr(process, line(host, process.pid, "INFO", "Shutting down: Master"))
            host.processes.exit(process.pid, Exit(), by_operator=True)
        return True

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        if process.stopped or process.pid not in host.processes:
            return
        if child.exit and child.exit.signal not in (0, Signal.TERM):
            message = f"Worker with pid {child.pid} was terminated due to signal {child.exit.signal:d}"
            host.stderr(process, line(host, process.pid, "WARNING", message))
        self._spawn_workers(host, process)

    def allows(self, milliseconds: int) -> bool:
        return not 0 < self.timeout * 1000 < milliseconds

    def cut_off(self, host: Host, process: Process) -> None:
        for worker in _workers_of(host, process)[:1]:
            host.stderr(process, line(host, process.pid, "CRITICAL", f"WORKER TIMEOUT (pid:{worker.pid})"))
            _retire(host, worker)
        self._spawn_workers(host, process)


def _workers_of(host: Host, master: Process) -> list[Process]:
    return [each for each in host.processes.table.values() if each.ppid == master.pid]


def _retire(host: Host, worker: Process) -> None:
    host.stderr(worker, line(host, worker.pid, "INFO", f"Worker exiting (pid: {worker.pid})"))
    host.processes.remove(worker.pid)


def parse(arguments: tuple[str, ...]) -> tuple[Gunicorn, str]:
    """The server that its command line asks for, and the module of the application. Raises Crash."""
    words = [part for each in arguments for part in (each.split("=", 1) if each.startswith("--") else [each])]
    if "--preload" not in words:
        raise Crash("gunicorn: error: unsupported: running without --preload", status=2)
    remaining, settings, target = iter(words), {}, ""
    for word in remaining:
        if word in _OPTIONS:
            value = next(remaining, "")
            if not (value.isascii() and value.isdigit() and len(value) < 9):
                raise Crash(f"gunicorn: error: argument {word}: invalid int value: '{value}'", status=2)
            settings[_OPTIONS[word]] = int(value)
        elif not word.startswith("-"):
            target = word
        elif word != "--preload":
            raise Crash(f"gunicorn: error: unsupported option '{word}'", status=2)
    if not 0 < settings.get("workers", 1) <= _MOST_WORKERS:
        raise Crash(f"gunicorn: error: unsupported: other than 1 to {_MOST_WORKERS} workers", status=2)
    module, _, name = target.partition(":")
    if not module:
        raise Crash("\nError: No application module specified.")
    if name != FACTORY:
        raise Crash(f"Failed to find attribute '{name or 'application'}' in '{module}'.", status=4)
    return Gunicorn(**settings), module
