"""The system's own daemons."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from oncall_env.common.units import MB
from oncall_env.host import memory
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.inodes import Deferred
from oncall_env.host.journal import KERNEL, JournalEntry, in_order
from oncall_env.host.machine import Host
from oncall_env.host.network import ANY_ADDRESS, SSH_PORT
from oncall_env.host.processes import OpenFile, Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.signals import Signal

EXPORTER_PORT = 9100
_AUTH = "ssh.service"
# Each file takes one unit's messages; auth.log also takes PAM's, and syslog everyone's.
_SYSLOG_FILES = {"/var/log/syslog": None, "/var/log/auth.log": _AUTH, "/var/log/kern.log": KERNEL}
_SYSLOG_LINE_SIZE = 150
_SYSLOG_RULES = "/etc/rsyslog.d"
_OWN_FILE = re.compile(
    r'^:programname, startswith, "(\w+)" \{\s*(/var/log/[\w./-]+)\s+stop\s*\}', re.MULTILINE
)

_OwnFiles = tuple[
    tuple[str, str], ...
]  # how a program's name starts, and the file that takes all its messages


def _file_for(identifier: str, own_files: _OwnFiles) -> str:
    return next((path for prefix, path in own_files if identifier.startswith(prefix)), "")


def _belongs(entry: JournalEntry, path: str, own_files: _OwnFiles) -> bool:
    if own := _file_for(entry.identifier, own_files):
        return own == path
    unit = _SYSLOG_FILES.get(path, "")
    return unit in (None, entry.unit) or (unit == _AUTH and entry.is_from_pam)


def _syslog_text(
    hostname: str,
    path: str,
    own_files: _OwnFiles,
    entries: list[JournalEntry],
    past: list[Deferred[list[JournalEntry]]],
) -> str:
    merged = in_order([*(entry for history in past for entry in history.get()), *entries])
    lines = (
        entry.line(hostname, "%Y-%m-%dT%H:%M:%S+00:00")
        for entry in merged
        if _belongs(entry, path, own_files)
    )
    return "".join(f"{line}\n" for line in lines)


@dataclass(frozen=True)
class Syslog(Program):
    """Copies the journal to text files."""

    copied: int
    own_files: _OwnFiles = ()
    reloads = True

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        entries = host.journal.written[self.copied :]
        if not entries:
            return
        past = [] if self.copied else list(host.journal.history.values())
        for file in process.files:
            if past or any(_belongs(entry, file.path, self.own_files) for entry in entries):
                text = Deferred(_syslog_text, host.hostname, file.path, self.own_files, entries, past)
                size = _SYSLOG_LINE_SIZE * (len(entries) + 200 * len(past))
                host.fs.log(file.inode, text, size, privileged=True)
        host.processes.update(process.pid, program=replace(self, copied=len(host.journal.written)))

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal == Signal.HUP:
            _open_syslog_files(host, process, self.own_files)
        return signal == Signal.HUP


def syslog_file(host: Host, identifier: str) -> OpenFile | None:
    """Where rsyslog now puts a program's messages, for one that logs too much to go through the journal."""
    process = host.systemd.main_process("rsyslog.service")
    if not process or process.stopped or not isinstance(process.program, Syslog):
        return None
    path = _file_for(identifier, process.program.own_files) or "/var/log/syslog"
    return next((file for file in process.files if file.path == path), None)


def _own_files(host: Host) -> _OwnFiles:
    folder = host.fs.find(_SYSLOG_RULES)
    names = sorted(name for name in (folder.entries if folder else ()) if name.endswith(".conf"))
    files = filter(None, (host.fs.find(f"{_SYSLOG_RULES}/{name}") for name in names))
    return tuple(
        rule for file in files for rule in _OWN_FILE.findall(file.settings.decode(errors="replace"))
    )[:8]


def _open_syslog_files(host: Host, process: Process, own_files: _OwnFiles) -> None:
    host.processes.close_files(process.pid)
    for path in [*_SYSLOG_FILES, *(path for _, path in own_files)]:
        try:
            host.processes.open_log(process.pid, path)
        except OSError as error:
            host.stderr(process, f"file '{path}': open error: {error.strerror}")


def _start_syslog(host: Host, process: Process) -> None:
    first_start = not any(entry.identifier == "rsyslogd" for entry in host.journal.written)
    program = Syslog(0 if first_start else len(host.journal.written), _own_files(host))
    host.processes.update(process.pid, program=program, threads=4)
    _open_syslog_files(host, process, program.own_files)
    host.stderr(process, f'[origin software="rsyslogd" swVersion="8.2302.0" x-pid="{process.pid}"] start')


class Sshd(Program):
    reloads = True

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        return signal == Signal.HUP


def _start_sshd(host: Host, process: Process) -> None:
    _listen(host, process, SSH_PORT)
    title = "sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups"
    host.processes.update(
        process.pid, argv=(title,), program=Sshd(), base_rss=9 * MB, oom_score_adj=memory.NEVER_KILL
    )
    host.stderr(process, f"Server listening on {ANY_ADDRESS} port {SSH_PORT}.")


class Exporter(Program):
    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        if request.path != "/metrics":
            return HttpResponse(200, '<h1>Node Exporter</h1><a href="/metrics">Metrics</a>\n', "text/html")
        usage = memory.usage(host)
        lines = [
            f"node_boot_time_seconds {host.booted}",
            f"node_memory_MemAvailable_bytes {usage.available}",
            f"node_memory_MemTotal_bytes {usage.total}",
        ]
        for volume in host.fs.mounts():
            if volume.survives_reboot:
                labels = f'{{device="{volume.source}",mountpoint="{volume.mountpoint}"}}'
                lines.append(f"node_filesystem_avail_bytes{labels} {host.fs.available(volume.name)}")
                lines.append(f"node_filesystem_size_bytes{labels} {volume.size}")
        return HttpResponse(200, "".join(f"{line}\n" for line in sorted(lines)), "text/plain; version=0.0.4")


def _start_exporter(host: Host, process: Process) -> None:
    _listen(host, process, EXPORTER_PORT)
    host.processes.update(process.pid, program=Exporter(), base_rss=21 * MB, cpu=0.2, threads=5)


def _listen(host: Host, process: Process, port: int) -> None:
    try:
        host.processes.bind(process.pid, ANY_ADDRESS, port)
    except OSError as error:
        raise Crash(f"Bind to port {port} on {ANY_ADDRESS} failed: {error.strerror}.") from None


def _start_cron(host: Host, process: Process) -> None:
    host.stderr(process, "(CRON) INFO (pidfile fd = 3)")


def _just_run(host: Host, process: Process) -> None:
    pass


STARTERS: dict[str, Callable[[Host, Process], None]] = {
    "cron": _start_cron,
    "prometheus-node-exporter": _start_exporter,
    "rsyslogd": _start_syslog,
    "sshd": _start_sshd,
    "systemd-journald": _just_run,
}
