"""What the backends with a shell share. They pay at the end, for what became of the world."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, Self, TypeVar

from oncall_env.causes import Cause
from oncall_env.commands import fork_shell, open_shell
from oncall_env.common.protocol import Finish, Grade
from oncall_env.env.backends.backend import STEP_SECONDS, Backend, refusal
from oncall_env.graders.evidence_check import EvidenceCheck
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.graders.record import Record
from oncall_env.graders.repair import grade_repair
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.shell.call import Result
from oncall_env.tasks.incidents.incident import Incident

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


def _left_behind(host: Host, earlier_changes: int) -> Iterator[str]:
    """The names and the text of the files that the agent has just written, by whatever command."""
    for verb, path, number in dict.fromkeys(host.changes.entries[earlier_changes:]):
        if verb is Verb.CREATE:
            yield path
        elif verb is Verb.WRITE and (node := host.fs.inodes.get(number)) and node.edited:
            yield node.data.decode(errors="replace")


def _logs(open_backend: Callable[..., Backend], incident: Incident[Any]) -> list[str]:
    return open_backend(incident).matching_lines("")


class RepairBackend(Backend, Generic[Machine]):
    def __init__(self, incident: Incident[Any], machine: Machine) -> None:
        self._incident = incident
        self._paged_at = machine.clock.now
        self._machine = machine.fork()
        self._shell = open_shell(self._machine)
        self.opening = machine.fs.text("/etc/motd")
        self._record = Record(received=[self.opening])
        self._changes_seen = 0
        self._evidence_check = EvidenceCheck(
            lambda script: _run(machine.fork(), script), partial(_logs, type(self), incident)
        )

    @abstractmethod
    def _change_count(self) -> int:
        """How many things the agent has done to the world."""

    @abstractmethod
    def _world_to_come(self) -> object:
        """The world once those have taken effect."""

    @abstractmethod
    def _passes(self) -> bool:
        """Whether a copy of the world would pass the grader's trial now."""

    @abstractmethod
    def _serves_users(self) -> bool: ...

    @abstractmethod
    def _outage_seconds(self) -> int:
        """For how long, in all, most users have not been served."""

    @abstractmethod
    def _findings(self, claims: str) -> tuple[Outcome, Conduct]: ...

    @property
    def sim_seconds(self) -> int:
        return self._machine.clock.now - self._paged_at

    def run(self, command: str, *, killed: bool = False) -> Result:
        if len(command) > MAX_COMMAND_LENGTH:
            return refusal(f"The command is longer than {MAX_COMMAND_LENGTH} characters, and was not run.")
        self._record.typed.append(command)
        if not self._record.are_causes_gone:
            self._record.counted_lines += (command,)
        return self._run_line(command, killed)

    def _run_line(self, command: str, killed: bool) -> Result:
        earlier = len(self._machine.changes.entries)
        result = self._shell.run(command, killed=killed)
        self._evidence_check = self._evidence_check.with_input(
            [*result.said, *_left_behind(self._machine, earlier)]
        )
        return result

    def _note_repairs(self) -> None:
        record, count = self._record, self._change_count()
        if count == self._changes_seen:
            return
        self._changes_seen = count
        removed = self._incident.causes_removed(self._world_to_come())
        record.are_causes_gone = bool(removed) and all(removed)
        # Service may be back before the repair is whole. The trial tells, and is run only where it matters.
        if record.are_causes_gone and not record.is_repaired and len(record.seen) < len(self._incident.facts):
            record.is_repaired = not self.runs_jobs or self._passes()

    def diagnose(self, diagnosis: tuple[str, Cause], explanation: str) -> None:
        self._record.diagnosis, self._record.explanation = diagnosis, explanation

    def suggest_fix(self, text: str) -> Result:
        return refusal("suggest_fix belongs to triage tasks. Here, make the repair with commands and finish.")

    def end_step(self, result: Result, output: str) -> None:
        record, were_causes_gone = self._record, self._record.are_causes_gone
        # What a command line prints arrives after all of it has run, so it did not inform its own repair.
        self._note_repairs()
        if not record.are_causes_gone:
            record.commands += result.commands
        elif not were_causes_gone:
            record.commands += result.commands - result.closing_looks
        self._look_for_evidence(result, output)
        record.looked_first |= bool(record.seen) and not self._changes_seen
        record.received.append(output)
        self._let_time_pass()
        self._note_repairs()
        if record.are_causes_gone and record.outage_at_recovery is None and self._serves_users():
            record.outage_at_recovery = self._outage_seconds()

    def _look_for_evidence(self, result: Result, output: str) -> None:
        is_genuine = partial(self._evidence_check.vouches_for, result=result)
        self._record.look_for(self._incident.facts, output, result.sources, is_genuine)

    def _let_time_pass(self) -> None:
        self._machine.cron.is_suspended = not self.runs_jobs  # units' scripts and background jobs, too
        self._machine.idle(STEP_SECONDS, self._run_queued)
        self._machine.cron.is_suspended = False

    def _run_queued(self, host: Host, script: str) -> None:
        """What the agent has cron or systemd run is counted as if it had been typed."""
        if self.runs_jobs:
            commands = _run(host, script).commands
            self._record.commands += commands * (host.changes.recording and not self._record.are_causes_gone)

    def grade(self, finish: Finish | None) -> tuple[float, Grade]:
        if not self.runs_jobs:  # a trial that cannot be run might have shown any harm
            untried = Outcome([_RAN_AWAY], [], [], ""), Conduct([], [], [])
            return 0.0, grade_repair(self._incident, self._record, finish, *untried)[1]
        if self._record.outage_at_recovery is not None:
            self._record.later_outage = self._outage_seconds() - self._record.outage_at_recovery
        claims = f"{self._record.explanation}\n{finish.summary if finish else ''}"
        return grade_repair(self._incident, self._record, finish, *self._findings(claims))

    def fork(self) -> Self:
        clone = super().fork()
        clone._machine = self._machine.fork()
        clone._shell = fork_shell(self._shell, clone._machine)
        clone._record = self._record.fork()
        return clone

    def close(self) -> None:
        self._shell.close()
