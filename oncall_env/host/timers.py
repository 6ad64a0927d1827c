"""systemd's timers. As with cron's jobs, those that the operator added are told from the host's own."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from oncall_env.host.crontabs import NEVER
from oncall_env.host.unit_files import BOOT_TARGET, TIMERS_TARGET, UnitFile, linked_to
from oncall_env.host.unit_state import UnitError, UnitPhase
from oncall_env.host.unit_timers import intervals, last_in_calendar, next_elapse

if TYPE_CHECKING:
    from oncall_env.host.machine import Host


class Timers:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.stock: frozenset[str] = frozenset()  # those that were running before the operator came
        self._stock_taken = 0  # until then the host is being built, and none elapses
        self._due: dict[str, int] | None = None  # worked out when it is needed

    def fork(self, host: Host) -> Timers:
        clone = Timers(host)
        clone.stock, clone._stock_taken, clone._due = self.stock, self._stock_taken, self._due
        return clone

    def take_stock(self) -> None:
        self.stock, self._stock_taken, self._due = frozenset(self.running()), self._host.clock.now, None

    def running(self) -> dict[str, UnitFile]:
        systemd = self._host.systemd
        return {
            name: systemd.loaded[name]
            for name, state in systemd.states.items()
            if name.endswith(".timer") and state.phase is UnitPhase.ACTIVE
            if name in systemd.loaded and not systemd.loaded[name].flaw
        }

    def added(self) -> list[str]:
        """Those that run now, or will after a boot."""
        wanted = (
            name for target in (BOOT_TARGET, TIMERS_TARGET) for name in linked_to(self._host.fs, target)
        )
        return sorted({*self.running(), *(name for name in wanted if name.endswith(".timer"))} - self.stock)

    def note_change(self, name: str = "") -> None:
        """Of a timer, of a service that one may count from, or without a name, of any unit."""
        if self._due is not None and (not name or name.endswith(".timer") or self._due.keys() - self.stock):
            self._due = None

    @property
    def due(self) -> dict[str, int]:
        """When each running timer elapses next."""
        if self._due is None:
            self._due = {name: self._next_elapse(timer) for name, timer in self.running().items()}
        return self._due

    def next_due(self) -> int:
        return min(self.due.values(), default=NEVER) if self._stock_taken else NEVER

    def last_elapse(self, timer: UnitFile) -> int:
        """0 for never. The runs from before the page were not simulated."""
        state = self._host.systemd.state(timer.name)
        is_stock = timer.name in self.stock
        return state.triggered or is_stock * last_in_calendar(timer, state.since, self._stock_taken)

    def run_due(self) -> None:
        if self.next_due() <= self._host.clock.now:
            for name in [name for name, due in self.due.items() if due <= self._host.clock.now]:
                self._elapse(name)

    def run_every_timer(self, longest_wait: int) -> None:
        """That elapses again within so many seconds of a run."""
        for name, timer in self.running().items():
            if max(intervals(timer, self._host.clock.now), default=NEVER) <= longest_wait:
                self._elapse(name)

    def run_distant(self, seconds: int) -> None:
        """Those that will not elapse within so long. The others keep to their timetable."""
        for name in [name for name, due in self.due.items() if due > self._host.clock.now + seconds]:
            self._elapse(name)

    def _next_elapse(self, timer: UnitFile) -> int:
        host = self._host
        state, service = host.systemd.state(timer.name), host.systemd.state(timer.triggers)
        if timer.name in self.stock:
            state = state._replace(since=max(state.since, self._stock_taken))
        return next_elapse(timer, state, service, host.booted)

    def _elapse(self, name: str) -> None:
        host = self._host
        if timer := self.running().get(name):  # an earlier one's service may have stopped it
            host.systemd.update(name, triggered=host.clock.now)
            self._due = None
            if host.cron.runs_added_jobs or name in self.stock:
                with suppress(UnitError), host.changes.paused:
                    host.systemd.start(timer.triggers)
