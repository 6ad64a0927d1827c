"""A solved episode, cut at its phases and played again by a team, so that each role can learn its part."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from oncall_env.agents.completions import Completion
from oncall_env.agents.prompt import Message
from oncall_env.agents.replies import write_reply
from oncall_env.agents.team.coordinator import Team
from oncall_env.agents.team.handoffs import Assessment, Diagnosis, Remedy, Update, write_handoff
from oncall_env.agents.team.roles import COMMS, DIAGNOSIS, REMEDIATION, TRIAGE
from oncall_env.agents.verbs import write_action
from oncall_env.causes import Cause, parse_cause
from oncall_env.common.protocol import Action, Diagnose, Finish, ReadLog, RunCommand, SearchLogs, SuggestFix
from oncall_env.common.settings import ModelSettings
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Step, Transcript
from oncall_env.training.demonstrations import provenance

_TRIAGE_STEPS = 2
_LONGEST_QUOTE, _LONGEST_FIELD = 120, 400
_CONTEXT_CHARS = ModelSettings.model_fields["context_chars"].default


def replies_by_role(episode: Transcript) -> dict[str, list[str]] | None:
    """The diagnosis divides looking from repairing, so an episode without one cannot be cut."""
    for cut, step in enumerate(episode.steps):
        if isinstance(found := step.action, Diagnose) and not step.exit_code:
            looks, repairs = _calls(episode.steps[:cut]), _calls(episode.steps[cut:])
            break
    else:
        return None
    opening, last = looks[:_TRIAGE_STEPS], episode.steps[-1].action
    cause = parse_cause(found.error_type) or Cause.NONE
    diagnosis = Diagnosis(
        culprit=found.root_cause_service,
        error_type=cause,
        explanation=_brief(found.explanation),
        evidence=[_quote(episode, looks, found.root_cause_service)],
    )
    summary = last.summary if isinstance(last, Finish) else found.explanation
    parts: dict[str, tuple[list[Step], BaseModel]] = {
        TRIAGE.name: (opening, _assessment(episode, opening, cause)),
        DIAGNOSIS.name: (looks[_TRIAGE_STEPS:], diagnosis),
        REMEDIATION.name: (repairs, _remedy(repairs, last)),
        COMMS.name: ([], Update(status_update=_brief(summary))),
    }
    return {
        role: [*(write_reply(step.action) for step in calls), write_handoff(handoff)]
        for role, (calls, handoff) in parts.items()
    }


def _brief(text: str) -> str:
    return text.strip().partition("\n")[0][:_LONGEST_FIELD] or "None."


def _assessment(episode: Transcript, opening: list[Step], cause: Cause) -> Assessment:
    if cause is Cause.NONE:
        return Assessment(severity="none", affected=[])
    seen = "\n".join(step.output for step in opening)
    paged = re.findall(r"service=(\S+)", episode.task_description)
    failed = re.findall(r"^(\S+)\.service +loaded +failed", seen, re.MULTILINE)
    return Assessment(
        severity="outage" if failed else "degraded", affected=list(dict.fromkeys(paged + failed))
    )


def _remedy(repairs: list[Step], last: Action) -> Remedy:
    if isinstance(last, SuggestFix):
        return Remedy(outcome="fixed", change=_brief(last.fix_action), verification="There is no shell.")
    return Remedy(
        outcome=last.verdict if isinstance(last, Finish) else "false_alarm",
        change=_brief(write_action(repairs[0].action) if repairs else ""),
        verification=_brief(repairs[-1].output if repairs else ""),
    )


def _calls(steps: list[Step]) -> list[Step]:
    return [step for step in steps if isinstance(step.action, RunCommand | ReadLog | SearchLogs)]


def _quote(episode: Transcript, looks: list[Step], culprit: str) -> str:
    """The last line that names the culprit, or else the last line."""
    texts = [episode.task_description.partition("\n")[0], *(step.output for step in looks)]
    lines = [" ".join(line.split()) for text in texts for line in text.splitlines() if line.strip()]
    return ([line for line in lines if culprit in line] or lines)[-1][:_LONGEST_QUOTE]


class _Actor:
    def __init__(self, replies: list[str]) -> None:
        self._replies: Iterator[str] = iter(replies)
        self.chat: list[Message] = []

    def __call__(self, messages: list[Message]) -> Completion:
        reply = next(self._replies, "")
        self.chat = [*messages, Message(role="assistant", content=reply)]
        return Completion(reply)


def as_role_chat(episode: Transcript, role: str) -> dict[str, Any] | None:
    """A row of the dataset. None where no team could have played so, as by repairing first."""
    if not (script := replies_by_role(episode)):
        return None
    actors = {name: _Actor(replies) for name, replies in script.items()}
    replayed = Runner("team", Team(actors, _CONTEXT_CHARS)).run(episode.setup)
    if not replayed.solved or any(note.kind == "refusal" for note in replayed.notes):
        return None
    messages = [{**message, "weight": int(message["role"] == "assistant")} for message in actors[role].chat]
    return {"messages": messages, **provenance(episode)}
