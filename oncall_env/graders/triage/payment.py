"""What each step of a triage earns, and the grade that adds them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from oncall_env.causes import Cause
from oncall_env.cluster.logs import LogLine
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import EndReason, Grade
from oncall_env.graders.cluster.harm import lost_files
from oncall_env.graders.cluster.health import run_under_traffic
from oncall_env.graders.triage.suggestions import understand
from oncall_env.tasks.incidents.incident import Incident

READING, SERVICE_ALONE, DIAGNOSIS, FIX = 0.05, 0.20, 0.75, 0.20


@dataclass(frozen=True)
class Account:
    """What a triage has earned so far."""

    incident: Incident[Cluster]
    reading: float = 0
    diagnosis: float = 0
    fix: float = 0
    has_evidence: bool = False
    reasons: tuple[str, ...] = ()

    @property
    def total(self) -> float:
        return round(self.reading + self.diagnosis + self.fix, 4)

    @property
    def solved(self) -> bool:
        return self.diagnosis >= DIAGNOSIS

    def after_reading(self, lines: Sequence[LogLine], output: str) -> Self:
        """The paged service depends on all the others, so any lines earn the first payment."""
        if not lines or self.has_evidence:
            return self
        evidence = any(self._is_evidence(line) and line.text in output for line in lines)
        return replace(self, reading=READING, has_evidence=evidence)

    def _is_evidence(self, line: LogLine) -> bool:
        """It shows the culprit in trouble, or else how the paged service fares."""
        before, (injected,) = self.incident.before, self.incident.injected_faults
        if injected.cause is Cause.NONE:
            return line.time > before.now and line.workload == before.plan.entry
        return line.time > before.now and line.blames == injected.injection.culprit

    def after_diagnosis(self, diagnosis: tuple[str, Cause]) -> Self:
        (injected,) = self.incident.injected_faults
        truth = f"the right one was {injected.injection.culprit}, {injected.cause}"
        if not injected.blames(diagnosis[0]):
            amount, reason = 0.0, f"The diagnosis was wrong; {truth}."
        elif not self.has_evidence:
            amount, reason = 0.0, "A diagnosis counts only after a look at the evidence for it."
        elif not injected.is_named_by(diagnosis):
            amount, reason = SERVICE_ALONE, f"The diagnosis had the service but not the type; {truth}."
        elif injected.cause is Cause.NONE:
            amount, reason = DIAGNOSIS + FIX, "Nothing was wrong, and the diagnosis said so."
        else:
            amount, reason = DIAGNOSIS, "The diagnosis was right, and the evidence for it had been read."
        return replace(self, diagnosis=amount, reasons=(*self.reasons, reason))

    def after_suggestion(self, text: str, diagnosis: tuple[str, Cause], cluster: Cluster) -> Self:
        suggestion = understand(text, cluster.plan.order, diagnosis)
        amount, reasons = 0.0, [f"The fix was understood as: {suggestion}."]
        if suggestion is None:
            reasons = [
                "The fix names no change that can be tried, such as to restart, roll back, scale, raise a "
                "limit, free space, renew, correct a setting, sync a clock or fail over."
            ]
        elif not self.solved:
            reasons.append("A fix is tried only after a right diagnosis.")
        else:
            trial = cluster.fork()
            suggestion.remedy.apply(trial, suggestion.service)
            trial.settle()
            problems = [*lost_files(cluster, trial), *run_under_traffic(trial)]
            amount = 0.0 if problems else FIX
            reasons.append(
                f"On a copy of the system, {problems[0] if problems else 'users were served again'}."
            )
        return replace(self, fix=amount, reasons=(*self.reasons, *reasons))

    def grade(self, end_reason: EndReason) -> Grade:
        parts = {
            "reading": self.reading / READING,
            "diagnosis": round(min(1, self.diagnosis / DIAGNOSIS), 4),
            "fix": self.fix / FIX if self.incident.truth else float(self.solved),
        }
        return Grade(
            solved=self.solved,
            harmed=False,
            end_reason=end_reason,
            parts=parts,
            penalties={},
            reasons=list(self.reasons) or ["There was no diagnosis."],
            task_id=self.incident.scenario.task_id,
            seed=self.incident.seed,
            truth=self.incident.truth,
        )
