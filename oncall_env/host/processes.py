"""The process table."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from oncall_env.common.units import MB
from oncall_env.host.change_log import Verb
from oncall_env.host.kernel import DEFAULT_FD_LIMIT
from oncall_env.host.program import IDLE, Program
from oncall_env.host.signals import IGNORED_BY_DEFAULT, STOPPING, Signal
from oncall_env.host.tree import os_error

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

INIT = 1
KTHREADD = 2
PID_MAX = 4_194_304
FIRST_FREE_FD = 3
FIRST_LEAKED_FD = 64  # those below are for files, listeners and live connections


class OpenFile(NamedTuple):
    fd: int
    inode: int
    path: str  # as it was opened; the inode says whether it has been deleted since
    is_log: bool = True  # open for appending, not for reading


class Listener(NamedTuple):
    address: str
    port: int
    fd: int = 18


class Exit(NamedTuple):
    status: int = 0
    signal: int = 0
    by_oom_killer: bool = False


class Process(NamedTuple):
    """One row of the process table. It is immutable: change it with `Processes.update`."""

    argv: tuple[str, ...]  # empty for a kernel thread
    comm: str
    user: str = "root"
    unit: str = ""  # the service or session scope that holds it
    ppid: int = INIT
    exe: str = ""
    cwd: str = "/"
    env: Mapping[str, str] = MappingProxyType({})
    tty: str = ""
    program: Program = IDLE
    cpu: float = 0.0  # percent of one core
    threads: int = 1
    nice: int = 0
    base_rss: int = 4 * MB  # at the time `measured`
    growth: int = 0  # bytes per second
    ceiling: int = 0  # where growth ends; 0 for a leak
    heap_limit: int = 0  # past this it aborts by itself
    memory_max: int = 0  # past this its cgroup has it killed
    oom_score_adj: int = 0
    fd_limit: int = DEFAULT_FD_LIMIT
    socket_leak: int = 0  # sockets a second that it leaves in CLOSE_WAIT
    files: tuple[OpenFile, ...] = ()
    listens: tuple[Listener, ...] = ()
    detached: bool = False  # its messages go only to its log file, and not to the journal
    stopped: bool = False
    pending_signal: int = 0  # sent while it was stopped
    exit: Exit | None = None  # only as its parent is told of it
    pid: int = 0
    started: int = 0
    measured: int = 0

    @property
    def command_line(self) -> str:
        return " ".join(self.argv) or f"[{self.comm}]"

    @property
    def log(self) -> OpenFile | None:
        """The file that it writes its own messages to."""
        return self.files[0] if self.files and self.files[0].is_log else None

    def leaked_sockets(self, now: int) -> int:
        return max(0, min(self.socket_leak * (now - self.started), self.fd_limit - FIRST_LEAKED_FD))

    def is_out_of_descriptors(self, now: int) -> bool:
        """A server needs all those below the first leaked one, and one more."""
        return FIRST_LEAKED_FD + self.leaked_sockets(now) >= self.fd_limit

    def rss(self, now: int) -> int:
        if not self.growth or self.stopped:
            return self.base_rss
        grown = self.base_rss + self.growth * (now - self.measured)
        return min(grown, self.ceiling) if self.ceiling else grown


class Processes:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.table: dict[int, Process] = {}
        self.ports: dict[int, int] = {}  # a port -> the pid that bound it
        self.last_pid = 0

    def fork(self, host: Host) -> Processes:
        clone = Processes(host)
        clone.table, clone.ports, clone.last_pid = self.table.copy(), self.ports.copy(), self.last_pid
        return clone

    def __iter__(self) -> Iterator[Process]:
        return iter(list(self.table.values()))

    def __getitem__(self, pid: int) -> Process:
        return self.table[pid]

    def __contains__(self, pid: int) -> bool:
        return pid in self.table

    def of_unit(self, unit: str) -> list[Process]:
        return [process for process in self.table.values() if process.unit == unit]

    def skip_pids(self, count: int) -> None:
        """Short-lived processes, which we do not simulate, use up numbers too."""
        self.last_pid = (self.last_pid + count) % PID_MAX

    def spawn(self, process: Process) -> Process:
        self.skip_pids(1)
        while self.last_pid in self.table or not self.last_pid:
            self.skip_pids(1)
        now = self._host.clock.now
        process = process._replace(pid=self.last_pid, started=now, measured=now)
        self.table[process.pid] = process
        for file in process.files:
            self._host.fs.hold(file.inode)
        return process

    def spawn_child(self, parent: Process, title: str, **changes: Any) -> Process:
        """A forked helper that renames itself, as those of nginx and PostgreSQL do."""
        child = parent._replace(**{"argv": (title,), "ppid": parent.pid, "program": IDLE, **changes})
        return self.spawn(child)

    def update(self, pid: int, **changes: Any) -> Process:
        process = self.table[pid] = self.table[pid]._replace(**changes)
        return process

    def bind(self, pid: int, address: str, port: int) -> Process:
        process = self.table[pid]
        if not self._host.hardware.owns(address):
            raise os_error(errno.EADDRNOTAVAIL, address)
        if port in self.ports:
            raise os_error(errno.EADDRINUSE, address)
        if port < 1024 and process.user != "root":
            raise os_error(errno.EACCES, address)
        self.ports[port] = pid
        listener = Listener(address, port, 18 + len(process.listens))
        return self.update(pid, listens=(*process.listens, listener))

    def unbind(self, pid: int) -> None:
        self.ports = {port: holder for port, holder in self.ports.items() if holder != pid}
        self.update(pid, listens=())

    def open_log(self, pid: int, path: str) -> Process:
        """Open a file for appending, with the process's own permissions."""
        process = self.table[pid]
        user = self._host.accounts.users[process.user]
        real, node = self._host.fs.open_for_writing(path, user, 0o640)
        return self._keep_open(process, real, node.number, is_log=True)

    def open_data(self, pid: int, path: str) -> Process:
        real, node = self._host.fs.resolve(path)
        return self._keep_open(self.table[pid], real, node.number, is_log=False)

    def _keep_open(self, process: Process, path: str, inode: int, *, is_log: bool) -> Process:
        self._host.fs.hold(inode)
        file = OpenFile(FIRST_FREE_FD + len(process.files), inode, path, is_log)
        return self.update(process.pid, files=(*process.files, file))

    def close_files(self, pid: int) -> None:
        for file in self.table[pid].files:
            self._host.fs.release(file.inode)
        self.update(pid, files=())

    def signal(self, pid: int, signal: int) -> None:
        """Deliver a signal. Init and kernel threads ignore them all."""
        process = self.table[pid]
        if not signal:
            return
        is_reload = process.program.reloads and signal in process.program.reload_signals
        self._host.changes.record(Verb.RELOAD if is_reload else Verb.SIGNAL, process.unit, pid)
        if pid == INIT or not process.argv:
            return
        by_operator = self._host.changes.recording
        with self._host.changes.paused:
            self._deliver(process, signal, by_operator)

    def _deliver(self, process: Process, signal: int, by_operator: bool) -> None:
        now = self._host.clock.now
        if process.program.reloads and signal in process.program.reload_signals:
            self._host.note_reading(process.unit)
        if signal in STOPPING:
            self.update(process.pid, stopped=True, base_rss=process.rss(now), measured=now)
        elif signal == Signal.CONT:
            if process.stopped:
                resumed = self.update(process.pid, stopped=False, measured=now, pending_signal=0)
                if process.pending_signal:
                    self._deliver(resumed, process.pending_signal, by_operator)
        elif signal in IGNORED_BY_DEFAULT:
            pass
        elif process.stopped and signal != Signal.KILL:
            self.update(process.pid, pending_signal=signal)
        elif signal == Signal.KILL or not process.program.handle_signal(self._host, process, signal):
            self.exit(process.pid, Exit(signal=signal), by_operator=by_operator)

    def exit(self, pid: int, how: Exit, *, by_operator: bool = False) -> None:
        process = self.remove(pid)
        self._host.systemd.process_exited(process, how, by_operator=by_operator)
        if parent := self.table.get(process.ppid):
            parent.program.child_exited(self._host, parent, process._replace(exit=how))

    def remove(self, pid: int) -> Process:
        """Take a process away without telling anyone."""
        process = self.table.pop(pid)
        for file in process.files:
            self._host.fs.release(file.inode)
        if process.listens:
            self.ports = {port: holder for port, holder in self.ports.items() if holder != pid}
        for orphan in [child.pid for child in self.table.values() if child.ppid == pid]:
            self.update(orphan, ppid=INIT)
        return process
