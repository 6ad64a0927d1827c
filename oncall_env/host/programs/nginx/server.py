"""nginx's processes: starting, reloading, and answering requests."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from itertools import pairwise

from oncall_env.common.times import format_time
from oncall_env.common.units import MB
from oncall_env.host import network
from oncall_env.host.certificates import Certificate
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.inodes import Deferred
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs.nginx.config import Config, load
from oncall_env.host.programs.nginx.locations import Location, locate
from oncall_env.host.programs.nginx.syntax import MAIN_FILE, ConfigError
from oncall_env.host.programs.pid_files import pid_in, send_signal
from oncall_env.host.programs.proxy import ProxyProgram, concurrency_of
from oncall_env.host.programs.traffic import Traffic
from oncall_env.host.signals import Signal

VERSION = "nginx/1.22.1"
PID_FILE = "/run/nginx.pid"
_MAX_HOPS = 4
_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {
    413: "Request Entity Too Large",
    503: "Service Temporarily Unavailable",
    504: "Gateway Time-out",
}
_UPSTREAM_FAILURES: dict[type[OSError], tuple[int, str]] = {
    ConnectionRefusedError: (502, "connect() failed (111: Connection refused) while connecting to upstream"),
    ConnectionResetError: (
        502,
        "upstream prematurely closed connection while reading response header from upstream",
    ),
    network.Unreachable: (504, "upstream timed out (110: Connection timed out) while connecting to upstream"),
    TimeoutError: (
        504,
        "upstream timed out (110: Connection timed out) while reading response header from upstream",
    ),
}


def log_line(now: int, level: str, pid: int, message: str) -> str:
    """A line of nginx's error log, without its newline."""
    return f"{format_time(now, '%Y/%m/%d %H:%M:%S')} [{level}] {pid}#{pid}: {message}"


def access_lines(traffic: Traffic, is_timed: bool) -> str:
    return "".join(
        f"{visit.client} - - [{format_time(visit.time, '%d/%b/%Y:%H:%M:%S')} +0000] "
        f'"{visit.method} {visit.path} HTTP/1.1" {visit.response.status} {visit.size} '
        f'"-" "{visit.user_agent}"{f" {visit.milliseconds / 1000:.3f}" * is_timed}\n'
        for visit in traffic.visits()
    )


def _error_page(status: int, milliseconds: int = 0) -> HttpResponse:
    title = f"{status} {_PHRASES.get(status, '')}"
    body = (
        f"<html>\r\n<head><title>{title}</title></head>\r\n<body>\r\n<center><h1>{title}</h1></center>\r\n"
        f"<hr><center>{VERSION}</center>\r\n</body>\r\n</html>\r\n"
    )
    return HttpResponse(status, body, "text/html", VERSION, milliseconds)


@dataclass(frozen=True)
class Nginx(ProxyProgram):
    """nginx's master process. It serves by the configuration that it last loaded."""

    config: Config

    @property
    def private_keys(self) -> tuple[str, ...]:
        return self.config.keys

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        location = locate(self.config.servers.get(request.port, ()), request.path.partition("?")[0])
        if request.tls is Tls.OFF and request.port in self.config.certificates:
            response = _error_page(400)
        elif location and 0 < location.limits.body_size < request.size:
            complaint = f"client intended to send too large body: {request.size} bytes"
            _log_failure(host, process, request, complaint)
            response = _error_page(413)
        elif location and location.canned:
            response = HttpResponse(*location.canned, "text/plain", VERSION)
        elif location and 0 < location.limits.connections < concurrency_of(host, request):
            _log_failure(host, process, request, f'limiting connections by zone "{location.limits.zone}"')
            response = _error_page(location.limits.refusal)
        elif location and not location.admits(request.client):
            response = _error_page(403)
        elif location is None or location.upstreams is None:
            response = _error_page(404)
        elif request.hops >= _MAX_HOPS:
            response = _error_page(500)
        elif concurrency_of(host, request) > self.config.capacity:
            complaint = f"{self.config.worker_connections} worker_connections are not enough"
            _log_failure(host, process, request, f"{complaint} while connecting to upstream", level="alert")
            response = _error_page(500)
        else:
            response = _pass_on(host, process, location, request)
        if request.is_logged and len(process.files) > 1:
            self._log_access(host, process, request, response)
        return response

    def certificate(self, port: int) -> Certificate | None:
        return self.config.certificates.get(port)

    def _log_access(self, host: Host, process: Process, request: HttpRequest, response: HttpResponse) -> None:
        log, traffic = process.files[1], Traffic.of(host, request, response)
        text = Deferred(access_lines, traffic, self.config.logs_durations)
        # A single request is written at once, so that the grader sees what the operator put in it.
        if not host.fs.log(log.inode, text if request.seconds else text.get().encode(), traffic.log_size):
            message = f'write() to "{log.path}" failed (28: No space left on device) while logging request'
            host.say(process, log_line(host.clock.now, "alert", process.pid + 1, message))

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal in (Signal.TERM, Signal.INT, Signal.QUIT):
            _end_workers(host, process)
            with suppress(OSError):
                host.fs.remove(PID_FILE)
        if signal not in (Signal.HUP, Signal.USR1):
            return False
        try:
            config = load(host, self.config.files[0]) if signal == Signal.HUP else self.config
            _check_ports(host, process, config)
            _take_up(host, process, config)
        except ConfigError as error:
            host.say(host.processes[process.pid], log_line(host.clock.now, "emerg", process.pid, str(error)))
        return True

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        host.say(
            process, log_line(host.clock.now, "alert", process.pid, f"worker process {child.pid} exited")
        )
        _start_worker(host, process)


def _pass_on(host: Host, process: Process, location: Location, request: HttpRequest) -> HttpResponse:
    """To each upstream in turn, until one answers."""
    limits, concurrency = location.limits, concurrency_of(host, request)
    free = [each for each in location.upstreams or () if not 0 < each.max_conns < concurrency]
    if location.upstreams and not free:
        _log_failure(host, process, request, "no live upstreams while connecting to upstream")
    status, waited, origin_status = 502, 0, 0
    failure: type[OSError]
    for address, port, _ in free:
        try:
            response = network.fetch(
                host, address, port, request._replace(hops=request.hops + 1, tls=Tls.OFF)
            )
            if response.milliseconds < limits.read_milliseconds:
                return response._replace(server=VERSION)
            failure, origin_status = TimeoutError, response.origin_status
        except (ConnectionRefusedError, ConnectionResetError, TimeoutError) as error:
            failure = type(error)
        status, complaint = _UPSTREAM_FAILURES[failure]
        if status == 504:
            waited += limits.read_milliseconds if failure is TimeoutError else limits.connect_milliseconds
        _log_failure(host, process, request, complaint, f"http://{address}:{port}")
    return _error_page(status, waited)._replace(origin_status=origin_status)


def _log_failure(
    host: Host,
    process: Process,
    request: HttpRequest,
    complaint: str,
    upstream: str = "",
    level: str = "error",
) -> None:
    if not request.logs_errors:
        return
    now = host.clock.now
    client = network.LOOPBACK if request.user_agent else f"203.0.113.{now % 251}"
    message = (
        f"*{(now - process.started) * 3} {complaint}, client: {client}, server: {host.site.domain}, "
        f'request: "{request.method} {request.path} HTTP/1.1"'
    ) + f', upstream: "{upstream}{request.path}"' * bool(upstream)
    host.say(process, log_line(now, level, process.pid + 1, message))


def _check_ports(host: Host, process: Process, config: Config) -> None:
    """A reload binds new addresses while it holds the old, so a port cannot move to or from all addresses."""
    held = {each.port: each.address for each in process.listens}
    for port, address in config.addresses.items():
        is_moved = held.get(port, address) != address and network.ANY_ADDRESS in (address, held[port])
        if is_moved or host.processes.ports.get(port, process.pid) != process.pid:
            failure = f"bind() to {address}:{port} failed (98: Address already in use)"
            host.say(process, log_line(host.clock.now, "emerg", process.pid, failure))
            raise ConfigError("still could not bind()")


def _take_up(host: Host, process: Process, config: Config) -> None:
    """Switch to a configuration, with fresh log files, sockets and workers."""
    processes, pid = host.processes, process.pid
    try:
        for path in (config.error_log, config.access_log):
            host.fs.open_for_writing(path, mode=0o640)
        processes.close_files(pid)
        processes.unbind(pid)
        for path in (config.error_log, config.access_log):
            processes.open_log(pid, path)
        for port, address in config.addresses.items():
            processes.bind(pid, address, port)
    except OSError as error:
        raise ConfigError(f'open() "{error.filename}" failed ({error.errno}: {error.strerror})') from None
    master = processes.update(pid, program=Nginx(config))
    _end_workers(host, master)
    for _ in range(config.workers):
        _start_worker(host, master)


def _end_workers(host: Host, master: Process) -> None:
    for worker in host.processes.of_unit(master.unit):
        if worker.ppid == master.pid:
            host.processes.remove(worker.pid)


def _start_worker(host: Host, master: Process) -> None:
    host.processes.spawn_child(master, "nginx: worker process", user="www-data", base_rss=7 * MB, cpu=0.4)


def start(host: Host, process: Process) -> None:
    host.processes.update(process.pid, argv=(f"nginx: master process {' '.join(process.argv)}",))
    options = dict(pairwise(process.argv))
    try:
        config = load(host, options.get("-c", MAIN_FILE), options.get("-g", ""))
        _check_ports(host, process, config)
        _take_up(host, process, config)
        host.fs.write(PID_FILE, f"{process.pid}\n".encode())
    except (ConfigError, OSError) as error:
        raise Crash(log_line(host.clock.now, "emerg", process.pid, str(error))) from None


def control(host: Host, process: Process) -> bool:
    """The test and the reload in its unit."""
    is_test = "-t" in process.argv
    if "-g" not in process.argv or not (is_test or process.argv[-2:] == ("-s", "reload")):
        return False
    try:
        load(host)
    except ConfigError as error:
        failed = f"\nnginx: configuration file {MAIN_FILE} test failed" * is_test
        raise Crash(log_line(host.clock.now, "emerg", process.pid, str(error)) + failed) from None
    if not is_test and not send_signal(host, pid := pid_in(host, PID_FILE), Signal.HUP):
        invalid = f'invalid PID number "{pid[:20]}" in "{PID_FILE}"'
        raise Crash(log_line(host.clock.now, "error", process.pid, invalid))
    return True
