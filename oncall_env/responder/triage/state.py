"""What the graph is given, and what its nodes hand on to each other."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeAlias

from oncall_env.causes import Cause
from oncall_env.common.settings import Platform
from oncall_env.responder.analysis.clues import Clue
from oncall_env.responder.analysis.ranking import Findings, Suspect
from oncall_env.responder.knowledge.precedents import Precedent
from oncall_env.responder.reading.files import Log
from oncall_env.responder.triage.advisor import Opinion
from oncall_env.responder.triage.report import Evidence, Remediation, Report, Step

Update: TypeAlias = dict[str, Any]  # of the state, with a "note" for the trace


@dataclass(frozen=True)
class Case:
    alert: str
    logs: Sequence[Log]
    baseline: Sequence[Log] = ()
    platform: Platform = "kubernetes"
    warnings: Sequence[str] = ()  # of logs that could not be had


class Query(NamedTuple):
    text: str
    clue: Clue  # that it is made from
    is_the_models: bool = False


@dataclass
class TriageState:
    case: Case
    history: Sequence[Precedent]  # the user's resolved incidents
    keep: Callable[[Report], object]
    alert: str = ""
    findings: Findings = field(default_factory=lambda: Findings([], [], 0, 0, []))
    evidence: list[Evidence] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)  # the last is the current one
    opinion: Opinion | None = None
    precedents: list[tuple[Precedent, float]] = field(default_factory=list)
    is_settled: bool = False
    cause: Cause | None = None
    finding: Query | None = None  # that named the cause
    confidence: float = 0
    references: list[str] = field(default_factory=list)
    remediation: Remediation = field(default_factory=Remediation)
    supported: list[list[str]] = field(default_factory=list)  # the commands of each remedy retrieved
    objection: str | None = None
    report: Report | None = None
    trace: Annotated[list[Step], operator.add] = field(default_factory=list)

    @property
    def suspect(self) -> Suspect | None:
        return next(iter(self.findings.suspects), None)

    @property
    def lines(self) -> list[str]:
        return [each.text for each in self.evidence]
