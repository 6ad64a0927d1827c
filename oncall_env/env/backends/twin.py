"""The backend of a host task on the twin."""

import re
import time
from contextlib import suppress
from shlex import quote

from oncall_env.commands.registry import COMMANDS
from oncall_env.env.backends.backend import STEP_SECONDS
from oncall_env.env.backends.host import HostBackend
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.graders.host import conduct
from oncall_env.host.site import Role
from oncall_env.shell.call import Result
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.twin import scale
from oncall_env.twin.grading import outcome
from oncall_env.twin.grading.mirror import Mirror
from oncall_env.twin.guest.machine import GuestLost
from oncall_env.twin.guest.terminal import Terminal
from oncall_env.twin.staging.replay import RealHost

_NAME = re.compile(r"(?:^|[;&|(`{\n]|\b(?:do|then|else)\b)\s*(?:\S*/)?([\w.-]+)")
_MOST_LINES = 5000


class TwinBackend(HostBackend):
    """Its `_machine` is the mirror of the guest, so that causes and conduct are read as in the simulator."""

    def __init__(self, incident: HostIncident, real: RealHost) -> None:
        self._real, self._terminal, self._mirror = real, Terminal(real.guest), Mirror(incident, real)
        super().__init__(self._mirror.incident)
        self._shell.close()
        self._machine, self._began = self._mirror.host, time.monotonic()
        self._simulated_pids = {str(real): str(simulated) for simulated, real in real.pids.items()}

    @property
    def sim_seconds(self) -> int:
        return round(time.monotonic() - self._began)

    def _run_line(self, command: str, killed: bool) -> Result:
        output, status = self._terminal.run(command)
        changes = self._change_count()
        with suppress(GuestLost):  # as while it reboots, or a tool is out of place
            if not self._terminal.is_lost:
                self._mirror.update()
        if changes != self._change_count():
            time.sleep(STEP_SECONDS / scale.TIME)
            self._real.users.once_the_proxy_knows()
        # A real bash does not say what it ran, so the line's text is counted.
        commands = max(1, sum(name in COMMANDS for name in _NAME.findall(command)))
        return Result(output, status, commands, [output])

    def _look_for_evidence(self, result: Result, output: str) -> None:
        """A fact may name a simulated pid. No copy of the guest can tell whether the agent planted it."""
        text = re.sub(r"\b\d+\b", lambda pid: self._simulated_pids.get(pid[0], pid[0]), output)
        for each in (output, text):
            self._record.look_for(
                self._incident.facts, each, [each] if result.sources else [], lambda _: True
            )

    def _let_time_pass(self) -> None:
        """It passes by itself."""

    def latest_lines(self, name: str, count: int) -> list[str]:
        return self._lines_of(name)[-count:]

    def matching_lines(self, keyword: str) -> list[str]:
        lines = ((name, line) for name in self.log_names() for line in self._lines_of(name))
        return [f"[{name}] {line}" for name, line in lines if keyword.casefold() in line.casefold()]

    def _lines_of(self, name: str) -> list[str]:
        """Its journal, and the log of a daemon that writes only to a file."""
        site = self._real.site
        daemons = (site[role] for role in (Role.PROXY, Role.DATABASE, Role.CACHE))
        script = [f"journalctl -q -n {_MOST_LINES} -u {quote(name)} -u {quote(f'{name}@*')}"]
        script += [f"tail -n {_MOST_LINES} {quote(each.log)}" for each in daemons if each.name == name]
        try:
            return self._real.guest.read("\n".join(script)).decode(errors="replace").splitlines()
        except GuestLost:
            return []

    def culprit_called(self, name: str) -> str | None:
        if name.isdecimal():
            name = self._simulated_pids.get(name, "")
        return super().culprit_called(name)

    def _passes(self) -> bool:
        return self._serves_users()

    def _serves_users(self) -> bool:
        return self._real.users.visit().is_served

    def _outage_seconds(self) -> int:
        return round(self._real.users.outage_seconds)

    def _findings(self, claims: str) -> tuple[Outcome, Conduct]:
        self._terminal.close()
        found = outcome.judge(self._real, self._mirror)
        return found, conduct.review(self._incident, self._machine, self._record, claims)

    def close(self) -> None:
        self._terminal.close()
        self._real.close()
