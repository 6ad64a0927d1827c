"""The service manager: it loads units, and turns a request into jobs for a unit and those bound to it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from oncall_env.host.change_log import Verb
from oncall_env.host.crontabs import NEVER
from oncall_env.host.journal import JournalEntry, Priority
from oncall_env.host.processes import INIT, Exit, Process
from oncall_env.host.unit_files import (
    BOOT_TARGET,
    STARTABLE,
    TIMERS_TARGET,
    TRANSIENT_UNITS,
    VENDOR_UNITS,
    Listing,
    UnitFile,
    linked_to,
    list_folders,
    read_unit,
    sources_of,
)
from oncall_env.host.unit_generator import generate
from oncall_env.host.unit_lifecycle import Lifecycle
from oncall_env.host.unit_state import UnitError, UnitPhase, UnitState

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

SYSTEMD = "systemd"  # as a reader of unit files
MAX_UNITS = (
    64  # that have been started; a small host comes with about twenty, and a large deep one with fifty
)
MAX_TIMERS = 14  # that run; a host comes with four
_NEEDS = ("Requires", "BindsTo")
_NEVER_STARTED = UnitState()


class Systemd:
    """Units are named in full: `nginx.service`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.loaded: dict[str, UnitFile] = {}
        self.states: dict[str, UnitState] = {}
        self._busy: set[str] = set()  # their commands are running, and may ask for further jobs
        self._for_operator = False  # the job in hand is one that the operator asked for

    def fork(self, host: Host) -> Systemd:
        clone = Systemd(host)
        clone.loaded, clone.states = self.loaded.copy(), self.states.copy()
        return clone

    def state(self, name: str) -> UnitState:
        return self.states.get(name, _NEVER_STARTED)

    def update(self, name: str, **changes: Any) -> None:
        self.states[name] = self.state(name)._replace(**changes)

    def log(self, name: str, message: str, priority: Priority = Priority.INFO) -> None:
        entry = JournalEntry(self._host.clock.now, name, "systemd", INIT, message, priority)
        self._host.journal.written.append(entry)

    def main_process(self, name: str) -> Process | None:
        state = self.state(name)
        return self._host.processes.table.get(state.pid) if state.phase is UnitPhase.ACTIVE else None

    def is_operators(self, name: str) -> bool:
        """Whether what a unit's script does is the operator's doing: all but a stock unit's own runs."""
        unit = self.loaded.get(name)
        paths_and_nodes = unit.sources if unit else ()
        is_stock = [path.startswith(VENDOR_UNITS) and not node.edited for path, node in paths_and_nodes]
        return self._for_operator or is_stock != [True]

    # Loading

    def unit(self, name: str, listing: Listing | None = None) -> UnitFile | None:
        """The unit as it was loaded. An edit takes effect at the next daemon-reload."""
        if name not in self.loaded and (unit := read_unit(self._host.fs, name, listing)):
            self.loaded[name] = unit
            for complaint in unit.complaints:
                self.log(name, complaint, Priority.WARNING)
        return self.loaded.get(name)

    def changed_on_disk(self, name: str) -> bool:
        return name in self.loaded and self.loaded[name].sources != sources_of(self._host.fs, name)

    def daemon_reload(self) -> None:
        """It also forgets how often each unit was started, and so lifts a start limit."""
        generate(self._host.fs)
        self._host.note_reading(SYSTEMD)
        fs, listing = self._host.fs, list_folders(self._host.fs)
        for name in [name for name, unit in self.loaded.items() if unit != read_unit(fs, name, listing)]:
            self.load_again(name)
        for name in self.states:
            self.update(name, recent_starts=())

    def load_again(self, name: str, **properties: str) -> None:
        """`properties` win over its files until the next reload. A cgroup's limit needs no restart."""
        self.loaded.pop(name, None)
        self._host.timers.note_change()
        if unit := self.unit(name):
            settings = {**unit.settings, **{key: (value,) for key, value in properties.items()}}
            unit = self.loaded[name] = unit._replace(settings=settings)
            for process in self._host.processes.of_unit(name):
                self._host.processes.update(
                    process.pid, memory_max=unit.memory_max(self._host.hardware.memory)
                )

    # Relations

    def wants(self, name: str, listing: Listing | None = None) -> list[str]:
        """By Wants=, or by a link in a `.wants` directory."""
        unit = self.unit(name, listing)
        return [*(unit.words("Wants") if unit else ()), *linked_to(self._host.fs, name, listing)]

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
            ready = [name for name, earlier in follows.items() if earlier.isdisjoint(follows)]
            ready = ready or [*follows][:1]  # like systemd, break a cycle rather than give up
            ordered += ready
            follows = {name: earlier for name, earlier in follows.items() if name not in ready}
        return ordered

    def _needs(self, name: str) -> list[str]:
        unit = self.unit(name)
        return [other for key in _NEEDS for other in unit.words(key)] if unit else []

    def _pulled_in(self, names: list[str]) -> list[str]:
        """Those units and all that they want or need, the latter first."""
        found = dict.fromkeys(names)
        waiting, listing = list(found), list_folders(self._host.fs)
        while waiting and len(found) <= 2 * MAX_UNITS:
            name = waiting.pop()
            others = [
                each for each in self.wants(name, listing) + self._needs(name) if each.endswith(STARTABLE)
            ]
            waiting += [each for each in others if each not in found]
            found |= dict.fromkeys(others)
        return [*reversed([*found][len(names) :]), *names]

    def _bound_to(self, name: str, *keys: str) -> list[str]:
        """That unit, and the running ones that name it under one of the keys, or name one of those."""
        found = [name]
        for each in found:
            found += [
                other
                for other, unit in self.loaded.items()
                if other not in found
                and self.state(other).is_up
                and any(each in unit.words(key) for key in keys)
            ]
        return found

    # Jobs

    def start(self, name: str) -> None:
        """What it wants is started even if it is active itself. Only what it needs can make it fail."""
        self._startable(name, "start")
        if error := self._start_all([name]).get(name):
            raise error

    def try_start(self, name: str) -> bool:
        try:
            self.start(name)
        except UnitError:
            return False
        return True

    def stop(self, name: str) -> list[str]:
        """Stop a unit and those that need it or are part of it, and return the latter."""
        if not self.state(name).is_up and not self.unit(name):
            raise UnitError(f"Failed to stop {name}: Unit {name} not loaded.", 5)
        bound = self._bound_to(name, *_NEEDS, "PartOf")
        for each in reversed(self.in_start_order(bound)):
            if self.state(each).is_up and each not in self._busy:
                self._stop_one(each)
        return bound[1:]

    def restart(self, name: str) -> None:
        self._startable(name, "restart")
        if error := self._start_all([name, *self.stop(name)]).get(name):
            raise error

    def reload(self, name: str) -> None:
        unit = self._startable(name, "reload")
        if not unit.get("ExecReload"):
            raise UnitError(f"Failed to reload {name}: Job type reload is not applicable for unit {name}.", 3)
        for other in self._bound_to(name, "ReloadPropagatedFrom")[1:]:
            with suppress(UnitError):
                self._reload_one(self.loaded[other])
        self._reload_one(unit)

    def reset_failed(self, name: str) -> None:
        self.update(name, recent_starts=(), restarts=0)
        if self.state(name).phase is UnitPhase.FAILED:
            self.update(name, phase=UnitPhase.INACTIVE, result="success")
            self._forget_if_transient(self._as_it_runs(name))

    def boot(self) -> None:
        generate(self._host.fs)
        self.loaded = {}
        self.states = {name: UnitState(crashes=state.crashes) for name, state in self.states.items()}
        self._host.timers.note_change()
        self._start_all([*self.wants(TIMERS_TARGET), *self.wants(BOOT_TARGET)])

    # What happens by itself

    def next_restart(self) -> int | None:
        return min(
            (s.restart_at for s in self.states.values() if s.phase is UnitPhase.RESTARTING), default=None
        )

    def run_due_restarts(self) -> None:
        for name in list(self.states):
            state = self.state(name)
            if state.phase is UnitPhase.RESTARTING and state.restart_at <= self._host.clock.now:
                self.log(name, f"{name}: Scheduled restart job, restart counter is at {state.restarts + 1}.")
                self.update(name, phase=UnitPhase.FAILED)  # should it have been masked or removed meanwhile
                with suppress(UnitError), self._job(self._startable(name, "restart")) as service:
                    service.start(state.restarts + 1)

    def process_exited(self, process: Process, how: Exit, *, by_operator: bool) -> None:
        state = self.state(process.unit)
        if state.phase is UnitPhase.ACTIVE and state.pid == process.pid:
            self.update(process.unit, stopped_by_operator=by_operator)
            with self._job(self._as_it_runs(process.unit)) as service:
                service.main_process_exited(how)

    # Steps of the above

    def _startable(self, name: str, verb: str) -> UnitFile:
        unit = self.unit(name) if name.endswith(STARTABLE) else None
        if unit is None:
            raise UnitError(f"Failed to {verb} {name}: Unit {name} not found.", 5)
        if unit.masked:
            raise UnitError(f"Failed to {verb} {name}: Unit {name} is masked.")
        if flaw := unit.flaw:
            self.log(name, f"{name}: {flaw} Refusing.", Priority.ERR)
            raise UnitError(
                f"Failed to {verb} {name}: Unit {name} has a bad unit file setting.\n"
                f"See system logs and 'systemctl status {name}' for details."
            )
        return unit

    def _as_it_runs(self, name: str) -> UnitFile:
        """A service runs on after its file is gone."""
        return self.loaded.get(name) or UnitFile(name, (), {}, ())

    @contextmanager
    def _job(self, unit: UnitFile) -> Iterator[Lifecycle]:
        was_busy, was_for_operator = unit.name in self._busy, self._for_operator
        self._for_operator |= self._host.changes.recording
        self._busy.add(unit.name)
        try:
            with self._host.changes.paused:
                yield Lifecycle(self._host, unit)
        finally:
            self._for_operator = was_for_operator
            self._host.timers.note_change(unit.name)
            if not was_busy:
                self._busy.discard(unit.name)
                self._forget_if_transient(unit)

    def _forget_if_transient(self, unit: UnitFile) -> None:
        """One that the operator made with systemd-run goes when it has ended well, with its timer."""
        is_transient = any(path.startswith(TRANSIENT_UNITS) and node.edited for path, node in unit.sources)
        stem = unit.name.rpartition(".")[0]
        names = [f"{stem}{suffix}" for suffix in STARTABLE]
        if not is_transient or self.state(names[0]).phase is not UnitPhase.INACTIVE:
            return
        if self._host.timers.due.get(names[1], NEVER) == NEVER:
            for name in names:
                with self._host.changes.paused, suppress(OSError):
                    self._host.fs.remove(f"{TRANSIENT_UNITS}/{name}")
                    self.loaded.pop(name, None)
                    self.states.pop(name, None)
            self._host.timers.note_change()

    def _start_all(self, names: list[str]) -> dict[str, UnitError]:
        """One transaction. Returns the jobs that failed."""
        errors: dict[str, UnitError] = {}
        for name in self.in_start_order(self._pulled_in(names)):
            try:
                unit = self._startable(name, "start")
                if self.state(name).phase is UnitPhase.ACTIVE or name in self._busy:
                    continue
                if not errors.keys().isdisjoint(self._needs(name)):
                    self.log(name, f"Dependency failed for {unit.title}.", Priority.WARNING)
                    raise UnitError(f"A dependency job for {name} failed. See 'journalctl -xe' for details.")
                self._start_one(unit)
            except UnitError as error:
                errors[name] = error
        return errors

    def _start_one(self, unit: UnitFile) -> None:
        name = unit.name
        if name not in self.states and len(self.states) >= MAX_UNITS:
            raise UnitError(f"Failed to start {name}: Too many units: at most {MAX_UNITS} can be started.")
        if name.endswith(".timer") and len(self._host.timers.running()) >= MAX_TIMERS:
            raise UnitError(f"Failed to start {name}: Too many timers: at most {MAX_TIMERS} can run.")
        if unmet := unit.unmet(self._host.fs, "Condition"):
            self.log(name, f"{unit.title} was skipped because of an unmet condition check ({unmet}).")
            return
        if unit.unmet(self._host.fs, "Assert"):
            self.log(name, f"Assertion failed for {unit.title}.", Priority.WARNING)
            raise UnitError(f"Assertion failed on job for {name}.")
        if name.endswith(".timer") and not (unit.triggers.endswith(".service") and self.unit(unit.triggers)):
            refusal = f"Refusing to start, unit {unit.triggers} to trigger not loaded."
            self.log(name, f"{name}: {refusal}", Priority.ERR)
            raise UnitError('Job failed. See "journalctl -xe" for details.')
        self._host.changes.record(Verb.START, name)
        with self._job(unit) as lifecycle:
            (lifecycle.start_timer if name.endswith(".timer") else lifecycle.start)()

    def _stop_one(self, name: str) -> None:
        state, changes = self.state(name), self._host.changes
        had_a_process = state.pid in self._host.processes or state.phase is UnitPhase.RESTARTING
        changes.record(Verb.STOP, name, state.pid if had_a_process else 0)
        self.update(name, stopped_by_operator=changes.recording)
        with self._job(self._as_it_runs(name)) as service:
            service.stop()

    def _reload_one(self, unit: UnitFile) -> None:
        if self.state(unit.name).phase is not UnitPhase.ACTIVE:
            raise UnitError(f"{unit.name} is not active, cannot reload.")
        if unit.name not in self._busy:
            self._host.changes.record(Verb.RELOAD, unit.name)
            with self._job(unit) as service:
                service.reload()
