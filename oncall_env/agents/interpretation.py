"""What a model's reply comes to: its actions, and the message that stands for it in the history."""

import json
from contextlib import suppress
from typing import Any, NamedTuple, cast

from oncall_env.agents.completions import Completion, NoActionReason, ToolCall
from oncall_env.agents.prompt import ChatProtocol, Message, Turn
from oncall_env.agents.replies import (
    HINT,
    is_unfinished,
    parse_call,
    parse_reply,
    reads_as_an_answer,
    write_reply,
)
from oncall_env.agents.thoughts import without_thoughts
from oncall_env.agents.tool_calls import action_of_call
from oncall_env.agents.verbs import NoAction
from oncall_env.common.protocol import Action, RunCommand

# Sent for a reply that holds no action: it does nothing, and it uses a step.
NO_ACTION = RunCommand(command="# no action")
_NO_REPLY = "(no reply)"  # some endpoints refuse an empty message
_HINTS = {
    NoActionReason.CUT_OFF: "Your reply was cut off at the limit on tokens, so nothing was run. Be briefer.",
    NoActionReason.FILTERED: "Your reply was withheld by a content filter, so nothing was run.",
    NoActionReason.BAD_TOOL_CALL: "Your tool call could not be used.",
}


class Request(NamedTuple):
    """One step that a reply asks for."""

    action: Action
    no_action: NoActionReason | None = None
    hint: str = ""  # for the model, where there was no action


class Interpretation(NamedTuple):
    said: Message  # for the model's history. Old thoughts would crowd out old output.
    requests: list[Request]  # at least one

    @property
    def no_action(self) -> NoActionReason | None:
        """Why the reply held no action at all."""
        return self.requests[0].no_action if all(each.no_action for each in self.requests) else None

    def answered(self, results: list[str]) -> Turn:
        """Endpoints demand a result for every call, so the last one also answers those that were not run."""
        calls = self.said.get("tool_calls", [])
        padded = zip(calls, results + results[-1:] * len(calls), strict=False)
        answers = [Message(role="tool", tool_call_id=call["id"], content=result) for call, result in padded]
        return Turn(self.said, answers or [Message(role="user", content=results[0])])


def answer_in(reply: Completion) -> str:
    """Its text, without thoughts. A server that expects a thought and finds none takes all for one."""
    if reply.flaw:
        return ""
    is_misplaced = not reply.text.strip() and not reply.tool_calls and reads_as_an_answer(reply.reasoning)
    return without_thoughts(reply.reasoning if is_misplaced else reply.text)


def interpret(reply: Completion, protocol: ChatProtocol = "text", turn_number: int = 0) -> Interpretation:
    """In text, a reply's first action counts. With tools, each of its calls does."""
    if not reply.finish_reason and not reply.tool_calls and is_unfinished(answer_in(reply)):
        reply = reply._replace(finish_reason="length")  # nobody has said that it ended by itself
    text, calls = answer_in(reply), reply.tool_calls
    if reply.flaw:
        explains = protocol == "text" and reply.flaw is NoActionReason.BAD_TOOL_CALL
        requests = [Request(NO_ACTION, reply.flaw, _HINTS[reply.flaw] + (f" {HINT}" if explains else ""))]
    elif calls:
        requests = [read_call(call.name, call.arguments) for call in calls]
    else:
        requests = [_read_text(reply, text, protocol)]
    first = requests[0]
    if protocol == "text":
        said = write_reply(first.action) if calls and not first.no_action else text
        return Interpretation(Message(role="assistant", content=said or _NO_REPLY), [first])
    if not calls and first.no_action:
        return Interpretation(Message(role="assistant", content=text or _NO_REPLY), requests)
    if not calls:  # the endpoint left the call in the text
        arguments = first.action.model_dump_json(exclude={"action_type"})
        text, calls = "", (ToolCall(first.action.action_type, arguments),)
    # Mistral takes only ids of nine letters and digits.
    sent = [_as_sent(call, f"c{turn_number:04}{index:04}") for index, call in enumerate(calls)]
    message = {"role": "assistant", "content": text, "tool_calls": sent, **dict(reply.to_send_back)}
    return Interpretation(cast(Message, message), requests)


def read_call(name: str, arguments: str) -> Request:
    try:
        return Request(action_of_call(name, arguments))
    except NoAction as hint:
        return Request(NO_ACTION, NoActionReason.BAD_TOOL_CALL, str(hint))


def _read_text(reply: Completion, text: str, protocol: ChatProtocol) -> Request:
    try:
        return Request(parse_reply(text) if protocol == "text" else parse_call(text))
    except NoAction as hint:
        return Request(NO_ACTION, _why_no_action(reply), str(hint))


def _why_no_action(reply: Completion) -> NoActionReason:
    if without_thoughts(reply.text):
        return NoActionReason.UNREADABLE
    return NoActionReason.ONLY_THOUGHT if reply.text.strip() or reply.reasoning else NoActionReason.EMPTY


def _as_sent(call: ToolCall, spare_id: str) -> dict[str, Any]:
    """Servers parse the arguments of earlier calls, and refuse a history where they are no JSON object."""
    function = {"name": call.name, "arguments": "{}"}
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(call.arguments, strict=False), dict):
            function["arguments"] = json.dumps(arguments) if "\n" in call.arguments else call.arguments
    return {"id": call.id or spare_id, "type": "function", "function": function, **dict(call.to_send_back)}
