"""The agent `runbook`, which plays the triage tasks with the responder's graph."""

import threading
from functools import cache

from oncall_env.causes import Cause
from oncall_env.common.protocol import Diagnose, Finish, Observation, Play, SuggestFix
from oncall_env.common.settings import ResponderSettings
from oncall_env.responder.assembly import training_library
from oncall_env.responder.simulated.gathering import gather
from oncall_env.responder.triage.diagnosis import Diagnosis
from oncall_env.responder.triage.graph import Triage

_building = threading.Lock()


@cache
def training_triage() -> Triage:
    return Triage(Diagnosis(training_library(ResponderSettings())))


def runbook_agent(first: Observation) -> Play[None]:
    """Below the gate it still names its suspect, as a report does, and suggests no fix."""
    case = yield from gather(first)
    with _building:
        triage = training_triage()
    report = triage(case)
    if report.error_type:
        service = "none" if report.error_type is Cause.NONE else report.root_cause_service or ""
        explanation = f"Confidence {report.confidence:.2f}."
        yield Diagnose(root_cause_service=service, error_type=report.error_type, explanation=explanation)
    if report.remediation.action:
        yield SuggestFix(fix_action=report.remediation.action)
    yield Finish(verdict="escalate", summary=report.reason or "The fix is left to a person.")
