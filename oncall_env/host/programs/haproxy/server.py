"""HAProxy's processes: a master, which starts a new worker at each reload."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from oncall_env.common.units import MB
from oncall_env.host.certificates import Certificate
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.machine import Host
from oncall_env.host.processes import Exit, Process
from oncall_env.host.program import Crash
from oncall_env.host.programs.haproxy.config import Backend, Config, Server, load
from oncall_env.host.programs.haproxy.log import EXECUTABLE, complaint, log_request, message, refusal
from oncall_env.host.programs.haproxy.routing import Check, answer, check
from oncall_env.host.programs.haproxy.syntax import ConfigError
from oncall_env.host.programs.listening import covering
from oncall_env.host.programs.proxy import ProxyProgram
from oncall_env.host.signals import Signal

NO_LISTENER = "Configuration file has no error but will not start (no listener) => exit(2)."


@dataclass(frozen=True)
class Haproxy(ProxyProgram):
    """HAProxy's master process. It stands for its worker too."""

    config: Config
    worker: int
    down: frozenset[str] = frozenset()  # the servers whose last check failed, as `BACKEND/SERVER`
    reload_signals = (Signal.USR2, Signal.HUP)

    @property
    def private_keys(self) -> tuple[str, ...]:
        return tuple(bind.key_file for each in self.config.frontends for bind in each.binds if bind.key_file)

    def certificate(self, port: int) -> Certificate | None:
        listener = self.config.listener(port)
        return listener[1].certificate if listener else None

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        listener = self.config.listener(request.port)
        if not listener or (listener[1].certificate and request.tls is Tls.OFF):
            raise ConnectionResetError
        frontend = listener[0]
        response = answer(host, self.config, frontend, request)
        if request.is_logged and frontend.logs_requests:
            name = frontend.name + "~" * (request.tls is not Tls.OFF)
            log_request(host, process, self.worker, name, request, response)
        return response

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        down = self.down
        for backend in self.config.backends.values():
            for server in (each for each in backend.servers if "check" in each.options):
                result, name = check(host, backend, server, "-"), f"{backend.name}/{server.name}"
                if result.passed == (name in down):
                    down ^= {name}
                    self._report(host, process, backend, server, result, down)
        if down != self.down:
            host.processes.update(process.pid, program=replace(self, down=down))

    def _report(
        self,
        host: Host,
        process: Process,
        backend: Backend,
        server: Server,
        result: Check,
        down: frozenset[str],
    ) -> None:
        backups = [
            "backup" in each.options for each in backend.servers if f"{backend.name}/{each.name}" not in down
        ]
        left = f"{backups.count(False)} active and {backups.count(True)} backup servers"
        state, rest = (
            ("UP", f"{left} online. 0 sessions requeued, 0 total in queue.")
            if result.passed
            else ("DOWN", f"{left} left. 0 sessions active, 0 requeued, 0 remaining in queue.")
        )
        took = 2001 if result.status.endswith("TOUT") else 0
        text = f"Server {backend.name}/{server.name} is {state}, reason: {result.reason}"
        worker = process._replace(pid=self.worker)
        host.stderr(worker, message("WARNING", self.worker, f"{text}, check duration: {took}ms. {rest}"))
        if not backups:
            host.stderr(
                worker, message("ALERT", self.worker, f"backend '{backend.name}' has no server available!")
            )

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal not in self.reload_signals:
            _say(host, process, "WARNING", "Exiting Master process...")
            _end_worker(host, self.worker)
            return False
        _say(host, process, "NOTICE", "Reloading HAProxy")
        try:
            _take_up(host, process, _loaded(host, process))
        except Crash as crash:
            host.stderr(process, str(crash))
            _say(host, process, "WARNING", "Loading failure!")
        else:
            _end_worker(host, self.worker)
            _say(host, process, "WARNING", f"Former worker ({self.worker}) exited with code 0 (Exit)")
        return True

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        status = 128 + child.exit.signal if child.exit else 0
        _say(host, process, "ALERT", f"Current worker ({child.pid}) exited with code {status}")
        _say(host, process, "ALERT", "exit-on-failure: killing every processes with SIGTERM")
        host.processes.exit(process.pid, Exit(status))


def _say(host: Host, process: Process, level: str, text: str) -> None:
    host.stderr(process, message(level, process.pid, text))


def _end_worker(host: Host, pid: int) -> None:
    if pid in host.processes:
        host.processes.remove(pid)


def _loaded(host: Host, process: Process) -> Config:
    """From the files that its command line names. Raises Crash."""
    paths = [posixpath.join(process.cwd, value) for option, value in pairwise(process.argv) if option == "-f"]
    try:
        config = load(host, paths)
    except ConfigError as error:
        raise Crash(refusal(process.pid, error)) from None
    if not any(frontend.binds for frontend in config.frontends):
        raise Crash(NO_LISTENER, 2)
    return config


def _obstacle(host: Host, process: Process, address: str, port: int) -> str:
    if host.processes.ports.get(port, process.pid) != process.pid:
        return "Address already in use"
    if not host.hardware.owns(address):
        return "Cannot assign requested address"
    return "Permission denied" if port < 1024 and process.user != "root" else ""


def _addresses(host: Host, process: Process, config: Config) -> dict[int, str]:
    """By port. Raises Crash for one that cannot be had."""
    wanted: dict[int, list[str]] = {}
    for frontend in config.frontends:
        for address, port, *_ in frontend.binds:
            if reason := _obstacle(host, process, address, port):
                failure = f"cannot bind socket ({reason}) for [{address}:{port}]"
                end = f"[{EXECUTABLE}.main()] Some protocols failed to start their listeners! Exiting."
                alerts = f"Binding for frontend {frontend.name}: {failure}", end
                raise Crash(complaint(process.pid, *(("ALERT", alert) for alert in alerts)))
            wanted.setdefault(port, []).append(address)
    return {port: covering(addresses) for port, addresses in wanted.items()}


def _take_up(host: Host, process: Process, config: Config) -> None:
    """Raises Crash, and then nothing has changed."""
    addresses, processes = _addresses(host, process, config), host.processes
    processes.unbind(process.pid)
    for port, address in addresses.items():
        processes.bind(process.pid, address, port)
    master = processes[process.pid]
    worker = processes.spawn_child(
        master, master.command_line, user=config.user, base_rss=12 * MB, cpu=0.7, threads=host.hardware.cores
    )
    processes.update(process.pid, program=Haproxy(config, worker.pid), base_rss=13 * MB)
    with suppress(OSError):
        if config.admin_socket.startswith("/run/") and not host.fs.find(config.admin_socket):
            host.fs.mkdir(posixpath.dirname(config.admin_socket), parents=True)
            host.fs.open_for_writing(config.admin_socket, mode=0o660)
    for warning in config.warnings:
        _say(host, process, "WARNING", f"config : {warning}")
    _say(host, process, "NOTICE", f"New worker ({worker.pid}) forked")
    _say(host, process, "NOTICE", "Loading success.")


def start(host: Host, process: Process) -> None:
    _take_up(host, process, _loaded(host, process))
    if (pid_file := dict(pairwise(process.argv)).get("-p", "")).startswith("/run/"):
        with suppress(OSError):
            host.fs.write(pid_file, f"{process.pid}\n".encode())


def control(host: Host, process: Process) -> bool:
    """The test in its unit."""
    return "-c" in process.argv and bool(_loaded(host, process))
