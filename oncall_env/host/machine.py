"""The host: its parts, the passing of time, and boots."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, Self

from oncall_env.common.units import DAY, MINUTE
from oncall_env.host import firewall, memory, network, users
from oncall_env.host.accounts import ROOT, Accounts
from oncall_env.host.change_log import ChangeLog
from oncall_env.host.clock import Clock
from oncall_env.host.cron import Cron, Runner
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.history import History
from oncall_env.host.http import HttpRequest
from oncall_env.host.inodes import Inode
from oncall_env.host.journal import KERNEL, Journal, JournalEntry, Priority
from oncall_env.host.outside import Outside
from oncall_env.host.processes import Exit, Process, Processes
from oncall_env.host.program import IDLE, Bundle, Crash
from oncall_env.host.site import Site
from oncall_env.host.stored import Stored
from oncall_env.host.systemd import Systemd
from oncall_env.host.timers import Timers

LONGEST_TICK = 5 * MINUTE
# A long wait is simulated in coarser ticks, so that its cost has a bound.
MOST_TICKS = 200
_EFFORT_TO_TICK = 300
_LINES_ON_SCREEN = 200
_MOST_USERS = 0.9  # with so many failing, it is an outage


class Hardware(NamedTuple):
    """A machine's cores, its memory in bytes, and its IP address."""

    cores: int
    memory: int
    address: str
    bastion: str  # where operators log in from

    def owns(self, address: str) -> bool:
        return address.startswith("127.") or address in (network.ANY_ADDRESS, self.address)


class Software(NamedTuple):
    """What a host is given to run. Each part may use the whole host, so the host imports none of them."""

    start_program: Callable[[Host, Process], None]  # for a process that was just spawned; may raise Crash
    run_program: Callable[[Host, Process, int | None], None]  # likewise, to its end or to a deadline
    look_up_proc: Callable[[Host, str], Inode | None]  # the file at a path under /proc
    tick_stores: Callable[[Host, int], None]  # what clients do in PostgreSQL and Redis in so many seconds


class Scripts(Protocol):
    """Runs what is none of the host's own programs. Each method raises Crash where that exits or fails."""

    def start(self, host: Host, process: Process) -> None:
        """In the background: the process stays while it sleeps."""

    def run(self, host: Host, process: Process, deadline: int | None) -> None:
        """To its end, or to the deadline."""

    def run_cron_jobs(self, host: Host) -> None:
        """Those in the queue, if a command line is waiting for time to pass."""


class Host:
    """A whole simulated machine, with its `fs`, `processes`, `systemd`, `cron` and `site`."""

    longest_wait = DAY  # that a command may wait before its line's budget is looked at

    def __init__(
        self,
        hostname: str,
        seed: int,
        hardware: Hardware,
        accounts: Accounts,
        site: Site,
        image: Filesystem,
        software: Software,
    ) -> None:
        self.hostname = hostname
        self.seed = seed
        self.hardware = hardware
        self.accounts = accounts
        self.site = site
        self.software = software
        self.clock = Clock(image.clock.now, image.clock.lag)
        self.changes = ChangeLog()
        self.fs = image.fork(self.clock, self.changes)
        self.fs.proc = partial(software.look_up_proc, self)
        self.journal = Journal()
        self.log_files = Journal()  # what daemons wrote only to their files, kept for `read_log`
        self.processes = Processes(self)
        self.systemd = Systemd(self)
        self.cron = Cron(self)
        self.timers = Timers(self)
        self.scripts: Scripts | None = None  # from when a shell is first opened on it
        self.outside = Outside()
        self.stored = Stored()
        self.history = History()
        self.firewall = firewall.OPEN
        self.bundles: dict[bytes, Bundle] = {}  # the JavaScript that node can run, by its text
        # By unit: how many changes the operator had made when it last read its settings, and the inodes then.
        self.files_as_read: dict[str, tuple[int, dict[int, Inode]]] = {}
        self.terminal: list[str] = []  # what processes on the operator's terminal have printed
        self.shell_pid = 0
        self.entropy = 0  # counts the random draws of commands
        self.outage_seconds = 0  # for how long, in all, users were not served
        self.failed_seconds = 0.0  # how much of the other time's traffic failed, in seconds' worth
        self.longest_tick = LONGEST_TICK  # a longer one only makes the logs coarser
        self._idled = 0  # seconds that no tick has covered yet
        self._caught_up = 0  # those of them that programs have had already
        self._changes_when_ticked = 0

    def fork(self) -> Self:
        """An independent copy, which is cheap to make."""
        clone = type(self)(
            self.hostname, self.seed, self.hardware, self.accounts, self.site, self.fs, self.software
        )
        clone.changes.entries = self.changes.entries.copy()
        clone.journal, clone.log_files = self.journal.fork(), self.log_files.fork()
        clone.processes = self.processes.fork(clone)
        clone.systemd = self.systemd.fork(clone)
        clone.cron, clone.timers, clone.scripts = self.cron.fork(clone), self.timers.fork(clone), self.scripts
        clone.outside, clone.firewall, clone.history = self.outside, self.firewall, self.history
        clone.bundles, clone.files_as_read = self.bundles.copy(), self.files_as_read.copy()
        clone.shell_pid, clone.entropy, clone.outage_seconds = (
            self.shell_pid,
            self.entropy,
            self.outage_seconds,
        )
        clone._idled, clone._changes_when_ticked = self._idled, self._changes_when_ticked
        clone.stored = self.stored
        clone._caught_up, clone.failed_seconds = self._caught_up, self.failed_seconds
        return clone

    @property
    def booted(self) -> int:
        """When it last booted, in seconds since the epoch."""
        return self.journal.boots[-1]

    @property
    def change_count(self) -> int:
        """How many changes the operator has made so far."""
        return len(self.changes.entries)

    def note_reading(self, reader: str) -> None:
        """Remember the files as a service finds them when it starts or is reloaded."""
        if self.changes.entries:
            self.files_as_read[reader] = len(self.changes.entries), self.fs.inodes.copy()

    # Output

    def stderr(self, process: Process, text: str, from_script: bool = False) -> None:
        """Send a process's output to the journal, unless it has left that, or to the operator's terminal."""
        if process.unit.endswith(".service"):
            unit = self.systemd.loaded.get(process.unit)
            name = unit.get("SyslogIdentifier", process.comm) if unit else process.comm
            (self.log_files if process.detached else self.journal).written += [
                JournalEntry(self.clock.now, process.unit, name, process.pid, line, from_script=from_script)
                for line in text.splitlines()
            ]
            if from_script:
                self.note_operators_log()
        elif process.ppid == self.shell_pid:
            self.terminal.append(text)
            del self.terminal[:-_LINES_ON_SCREEN]

    def note_operators_log(self) -> None:
        """rsyslog copies the operator's words to its file, where they must not pass for evidence."""
        if syslog := self.fs.find("/var/log/syslog"):
            self.fs.store(syslog._replace(edited=True))

    def say(self, process: Process, text: str) -> None:
        """Print a message, and add it to the process's log file if there is room."""
        self.stderr(process, text)
        if log := process.log:
            data = f"{text}\n".encode()
            self.fs.log(log.inode, data, len(data), privileged=process.user == "root")

    def printk(self, message: str, priority: Priority = Priority.INFO) -> None:
        """Add a line to the kernel's log."""
        self.journal.written.append(JournalEntry(self.clock.now, KERNEL, KERNEL, 0, message, priority))

    # Running

    def execute(self, process: Process) -> Exit | None:
        """Start the program of a process that was just spawned. Returns how it exited, if it has."""
        self.note_reading(process.unit)
        with self.changes.paused:
            return self._exit_on_crash(process, partial(self.software.start_program, self, process))

    def run_to_end(self, process: Process, deadline: int | None = None) -> Exit:
        """Likewise for a command that is waited for."""
        ended = self._exit_on_crash(process, partial(self.software.run_program, self, process, deadline))
        if process.pid in self.processes:
            self.processes.remove(process.pid)
        return ended or Exit()

    def _exit_on_crash(self, process: Process, work: Callable[[], None]) -> Exit | None:
        try:
            work()
        except Crash as crash:
            self.stderr(process, str(crash))
            if process.pid in self.processes:  # a script may have had itself killed
                self.processes.exit(process.pid, Exit(crash.status))
            return Exit(crash.status)
        return None

    def serves_users(self) -> bool:
        """Whether the plainest request from outside gets the application's answer. It is not logged."""
        return users.visit(self, HttpRequest()).is_served

    def serves_everyone(self) -> bool:
        """Whether users' requests of every kind do."""
        return not any(users.failures(self))

    # Time

    def advance(self, seconds: int) -> None:
        """Let time pass, with a tick at each moment when something is due."""
        end, shortest = self.clock.now + seconds, max(1, seconds // MOST_TICKS)
        while self.clock.now < end:
            self.tick(min(end - self.clock.now, max(shortest, self._seconds_to_next_event())))
            if self.cron.queue and self.scripts:
                self.scripts.run_cron_jobs(self)

    def _seconds_to_next_event(self) -> int:
        wakes = [each.program.wakes_at for each in self.processes.table.values() if not each.stopped]
        waits = [
            self.longest_tick,
            min(self.cron.next_due(), self.timers.next_due(), self.stored.wakes_at, *wakes) - self.clock.now,
        ]
        if restart := self.systemd.next_restart():
            waits.append(restart - self.clock.now)
        if breach := memory.seconds_to_next_limit(self):
            waits.append(breach)
        return min(waits)

    def idle(self, seconds: int, runner: Runner) -> None:
        """Like `run_for`, but while nothing changes or falls due, programs catch up only once a minute."""
        self.cron.spent.clear()
        unchanged = self._changes_when_ticked == len(self.changes.entries) and not self.cron.queue
        if (
            unchanged
            and self.clock.now % MINUTE + seconds < MINUTE
            and seconds < self._seconds_to_next_event()
        ):
            self.clock.now += seconds
            self._idled += seconds
        else:
            self.run_for(seconds, runner)

    def catch_up(self) -> None:
        """Have programs log the idle time, for somebody who is about to look. It costs no outage."""
        seconds = self._idled - self._caught_up
        if seconds and self._changes_when_ticked == len(self.changes.entries):
            self._caught_up = self._idled
            with self.changes.paused, self.fs.acting_as(ROOT):
                users.serve(self, seconds)
                self._tick_programs(seconds)

    def run_for(self, seconds: int, runner: Runner) -> None:
        """Like `advance`, but queued scripts run on time."""
        end = self.clock.now + seconds
        while self.clock.now < end:
            self.cron.run_queue(runner)
            self.advance(max(1, min(end, self.cron.next_due()) - self.clock.now))
        self.cron.run_queue(runner)

    def tick(self, seconds: int) -> None:
        """Let time pass in one step: nothing changes until its end."""
        self.clock.now += seconds
        # Idle time from before a change is dropped, or it would be logged as if it came after.
        unlogged = seconds
        if self._changes_when_ticked == len(self.changes.entries):
            seconds += self._idled
            unlogged = seconds - self._caught_up
        self._idled, self._caught_up, self._changes_when_ticked = 0, 0, len(self.changes.entries)
        self.fs.effort += _EFFORT_TO_TICK
        self.processes.skip_pids(seconds // 11)
        with self.changes.paused:
            if (failed := users.serve(self, unlogged)) >= _MOST_USERS:
                self.outage_seconds += seconds
            else:
                self.failed_seconds += failed * seconds
            self._tick_programs(unlogged)
            memory.enforce_limits(self)
            self.systemd.run_due_restarts()
            self.timers.run_due()
            self.cron.queue_due_jobs()

    def _tick_programs(self, seconds: int) -> None:
        for pid in [p.pid for p in self.processes.table.values() if p.program is not IDLE]:
            process = self.processes.table.get(pid)
            if process and not process.stopped:
                self._exit_on_crash(process, partial(process.program.tick, self, process, seconds))
        self.software.tick_stores(self, seconds)
