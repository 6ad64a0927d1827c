"""The coordinator, which is code, calls each role in turn and holds it to its rights and its budget."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from oncall_env.agents.chat import ContextWindow
from oncall_env.agents.completions import Completion, Model, NoActionReason
from oncall_env.agents.context import AgentContext, ContextAgent
from oncall_env.agents.expert import kind_of
from oncall_env.agents.interpretation import Interpretation, Request, interpret
from oncall_env.agents.prompt import ChatProtocol, Message, Turn, conversation, describe_result, size_of
from oncall_env.agents.team.case_file import CaseFile, Conclusion, TakenAction
from oncall_env.agents.team.handoffs import Diagnosis, Handoff, Malformed, Remedy, is_handoff, read_handoff
from oncall_env.agents.team.postmortem import write_postmortem
from oncall_env.agents.team.roles import COMMS, DIAGNOSIS, HANDOFF_TOOL, REMEDIATION, TRIAGE, TeamRole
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
    models: Mapping[str, Model]  # by role. Under the protocol `tools`, each is offered its role's.
    context_chars: int | None
    protocol: ChatProtocol = "text"

    def play(self, first: Observation, context: AgentContext) -> Play[None]:
        return _Coordinator(self, first, context).play()


def _as_action(found: Diagnosis) -> Diagnose:
    return Diagnose(
        root_cause_service=found.culprit, error_type=found.error_type, explanation=found.explanation
    )


def _handoff_in(reply: Completion, reading: Interpretation, role: TeamRole[Any]) -> str | None:
    """Its text, if the reply opens with one. After a command, it has to wait for the result."""
    if calls := reply.tool_calls:
        is_call = not reply.flaw and calls[0].name.rpartition(".")[2] == HANDOFF_TOOL
        if is_call or "tool_calls" in reading.said:
            return f"handoff {calls[0].arguments}" if is_call else None
    said = reading.said["content"]
    return said if is_handoff(said, role.handoff) else None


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
        protocol = self._team.protocol

        def fitted_to(chars: int | None) -> list[Message]:
            prompt = role.prompt(protocol)
            whole = conversation(prompt, case.briefing(steps_left, None) + urging, turns)
            if chars is None or size_of(whole) <= chars:
                return whole
            return conversation(prompt, case.briefing(steps_left, chars // 2) + urging, turns, chars)

        while True:
            reply = self._windows[role.name].ask(self._team.models[role.name], fitted_to)
            reading = interpret(reply, protocol, len(turns))
            handoff = _handoff_in(reply, reading, role)
            record = partial(self._context.record_reply, reply, role=role.name)
            if thought := reply.text or reading.said["content"]:
                self._context.note(role.name, "thought", thought)
            if self._can_act(role) and not handoff:
                record(reading.no_action)
                results = yield from self._act_on_all(role, reading.requests)
            else:
                try:
                    accepted = self._accept(role, handoff or reading.said["content"])
                    record(None)
                    return accepted
                except Malformed as problem:
                    record((not handoff and reading.no_action) or NoActionReason.UNREADABLE)
                    if is_retry:
                        raise _Stuck(f"Escalated: the {role.name} role gave no valid hand-off.") from problem
                    is_retry = True
                    results = [self._refuse(f"Not a valid hand-off: {problem}. {self._reminder(role)}")]
            turns.append(reading.answered(results))

    def _reminder(self, role: TeamRole[Any]) -> str:
        how = role.how_to_hand_off(self._team.protocol)
        return how[0].upper() + how[1:]

    def _act_on_all(self, role: TeamRole[Any], requests: list[Request]) -> Play[list[str]]:
        results = []
        for request in requests:
            results.append((yield from self._act(role, request)) if self._can_act(role) else "Not run.")
        results[-1] += "" if self._can_act(role) else f"\n{_HAND_OFF_NOW}"
        return results

    def _act(self, role: TeamRole[Any], request: Request) -> Play[str]:
        """What is refused costs the role its budget, and the episode nothing."""
        self._spent[role.name] += 1
        action = request.action
        if request.no_action:
            why = f"{request.hint} " if request.no_action is NoActionReason.CUT_OFF else ""
            return self._refuse(f"{why}Send one action, or else {role.how_to_hand_off(self._team.protocol)}")
        if not isinstance(action, RunCommand | ReadLog | SearchLogs):
            return self._refuse(f"Only the coordinator may {action.action_type}. {self._reminder(role)}")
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
