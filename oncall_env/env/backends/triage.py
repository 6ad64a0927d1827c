"""The backend of a triage task, which has only the logs and is paid step by step."""

from collections.abc import Sequence
from typing import Self

from oncall_env.causes import Cause
from oncall_env.cluster import logs
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Finish, Grade
from oncall_env.env.backends.backend import STEP_SECONDS, Backend, notice, refusal
from oncall_env.env.vitals import Vitals, of_cluster
from oncall_env.graders.triage.payment import Account
from oncall_env.shell.call import Result
from oncall_env.tasks.incidents.incident import Incident


class TriageBackend(Backend):
    opening = "Read the logs of the paged service first.\n"
    culprits = "one of the available services"

    def __init__(self, incident: Incident[Cluster]) -> None:
        self._cluster = incident.world.fork()
        self._account = Account(incident)
        self._diagnosis: tuple[str, Cause] | None = None
        self._just_read: Sequence[logs.LogLine] = ()
        self.services = sorted(incident.world.plan.order)

    @property
    def sim_seconds(self) -> int:
        return self._cluster.now - self._account.incident.world.now

    def run(self, command: str, *, killed: bool = False) -> Result:
        return refusal("A triage task has no shell. Use read_log, search_logs, diagnose and suggest_fix.")

    def vitals(self) -> Vitals:
        return of_cluster(self._cluster)

    def log_names(self) -> list[str]:
        return self.services

    def latest_lines(self, name: str, count: int) -> list[str]:
        self._just_read = logs.latest_lines(self._cluster, name, count)
        return [line.text for line in self._just_read]

    def matching_lines(self, keyword: str) -> list[str]:
        self._just_read = logs.matching_lines(self._cluster, keyword)
        return [line.labelled for line in self._just_read]

    def culprit_called(self, name: str) -> str | None:
        return name if name in self.services else None

    def diagnose(self, diagnosis: tuple[str, Cause], explanation: str) -> None:
        self._diagnosis = diagnosis
        self._account = self._account.after_diagnosis(diagnosis)
        self.is_over = diagnosis[1] is Cause.NONE

    def suggest_fix(self, text: str) -> Result:
        if self._diagnosis is None:
            return refusal("suggest_fix comes after diagnose.")
        if not text.strip():
            return refusal("suggest_fix needs a fix_action, in words.")
        self._account = self._account.after_suggestion(text, self._diagnosis, self._cluster)
        self.is_over = True
        return notice(self._account.reasons)

    def end_step(self, result: Result, output: str) -> None:
        self._account, self._just_read = self._account.after_reading(self._just_read, output), ()
        self.earned = self._account.total
        self._cluster.advance(STEP_SECONDS)

    def grade(self, finish: Finish | None) -> tuple[float, Grade]:
        return self._account.total, self._account.grade(
            "finished" if finish or self.is_over else "out_of_steps"
        )

    def fork(self) -> Self:
        clone = super().fork()
        clone._cluster = self._cluster.fork()
        return clone
