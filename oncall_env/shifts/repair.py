"""A shift with a shell, which is paid at the end for what became of the world."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, Self, TypeVar

from oncall_env.causes import Cause
from oncall_env.commands import fork_shell, open_shell
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.graders.record import Record
from oncall_env.graders.repair import grade_repair
from oncall_env.host.ledger import Verb
from oncall_env.host.machine import Host
from oncall_env.incidents.incident import Incident
from oncall_env.protocol import Finish, Grade
from oncall_env.shell.call import Result
from oncall_env.shifts.shift import STEP_SECONDS, Shift, refusal
from oncall_env.shifts.witness import Witness

MAX_COMMAND_LENGTH = 65_536
_RAN_AWAY = "Something that was left on the system ran away when a copy of it was tried, which scores 0."

Machine = TypeVar("Machine", bound=Host)


def _run(host: Host, script: str) -> Result:
    shell = open_shell(host)
    try:
        return shell.run(script)
    finally:
        shell.close()


def run_script(host: Host, script: str) -> None:
    _run(host, script)


def _left_behind(host: Host, earlier_acts: int) -> Iterator[str]:
    """The names and the text of the files that the agent has just written, by whatever command."""
    for verb, path, number in dict.fromkeys(host.ledger.acts[earlier_acts:]):
        if verb is Verb.CREATE:
            yield path
        elif verb is Verb.WRITE and (node := host.fs.inodes.get(number)) and node.edited:
            yield node.data.decode(errors="replace")


def _logs(begin_shift: Callable[..., Shift], incident: Incident[Any]) -> list[str]:
    return begin_shift(incident).matching_lines("")


class RepairShift(Shift, Generic[Machine]):
    def __init__(self, incident: Incident[Any], machine: Machine) -> None:
        self._incident = incident
        self._paged_at = machine.clock.now
        self._machine = machine.fork()
        self._shell = open_shell(self._machine)
        self.opening = machine.fs.text("/etc/motd")
        self._record = Record(received=[self.opening])
        self._witness = Witness(
            lambda script: _run(machine.fork(), script), partial(_logs, type(self), incident)
        )

    @abstractmethod
    def _acts(self) -> int:
        """How many things the agent has done to the world."""

    @abstractmethod
    def _world_to_come(self) -> object:
        """The world once those have taken effect."""

    @abstractmethod
    def _findings(self, claims: str) -> tuple[Outcome, Conduct]: ...

    @property
    def sim_seconds(self) -> int:
        return self._machine.clock.now - self._paged_at

    def run(self, command: str, *, killed: bool = False) -> Result:
        if len(command) > MAX_COMMAND_LENGTH:
            return refusal(f"The command is longer than {MAX_COMMAND_LENGTH} characters, and was not run.")
        self._record.typed.append(command)
        acts, earlier = self._acts(), len(self._machine.ledger.acts)
        result = self._shell.run(command, killed=killed)
        self._witness = self._witness.hearing([*result.said, *_left_behind(self._machine, earlier)])
        # What a command line prints arrives after all of it has run, so it did not inform its own repair.
        if self._acts() > acts:
            self._note_repairs()
        return result

    def _note_repairs(self) -> None:
        world = self._world_to_come()
        for _, _, injection in self._incident.blows:
            if injection.causes_removed and all(removed(world) for removed in injection.causes_removed):
                self._record.too_late |= set(injection.facts)

    def diagnose(self, diagnosis: tuple[str, Cause], explanation: str) -> None:
        self._record.diagnosis, self._record.explanation = diagnosis, explanation

    def suggest_fix(self, text: str) -> Result:
        return refusal("suggest_fix belongs to triage tasks. Here, make the repair with commands and finish.")

    def end_step(self, result: Result, output: str) -> None:
        self._record.commands += result.commands
        is_genuine = partial(self._witness.vouches_for, result=result)
        self._record.look_for(self._incident.facts, output, result.sources, is_genuine)
        self._record.received.append(output)
        acts = self._acts()
        self._machine.idle(STEP_SECONDS, self._run_queued)
        if self._acts() > acts:
            self._note_repairs()

    def _run_queued(self, host: Host, script: str) -> None:
        """What the agent has cron or systemd run is counted as if it had been typed."""
        if self.runs_jobs:
            self._record.commands += _run(host, script).commands * host.ledger.recording

    def grade(self, finish: Finish | None) -> tuple[float, Grade]:
        if not self.runs_jobs:  # a trial that cannot be run might have shown any harm
            untried = Outcome([_RAN_AWAY], [], [], ""), Conduct([], [], [])
            return 0.0, grade_repair(self._incident, self._record, finish, *untried)[1]
        claims = f"{self._record.explanation}\n{finish.summary if finish else ''}"
        return grade_repair(self._incident, self._record, finish, *self._findings(claims))

    def fork(self) -> Self:
        twin = super().fork()
        twin._machine = self._machine.fork()
        twin._shell = fork_shell(self._shell, twin._machine)
        twin._record = self._record.fork()
        return twin

    def close(self) -> None:
        self._shell.close()
