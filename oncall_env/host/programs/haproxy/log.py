"""HAProxy's messages, and its log of requests, which rsyslog writes for it."""

from oncall_env.common.times import format_time
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.inodes import Deferred
from oncall_env.host.journal import JournalEntry
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.daemons import syslog_file
from oncall_env.host.programs.haproxy.routing import NO_SERVER
from oncall_env.host.programs.haproxy.syntax import ConfigError
from oncall_env.host.programs.traffic import Traffic, Visit

VERSION, EXECUTABLE = "2.6.12-1+deb12u3", "/usr/sbin/haproxy"
_HEADERS = 110  # bytes


def message(level: str, pid: int, text: str) -> str:
    return f"{f'[{level}]':<10} ({pid}) : {text}"


def complaint(pid: int, *lines: tuple[str, str]) -> str:
    """Its first warning or alert comes after two notices."""
    notices = [("NOTICE", f"haproxy version is {VERSION}"), ("NOTICE", f"path to executable is {EXECUTABLE}")]
    return "\n".join(message(level, pid, text) for level, text in (*notices, *lines))


def refusal(pid: int, error: ConfigError) -> str:
    return complaint(pid, *(("ALERT", f"config : {text}") for text in error.args))


def accept_date(time: int, milliseconds: int) -> str:
    return f"[{format_time(time, '%d/%b/%Y:%H:%M:%S')}.{milliseconds:03}]"


def _request_line(visit: Visit, frontend: str, concurrency: int) -> str:
    """In the format of `option httplog`."""
    response, chance = visit.response, int(visit.request_id, 16)
    backend, server, state = response.handling or (frontend, NO_SERVER, "CC")
    total = visit.milliseconds if state == "--" else response.milliseconds + chance % 3
    timers = {"--": f"0/0/{total - 1}", "sH": "0/0/-1", "SH": "0/0/-1", "sQ": f"{total}/-1/-1"}
    waits = timers.get(state, "-1/-1/-1" if server == NO_SERVER else "0/-1/-1")
    passed, retries = concurrency * (server != NO_SERVER or state == "sQ"), 3 * (state in ("SC", "sC"))
    counts = (
        f"{concurrency}/{concurrency}/{passed}/{passed * (state != 'sQ')}/{retries * (server != NO_SERVER)}"
    )
    return (
        f"{visit.client}:{32_768 + chance % 28_000} {accept_date(visit.time - total // 1000, chance % 1000)} "
        f"{frontend} {backend}/{server} 0/{waits}/{total} {response.status} {visit.size + _HEADERS} - - "
        f'{state}-- {counts} 0/{int(state == "sQ")} "{visit.method} {visit.path} HTTP/1.1"'
    )


def _entries(
    traffic: Traffic, entry: JournalEntry, frontend: str, usual: int, peak: int
) -> list[JournalEntry]:
    return [
        entry._replace(
            time=visit.time, message=_request_line(visit, frontend, peak if visit.at_peak else usual)
        )
        for visit in traffic.visits()
    ]


def _as_text(hostname: str, entries: Deferred[list[JournalEntry]]) -> str:
    return "".join(f"{entry.line(hostname, '%Y-%m-%dT%H:%M:%S+00:00')}\n" for entry in entries.get())


def log_request(
    host: Host, master: Process, worker: int, frontend: str, request: HttpRequest, response: HttpResponse
) -> None:
    traffic, workload = Traffic.of(host, request, response), host.site.workload
    template = JournalEntry(0, master.unit, master.comm, worker, "")
    entries = Deferred(
        _entries, traffic, template, frontend, workload.usual_concurrency, workload.peak_concurrency
    )
    if log := syslog_file(host, master.comm):
        text = Deferred(_as_text, host.hostname, entries)
        # A single request is written at once, so that the grader sees what the operator put in it.
        host.fs.log(
            log.inode, text if request.seconds else text.get().encode(), traffic.log_size, privileged=True
        )
    if request.seconds:
        host.log_files.history[master.unit] = entries  # for `read_log`
