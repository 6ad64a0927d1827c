"""The service manager: starting, stopping and restarting units."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from oncall_env.host.change_log import Verb
from oncall_env.host.journal import JournalEntry, Priority
from oncall_env.host.processes import INIT, Exit, Process
from oncall_env.host.signals import SIGNAL_NAMES, Signal
from oncall_env.host.unit_files import WANTED_AT_BOOT, UnitFile, read_unit, sources_of
from oncall_env.host.unit_process import EXIT_NAMES, SpawnError, exec_context, fd_limit

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

SYSTEMD = "systemd"  # as a reader of unit files
MAX_UNITS = 32  # that have been started; a host comes with about a dozen
_CLEAN_SIGNALS = (Signal.HUP, Signal.INT, Signal.TERM, Signal.PIPE)
_RESTARTS_AFTER = {
    "always": {"success", "exit-code", "signal", "oom-kill"},
    "on-success": {"success"},
    "on-failure": {"exit-code", "signal", "oom-kill"},
    "on-abnormal": {"signal", "oom-kill"},
    "on-abort": {"signal"},
}


class UnitPhase(StrEnum):
    """A unit's ActiveState, with the values that `systemctl is-active` prints."""

    INACTIVE = "inactive"
    ACTIVE = "active"
    RESTARTING = "activating"  # waiting out RestartSec
    FAILED = "failed"


class UnitState(NamedTuple):
    """What systemd remembers of a unit's present or last run."""

    phase: UnitPhase = UnitPhase.INACTIVE
    result: str = "success"
    since: int = 0
    pid: int = 0  # of the main process, or of the last one
    exit: Exit | None = None
    restart_at: int = 0
    restarts: int = 0  # systemd's counter, which a manual start resets
    crashes: int = 0  # ever
    recent_starts: tuple[int, ...] = ()
    stopped_by_operator: bool = False


class UnitError(Exception):
    """A job was refused or failed. The message is systemctl's."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def describe_exit(how: Exit) -> str:
    """As `systemctl status` words it: `code=exited, status=1/FAILURE`."""
    if how.signal:
        return f"code=killed, status={how.signal}/{SIGNAL_NAMES.get(how.signal, 'RTMIN')}"
    return f"code=exited, status={how.status}/{EXIT_NAMES.get(how.status, 'n/a')}"


def _result_of(how: Exit) -> str:
    if how.by_oom_killer:
        return "oom-kill"
    if how.signal:
        return "success" if how.signal in _CLEAN_SIGNALS else "signal"
    return "exit-code" if how.status else "success"


_NEVER_STARTED = UnitState()


class Systemd:
    """Units are named in full: `nginx.service`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.loaded: dict[str, UnitFile] = {}
        self.states: dict[str, UnitState] = {}

    def fork(self, host: Host) -> Systemd:
        clone = Systemd(host)
        clone.loaded, clone.states = self.loaded.copy(), self.states.copy()
        return clone

    def state(self, name: str) -> UnitState:
        return self.states.get(name, _NEVER_STARTED)

    def main_process(self, name: str) -> Process | None:
        state = self.state(name)
        return self._host.processes.table.get(state.pid) if state.phase is UnitPhase.ACTIVE else None

    def unit(self, name: str) -> UnitFile | None:
        """The unit as it was loaded. An edit takes effect at the next daemon-reload."""
        if name not in self.loaded and (unit := read_unit(self._host.fs, name)):
            self.loaded[name] = unit
            for complaint in unit.complaints:
                self._log(name, complaint, Priority.WARNING)
        return self.loaded.get(name)

    def changed_on_disk(self, name: str) -> bool:
        return name in self.loaded and self.loaded[name].sources != sources_of(self._host.fs, name)

    def daemon_reload(self) -> None:
        self._host.note_reading(SYSTEMD)
        for name in [name for name, unit in self.loaded.items() if unit != read_unit(self._host.fs, name)]:
            self.load_again(name)

    def load_again(self, name: str, **properties: str) -> None:
        """`properties` win over its files until the next reload. A cgroup's limit needs no restart."""
        self.loaded.pop(name, None)
        if unit := self.unit(name):
            settings = {**unit.settings, **{key: (value,) for key, value in properties.items()}}
            unit = self.loaded[name] = unit._replace(settings=settings)
            for process in self._host.processes.of_unit(name):
                self._host.processes.update(
                    process.pid, memory_max=unit.memory_max(self._host.hardware.memory)
                )

    def in_start_order(self, names: Iterable[str]) -> list[str]:
        """As one transaction orders them, by After= and Before=."""
        units = {name: self.unit(name) for name in names}
        follows = {
            name: set(unit.words("After") if unit else ()) & units.keys() for name, unit in units.items()
        }
        for name, unit in units.items():
            for later in set(unit.words("Before") if unit else ()) & units.keys():
                follows[later].add(name)
        ordered: list[str] = []
        while follows:
            # Like systemd, break a cycle rather than give up.
            ready = [name for name, earlier in follows.items() if earlier.isdisjoint(follows)] or [*follows][
                :1
            ]
            ordered += ready
            follows = {name: earlier for name, earlier in follows.items() if name not in ready}
        return ordered

    # Jobs

    def start(self, name: str, _starting: frozenset[str] = frozenset()) -> None:
        unit = self._startable(name, "start")
        if self.state(name).phase is UnitPhase.ACTIVE or name in _starting:
            return
        if name not in self.states and len(self.states) >= MAX_UNITS:
            raise UnitError(f"Failed to start {name}: Too many units: at most {MAX_UNITS} can be started.")
        self._host.changes.record(Verb.START, name)
        with self._host.changes.paused:
            self._start_dependencies(unit, _starting | {name})
            if not self._launch(unit, restarts=0):
                raise UnitError(
                    f"Job for {name} failed because the control process exited with error code.\n"
                    f'See "systemctl status {name}" and "journalctl -xeu {name}" for details.'
                )

    def stop(self, name: str) -> list[str]:
        """Stop a unit and those that require it, and return the latter."""
        state = self.state(name)
        if state.phase not in (UnitPhase.ACTIVE, UnitPhase.RESTARTING):
            if not self.unit(name):
                raise UnitError(f"Failed to stop {name}: Unit {name} not loaded.", 5)
            return []
        self._host.changes.record(Verb.STOP, name, state.pid)
        self._set(
            name,
            phase=UnitPhase.INACTIVE,
            result="success",
            exit=Exit(),
            since=self._host.clock.now,
            stopped_by_operator=self._host.changes.recording,
        )
        stopped = []
        for other, unit in list(self.loaded.items()):
            if name in unit.words("Requires") and self.state(other).phase is UnitPhase.ACTIVE:
                stopped += [other, *self.stop(other)]
        title = self.loaded[name].title if name in self.loaded else name
        self._log(name, f"Stopping {title}...")
        self._empty_cgroup(name)
        self._log(name, f"{name}: Deactivated successfully.")
        self._log(name, f"Stopped {title}.")
        return stopped

    def restart(self, name: str) -> None:
        self._startable(name, "restart")
        for stopped in [name, *self.stop(name)]:
            self.start(stopped)

    def reload(self, name: str) -> None:
        unit = self._startable(name, "reload")
        if not unit.get("ExecReload"):
            raise UnitError(f"Failed to reload {name}: Job type reload is not applicable for unit {name}.", 3)
        process = self.main_process(name)
        if process is None:
            raise UnitError(f"{name} is not active, cannot reload.")
        self._host.changes.record(Verb.RELOAD, name)
        self._log(name, f"Reloading {unit.title}...")
        with self._host.changes.paused:
            self._host.processes.signal(process.pid, Signal.HUP)
        self._log(name, f"Reloaded {unit.title}.")

    def reset_failed(self, name: str) -> None:
        self._set(name, recent_starts=(), restarts=0)
        if self.state(name).phase is UnitPhase.FAILED:
            self._set(name, phase=UnitPhase.INACTIVE, result="success")

    def boot(self) -> None:
        self.loaded = {}
        self.states = {name: UnitState(crashes=state.crashes) for name, state in self.states.items()}
        wanted = self._host.fs.find(WANTED_AT_BOOT)
        for name in self.in_start_order(sorted(wanted.entries) if wanted else ()):
            self.try_start(name)

    def try_start(self, name: str, _starting: frozenset[str] = frozenset()) -> bool:
        try:
            self.start(name, _starting)
        except UnitError:
            return False
        return True

    # What happens by itself

    def next_restart(self) -> int | None:
        return min(
            (s.restart_at for s in self.states.values() if s.phase is UnitPhase.RESTARTING), default=None
        )

    def run_due_restarts(self) -> None:
        for name, state in list(self.states.items()):
            if state.phase is UnitPhase.RESTARTING and state.restart_at <= self._host.clock.now:
                self._log(name, f"{name}: Scheduled restart job, restart counter is at {state.restarts + 1}.")
                try:
                    self._launch(self._startable(name, "restart"), state.restarts + 1)
                except UnitError:
                    self._fail(name, "resources")

    def process_exited(self, process: Process, how: Exit, *, by_operator: bool) -> None:
        state = self.state(process.unit)
        if state.phase is UnitPhase.ACTIVE and state.pid == process.pid:
            self._empty_cgroup(process.unit)
            self._set(process.unit, stopped_by_operator=by_operator)
            self._ended(process.unit, how)

    # Steps of the above

    def _startable(self, name: str, verb: str) -> UnitFile:
        unit = self.unit(name)
        if unit is None:
            raise UnitError(f"Failed to {verb} {name}: Unit {name} not found.", 5)
        if unit.masked:
            raise UnitError(f"Failed to {verb} {name}: Unit {name} is masked.")
        if len(unit.settings.get("ExecStart", ())) != 1 or not unit.words("ExecStart"):
            self._log(name, f"{name}: Service needs exactly one ExecStart= setting. Refusing.", Priority.ERR)
            raise UnitError(
                f"Failed to {verb} {name}: Unit {name} has a bad unit file setting.\n"
                f"See system logs and 'systemctl status {name}' for details."
            )
        return unit

    def _start_dependencies(self, unit: UnitFile, starting: frozenset[str]) -> None:
        required = unit.words("Requires")
        for other in required + unit.words("Wants"):
            if other.endswith(".service") and not self.try_start(other, starting) and other in required:
                self._log(unit.name, f"Dependency failed for {unit.title}.", Priority.WARNING)
                raise UnitError(f"A dependency job for {unit.name} failed. See 'journalctl -xe' for details.")

    def _launch(self, unit: UnitFile, restarts: int) -> bool:
        """False where systemd sees the start fail; it does not wait to hear from a Type=simple service."""
        host, name, now = self._host, unit.name, self._host.clock.now
        window = unit.seconds("StartLimitIntervalSec", 10)
        recent = tuple(time for time in self.state(name).recent_starts if now - time < window)
        if 0 < unit.number("StartLimitBurst", 5) <= len(recent):
            self._log(name, f"{name}: Start request repeated too quickly.", Priority.WARNING)
            self._fail(name, "start-limit-hit")
            return False
        waits = unit.get("Type", "simple") != "simple"
        self._log(name, f"Starting {unit.title}..." if waits else f"Started {unit.title}.")
        host.processes.skip_pids(1 + (host.seed + host.processes.last_pid) % 9)
        pid = host.processes.last_pid
        crashes = self.state(name).crashes
        try:
            process = host.processes.spawn(self._process_for(unit))
            pid = process.pid
        except SpawnError as error:
            self.states[name] = UnitState(pid=pid, crashes=crashes, recent_starts=(*recent, now))
            self._log(name, str(error), Priority.ERR)
            self._ended(name, Exit(error.status))
        else:
            self.states[name] = UnitState(
                UnitPhase.ACTIVE, "success", now, pid, None, 0, restarts, crashes, (*recent, now)
            )
            host.execute(process)
        succeeded = self.state(name).result == "success"
        if waits and succeeded:
            self._log(name, f"Started {unit.title}.")
        elif waits:
            self._log(name, f"Failed to start {unit.title}.", Priority.ERR)
        return succeeded or not waits

    def _process_for(self, unit: UnitFile) -> Process:
        argv, comm, user, exe, cwd, env = exec_context(self._host.fs, self._host.accounts, unit)
        return Process(
            argv,
            comm,
            user,
            unit.name,
            exe=exe,
            cwd=cwd,
            env=env,
            memory_max=unit.memory_max(self._host.hardware.memory),
            fd_limit=fd_limit(unit.get("LimitNOFILE")),
            oom_score_adj=unit.number("OOMScoreAdjust", 0),
        )

    def _ended(self, name: str, how: Exit) -> None:
        result, now = _result_of(how), self._host.clock.now
        self._set(name, phase=UnitPhase.INACTIVE, result=result, exit=how, since=now)
        if how.by_oom_killer:
            self._log(
                name, f"{name}: A process of this unit has been killed by the OOM killer.", Priority.NOTICE
            )
        if result == "success":
            self._log(name, f"{name}: Deactivated successfully.")
        else:
            self._log(name, f"{name}: Main process exited, {describe_exit(how)}", Priority.WARNING)
            self._fail(name, result)
        unit = self.loaded.get(name)
        if unit and result in _RESTARTS_AFTER.get(unit.get("Restart"), ()):
            self._set(
                name, phase=UnitPhase.RESTARTING, restart_at=now + max(1, unit.seconds("RestartSec", 1))
            )

    def _fail(self, name: str, result: str) -> None:
        crashes = self.state(name).crashes + 1
        self._set(name, phase=UnitPhase.FAILED, result=result, since=self._host.clock.now, crashes=crashes)
        self._log(name, f"{name}: Failed with result '{result}'.", Priority.WARNING)

    def _empty_cgroup(self, name: str) -> None:
        for process in self._host.processes.of_unit(name):
            self._host.processes.remove(process.pid)

    def _set(self, name: str, **changes: Any) -> None:
        self.states[name] = self.state(name)._replace(**changes)

    def _log(self, name: str, message: str, priority: Priority = Priority.INFO) -> None:
        self._host.journal.written.append(
            JournalEntry(self._host.clock.now, name, "systemd", INIT, message, priority)
        )
