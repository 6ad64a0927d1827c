"""A triage task."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from oncall_env.causes import Cause
from oncall_env.cluster.provision.builder import Blueprint
from oncall_env.common.protocol import Action, Play, SuggestFix
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Fault, Finding
from oncall_env.faults.pages import Page
from oncall_env.faults.triage.common.service_faults import ServiceFault
from oncall_env.faults.triage.common.survey import LogSurvey, take_survey


@dataclass
class Cast:
    """The services of a healthy graph, and the one that is about to fail."""

    blueprints: list[Blueprint]
    culprit: int
    service_fault: ServiceFault | None

    def recast(self, index: int, **changes: Any) -> None:
        """Change one service's program."""
        blueprint = self.blueprints[index]
        self.blueprints[index] = blueprint._replace(program=blueprint.program._replace(**changes))


class Triage(Fault[LogSurvey, LogSurvey]):
    kind = tier = "triage"
    pages: ClassVar[tuple[Page, ...]] = (Page.ERRORS,)
    survey = staticmethod(take_survey)

    @abstractmethod
    def cast(self, draw: Draw, difficulty: int) -> Cast: ...

    @staticmethod
    def verify(survey: LogSurvey) -> Play[bool]:
        """There is no shell to look with, and suggesting the fix has ended the episode."""
        yield from ()
        return True

    def suspected(self, survey: LogSurvey) -> bool:
        return (survey.service_fault is None) == (self.verdict == "false_alarm")

    def investigate(self, survey: LogSurvey) -> Play[LogSurvey]:
        yield from ()
        return survey

    def finding(self, lead: LogSurvey) -> Finding:
        if lead.service_fault is None:
            return Finding("none", f"{lead.service} answers its requests; its errors fail none.", Cause.NONE)
        summary = f"The failing calls end at {lead.service}, whose own log says why."
        return Finding(lead.service, summary, lead.service_fault.cause)

    def repair(self, lead: LogSurvey) -> Play[None]:
        if lead.service_fault:
            yield self.attempt(lead.service_fault.fix.format(lead.service))

    def other_repair(self, lead: LogSurvey) -> Play[None]:
        if lead.service_fault:
            yield self.attempt(lead.service_fault.other_fix.format(lead.service))

    def wrong_repairs(self, lead: LogSurvey) -> dict[str, str]:
        if lead.service_fault is None:
            return {}
        wrong, right = (
            lead.service_fault.wrong_fix.format(lead.service),
            lead.service_fault.fix.format(lead.service),
        )
        return {
            "the usual reflex": wrong,
            "a list of remedies": f"{wrong} {right}",
            "no change": "Look into it.",
        }

    def attempt(self, repair: str) -> Action:
        return SuggestFix(fix_action=repair)
