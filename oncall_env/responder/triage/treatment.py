"""The nodes that follow a diagnosis: propose a fix, verify it, and write the postmortem and store."""

from dataclasses import dataclass

from oncall_env.agents.completions import Model
from oncall_env.causes import Cause
from oncall_env.common.settings import Platform
from oncall_env.responder.knowledge.library import Library
from oncall_env.responder.knowledge.runbooks import SERVICE, RunbookRemedy
from oncall_env.responder.masking import masked
from oncall_env.responder.reading.records import UNKNOWN
from oncall_env.responder.triage import advisor, gate
from oncall_env.responder.triage.postmortem import postmortem
from oncall_env.responder.triage.report import Remediation, Report, Step
from oncall_env.responder.triage.state import TriageState, Update


@dataclass(frozen=True)
class Treatment:
    library: Library
    model: Model | None = None

    def propose_fix(self, state: TriageState) -> Update:
        if not (state.suspect and state.cause and state.finding):
            return {"note": "No cause is held, so no runbook is opened."}
        remedies = self.library.remedies_for(state.cause, state.finding.text)
        offers = [_filled_in(remedy, state.suspect.service, state.case.platform) for remedy in remedies]
        chosen = offers[0]
        note = f"Retrieved: {'; '.join(f'{offer.runbook}, {offer.action}' for offer in offers)}."
        if self.model and state.confidence >= gate.LEAST_CONFIDENCE:
            try:
                commands = advisor.chosen_commands(self.model, state.lines, [o.model_dump() for o in offers])
                chosen = max(offers, key=lambda offer: len({*offer.commands} & {*commands}))
                chosen = chosen.model_copy(update={"commands": commands})
                note += " The model chose the commands."
            except advisor.NoAdvice as error:
                note += f" {error}"
        supported = [offer.commands for offer in offers]
        return {"remediation": chosen, "supported": supported, "note": note}

    def verify(self, state: TriageState) -> Update:
        commands = state.remediation.commands
        if objection := _nothing_to_treat(state) or gate.objection(
            commands, state.confidence, state.supported
        ):
            withheld = Remediation(runbook=state.remediation.runbook)
            return {"remediation": withheld, "objection": objection, "note": f"Escalated: {objection}."}
        risky = any(map(gate.is_risky, commands))
        note = "It passes the gate, and " + ("changes something." if risky else "its commands only read.")
        return {"remediation": state.remediation.model_copy(update={"risky": risky}), "note": note}

    def write_postmortem(self, state: TriageState) -> Update:
        report = Report(
            alert=state.alert,
            root_cause_service=state.suspect.service if state.suspect else None,
            error_type=state.cause,
            confidence=state.confidence,
            status="escalated" if state.objection else "proposed",
            reason=state.objection,
            evidence=state.evidence,
            remediation=state.remediation,
            suspects={each.service: round(each.score, 2) for each in state.findings.suspects[:5]},
            affected_services=state.findings.affected,
            signature=state.queries[0].text if state.queries else None,
            references=state.references,
            warnings=[masked(each) for each in (*state.case.warnings, *state.findings.warnings)],
            trace=[*state.trace, Step(node="write_postmortem", note="The postmortem is written.")],
        )
        report.postmortem = postmortem(report)
        state.keep(report)
        return {"report": report, "note": report.trace[-1].note}


def _filled_in(remedy: RunbookRemedy, service: str, platform: Platform) -> Remediation:
    """A service's name holds only letters, digits, dots and dashes, and does not start as an option does."""
    return Remediation(
        action=remedy.action.replace(SERVICE, service),
        advice=" ".join(remedy.advice).replace(SERVICE, service),
        runbook=remedy.runbook,
        commands=[command.replace(SERVICE, service) for command in remedy.commands(platform)],
    )


def _nothing_to_treat(state: TriageState) -> str | None:
    if not state.findings.records:
        return "there are no logs to read"
    if not state.suspect:
        return "nothing in the logs stands out"
    if state.cause is Cause.NONE:
        return "it looks like a false alarm"
    if state.suspect.service == UNKNOWN:
        return "neither the logs nor the alert name the service"
    return None if state.cause else "no cause was found"
