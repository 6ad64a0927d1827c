"""The postmortem. Its prose is the roles', and its timeline and times are from what really ran."""

import re

from oncall_env.agents.team.case_file import CaseFile, Conclusion, TakenAction
from oncall_env.agents.team.handoffs import Assessment, Diagnosis, Remedy, Update
from oncall_env.agents.verbs import write_action
from oncall_env.common.protocol import Verdict

_LONGEST_COMMAND = 160


def write_postmortem(case: CaseFile, verdict: Verdict, summary: str) -> str:
    assessment, diagnosis = case.latest(Assessment), case.latest(Diagnosis)
    remedy, update = case.latest(Remedy), case.latest(Update)
    page = case.first.task_description.partition("\n\n")[0]
    diagnosed = [e.seconds for e in case.entries if isinstance(e, Conclusion) and e.handoff is diagnosis]
    changes = [call.seconds for call in case.calls if call.changed and verdict == "fixed"]
    facts = [
        f"- Page: {_plain(page)}",
        f"- Verdict, as the team gave it: {verdict}",
        f"- Time to detect the cause: {_clock(diagnosed[0]) if diagnosed else 'it was not found'}",
        f"- Time to repair: {_clock(changes[-1]) if changes else 'nothing was repaired by a command'}",
    ]
    parts = ["# Postmortem", _plain(summary), "\n".join(facts)]
    if assessment:
        affected = _plain(", ".join(assessment.affected)) or "nothing"
        parts += ["## Impact", f"Severity: {assessment.severity}. Affected: {affected}."]
    if diagnosis:
        cause = _plain(f"{diagnosis.culprit}, {diagnosis.error_type}: {diagnosis.explanation}")
        parts += ["## Cause", cause, *(f"> {_plain(quote)}" for quote in diagnosis.evidence)]
    if remedy:
        parts += ["## Remedy", _plain(remedy.change), f"Verification: {_plain(remedy.verification)}"]
    if update and update.follow_ups:
        parts += ["## Follow-ups", "\n".join(f"- {_plain(each)}" for each in update.follow_ups)]
    timeline = "\n".join(f"- {_clock(entry.seconds)} {entry.role} {_event(entry)}" for entry in case.entries)
    return "\n\n".join([*parts, "## Timeline, in simulated minutes since the page", timeline]) + "\n"


def _event(entry: TakenAction | Conclusion) -> str:
    if isinstance(entry, Conclusion):
        return "handed off"
    ending = f" (exit code {entry.exit_code})" if entry.exit_code else ""
    command = _plain(write_action(entry.action)[:_LONGEST_COMMAND])
    return f"{'made a change' if entry.changed else 'looked'}: {command}{ending}"


def _clock(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"


def _plain(text: str) -> str:
    """On one line, and with no markup of its own."""
    return re.sub(r"[\\`*\[\]<&~]|^[#>]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))
