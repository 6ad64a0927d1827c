"""The coordinator, which is code, calls each role in turn and holds it to its rights and its budget."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from oncall_env.agents.chat import ContextWindow, Interpretation, interpret
from oncall_env.agents.completions import Model, NoActionReason
from oncall_env.agents.context import AgentContext, ContextAgent
from oncall_env.agents.expert import kind_of
from oncall_env.agents.prompt import Message, Turn, conversation, describe_result
from oncall_env.agents.team.case_file import CaseFile, Conclusion, TakenAction
from oncall_env.agents.team.handoffs import Diagnosis, Handoff, Malformed, Remedy, is_handoff, read_handoff
from oncall_env.agents.team.postmortem import write_postmortem
from oncall_env.agents.team.roles import COMMS, DIAGNOSIS, REMEDIATION, TRIAGE, TeamRole
from oncall_env.agents.verbs import write_action
from oncall_env.common.protocol import (
    Diagnose,
    Finish,
    Observation,
    Play,
    ReadLog,
    RunCommand,
    SearchLogs,
    SuggestFix,
    Verdict,
)

_CLOSING_STEPS = 3  # kept for the diagnosis, a suggested fix and the verdict
_HAND_OFF_NOW = "You have no actions left. Hand off now."


@dataclass(frozen=True)
class Team(ContextAgent):
    models: Mapping[str, Model]  # by role
    context_chars: int

    def play(self, first: Observation, context: AgentContext) -> Play[None]:
        return _Coordinator(self, first, context).play()


def _as_action(found: Diagnosis) -> Diagnose:
    return Diagnose(
        root_cause_service=found.culprit, error_type=found.error_type, explanation=found.explanation
    )


class _Stuck(Exception):
    """A role could not hand off."""


class _Coordinator:
    def __init__(self, team: Team, first: Observation, context: AgentContext) -> None:
        self._team, self._context = team, context
        self._case = CaseFile(first)
        self._steps_left = first.steps_left
        self._spent: Counter[str] = Counter()
        self._windows = {name: ContextWindow(team.context_chars) for name in team.models}

    def play(self) -> Play[None]:
        verdict: Verdict
        try:
            yield from self._consult(TRIAGE)
            for _ in ("the first round", "the one that it may be sent back for"):
                yield from self._consult(DIAGNOSIS)
                remedy = yield from self._consult(REMEDIATION)
                if remedy.outcome != "rediagnose":
                    break
            verdict = "escalate" if remedy.outcome == "rediagnose" else remedy.outcome
            summary = (yield from self._consult(COMMS)).status_update
        except _Stuck as stuck:
            verdict, summary = "escalate", str(stuck)
            self._context.note("coordinator", "conclusion", summary)
        self._context.note(COMMS.name, "postmortem", write_postmortem(self._case, verdict, summary))
        yield from self._close(verdict, summary)

    def _close(self, verdict: Verdict, summary: str) -> Play[None]:
        if found := self._case.latest(Diagnosis):
            yield _as_action(found)
        if (
            kind_of(self._case.first) == "triage"
            and verdict == "fixed"
            and (fix := self._case.latest(Remedy))
        ):
            yield SuggestFix(fix_action=fix.change)
        yield Finish(verdict=verdict, summary=summary)

    def _can_act(self, role: TeamRole[Any]) -> bool:
        return self._spent[role.name] < role.budget and self._steps_left > _CLOSING_STEPS

    def _consult(self, role: TeamRole[Handoff]) -> Play[Handoff]:
        turns, is_retry = list[Turn](), False
        case, steps_left = CaseFile(self._case.first, self._case.entries.copy()), self._steps_left
        urging = "" if self._can_act(role) else f"\n\n{_HAND_OFF_NOW}"

        def fitted_to(chars: int) -> list[Message]:
            return conversation(case.briefing(steps_left, chars // 2) + urging, turns, chars, role.prompt)

        while True:
            whole = self._windows[role.name].ask(self._team.models[role.name], fitted_to)
            reading = interpret(whole)
            reply, hands_off = reading.said, is_handoff(reading.said, role.handoff)
            self._context.record_reply(whole, None if hands_off else reading.no_action, role.name)
            self._context.note(role.name, "thought", whole.text or reply)
            if self._can_act(role) and not hands_off:
                result = yield from self._act(role, reading)
                result += "" if self._can_act(role) else f"\n{_HAND_OFF_NOW}"
            else:
                try:
                    return self._accept(role, reply)
                except Malformed as problem:
                    if is_retry:
                        raise _Stuck(f"Escalated: the {role.name} role gave no valid hand-off.") from problem
                    is_retry = True
                    result = self._refuse(f"Not a valid hand-off: {problem}. Reply: handoff {role.form}")
            turns.append(Turn(reply, result))

    def _act(self, role: TeamRole[Any], reading: Interpretation) -> Play[str]:
        """What is refused costs the role its budget, and the episode nothing."""
        self._spent[role.name] += 1
        action = reading.action
        if reading.no_action:
            why = f"{reading.hint} " if reading.no_action is NoActionReason.CUT_OFF else ""
            return self._refuse(f"{why}Send one action, or else reply: handoff {role.form}")
        if not isinstance(action, RunCommand | ReadLog | SearchLogs):
            return self._refuse(f"Only the coordinator may {action.action_type}. Reply: handoff {role.form}")
        changes = self._context.would_change(action)
        if changes and not role.may_change:
            return self._refuse(f"Not run: that would change the system, and {role.name} only reads.")
        self._context.note(role.name, "call", write_action(action))
        seen = yield action
        self._steps_left = seen.steps_left
        self._case.entries.append(
            TakenAction(self._context.sim_seconds, role.name, action, seen.output, seen.exit_code, changes)
        )
        return describe_result(seen.output, seen.exit_code, seen.steps_left)

    def _accept(self, role: TeamRole[Handoff], reply: str) -> Handoff:
        handoff = read_handoff(reply, role.handoff)
        if isinstance(handoff, Diagnosis):
            self._check(handoff)
        self._case.entries.append(Conclusion(self._context.sim_seconds, role.name, handoff))
        self._context.note(role.name, "conclusion", handoff.model_dump_json())
        return handoff

    def _check(self, diagnosis: Diagnosis) -> None:
        for quote in diagnosis.evidence:
            if not self._case.has_shown(quote):
                raise Malformed(f"no output holds the evidence {quote[:100]!r}")
        if objection := self._context.objection_to(_as_action(diagnosis)):
            raise Malformed(objection.strip().rstrip("."))

    def _refuse(self, reason: str) -> str:
        self._context.note("coordinator", "refusal", reason)
        return reason
