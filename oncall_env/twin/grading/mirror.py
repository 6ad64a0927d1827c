"""A simulated copy of the paged host, to which is done all that the agent does to the guest.

The simulator's rules then say what was disturbed, which causes are gone, and which files were harmed. It is
never run, and says nothing of health.
"""

from contextlib import suppress
from dataclasses import replace

from oncall_env.host import firewall
from oncall_env.host.change_log import Verb
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role
from oncall_env.host.unit_state import UnitError
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.twin.grading.files import FileMirror
from oncall_env.twin.inspection import RealProcess, RealUnit, oldest_entry, processes, unit_states
from oncall_env.twin.staging.replay import RealHost


class Mirror:
    def __init__(self, incident: HostIncident, real: RealHost) -> None:
        before, struck, paged = incident.before.fork(), incident.struck.fork(), incident.world.fork()
        self.incident = replace(incident, before=before, struck=struck, world=paged)
        self.host, self._real = paged.fork(), real
        self.oldest_entry = oldest_entry(real.guest)
        self.files = FileMirror(real, self.host, (before, struck, paged))
        self.units, self.processes, self._rules = self._look()
        self.paged_units, self.paged_processes, self._init = self.units, self.processes, real.guest.init

    def update(self) -> None:
        """Raises GuestLost, and then the next call catches up."""
        self._real.guest.await_boot()
        units, earlier, rules = self.units, self.processes, self._rules
        self.files.update()
        self.look_again()
        if self._init != (init := self._real.guest.init):
            self._init = init
            self.host.changes.record(Verb.REBOOT, self.host.hostname)
        if rules != self._rules:
            self.host.changes.record(Verb.CONFIGURE, "the firewall")
            with suppress(ValueError):
                self.host.firewall = firewall.parse_saved(self._rules)
        self._follow_signals(earlier)
        # An umbrella does nothing but pass on what is done to it.
        for name in self.host.systemd.in_start_order(n for n in units if self.host.site.unit_behind(n) == n):
            with suppress(UnitError):
                self._follow_unit(name, units[name], earlier)

    def look_again(self) -> None:
        """At the guest's units and processes, and without following them."""
        self.units, self.processes, self._rules = self._look()

    def has_survived(self, pid: int) -> RealProcess | None:
        """The process that a simulated pid stood for at the page, if it is still there."""
        then, now = (each.get(self._real.pids.get(pid, 0)) for each in (self.paged_processes, self.processes))
        return now if then and now and then.started == now.started else None

    def _look(self) -> tuple[dict[str, RealUnit], dict[int, RealProcess], str]:
        guest, names = self._real.guest, self.incident.world.systemd.states
        rules = guest.run(r"iptables-save -t filter | sed '/^#/d; s/ \[[0-9:]*\]$//'")
        return unit_states(guest, (n for n in names if n.endswith(".service"))), processes(guest), rules

    def _follow_signals(self, earlier: dict[int, RealProcess]) -> None:
        for pid, real_pid in self._real.pids.items():
            if pid in self.host.processes and real_pid in earlier:
                process, now = self.host.processes[pid], self.has_survived(pid)
                if now and now.is_stopped != process.stopped:
                    self.host.processes.signal(pid, Signal.STOP if now.is_stopped else Signal.CONT)
                if now and not any(
                    each.is_stopped for each in self.processes.values() if each.parent == real_pid
                ):
                    for worker in [
                        each.pid for each in self.host.processes if each.ppid == pid and each.stopped
                    ]:
                        self.host.processes.signal(worker, Signal.CONT)
                elif not now and process.unit not in self.units:
                    self.host.processes.signal(pid, Signal.KILL)

    def _follow_unit(self, name: str, was: RealUnit, earlier: dict[int, RealProcess]) -> None:
        """What failed by itself, or was restarted by systemd, is no deed of the agent's."""
        now, systemd = self.units[name], self.host.systemd
        is_started = now.invocation not in ("", was.invocation) and now.restarts <= was.restarts
        if was.is_active and (is_started or now.was_ended):
            systemd.stop(name)
        if is_started:
            systemd.daemon_reload()
            systemd.reset_failed(name)
            systemd.start(name)
        elif now.is_active and (
            now.last_reload not in ("", was.last_reload) or self._has_new_workers(now, earlier)
        ):
            systemd.reload(name)

    def _has_new_workers(self, unit: RealUnit, earlier: dict[int, RealProcess]) -> bool:
        """As nginx has after `nginx -s reload`, of which systemd knows nothing."""
        is_the_proxy = unit is self.units[self.host.site[Role.PROXY].unit]
        return is_the_proxy and any(
            p.parent == unit.pid and pid not in earlier for pid, p in self.processes.items()
        )
