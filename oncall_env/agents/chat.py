"""An agent whose actions are a chat model's replies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from oncall_env.agents.completions import Completion, ContextTooLong, Model, NoActionReason
from oncall_env.agents.context import AgentContext, ContextAgent
from oncall_env.agents.prompt import Message, Turn, conversation, describe_page, describe_result
from oncall_env.agents.replies import HINT, parse_reply, reads_as_an_answer, write_reply
from oncall_env.agents.thoughts import without_thoughts
from oncall_env.agents.tool_calls import action_of_call
from oncall_env.agents.verbs import NoAction
from oncall_env.common.protocol import Action, Observation, Play, RunCommand

# Sent for a reply that holds no action: it does nothing, and it uses a step.
NO_ACTION = RunCommand(command="# no action")
_HINTS = {
    NoActionReason.CUT_OFF: "Your reply was cut off at the limit on tokens, so nothing was run. Be briefer.",
    NoActionReason.FILTERED: "Your reply was withheld by a content filter, so nothing was run.",
    NoActionReason.BAD_TOOL_CALL: f"Your tool call could not be used. {HINT}",
}


class Interpretation(NamedTuple):
    """What a reply comes to."""

    action: Action
    said: str  # for the model's history. Old thoughts would crowd out old output.
    no_action: NoActionReason | None = None
    hint: str = ""  # for the model, where there was no action


def answer_in(reply: Completion) -> str:
    """Its text, without thoughts. A server that expects a thought and finds none takes all for one."""
    if reply.flaw:
        return ""
    is_misplaced = not reply.text.strip() and not reply.tool_calls and reads_as_an_answer(reply.reasoning)
    return without_thoughts(reply.reasoning if is_misplaced else reply.text)


def interpret(reply: Completion) -> Interpretation:
    text = answer_in(reply)
    said = text or "(no reply)"  # some endpoints refuse an empty message
    if reply.flaw:
        return Interpretation(NO_ACTION, said, reply.flaw, _HINTS[reply.flaw])
    try:
        if not reply.tool_calls:
            return Interpretation(parse_reply(text), said)
        action = action_of_call(reply.tool_calls[0].name, reply.tool_calls[0].arguments)
        return Interpretation(action, write_reply(action))
    except NoAction as hint:
        return Interpretation(NO_ACTION, said, _why_no_action(reply), str(hint))


def _why_no_action(reply: Completion) -> NoActionReason:
    if reply.tool_calls:
        return NoActionReason.BAD_TOOL_CALL
    if without_thoughts(reply.text):
        return NoActionReason.UNREADABLE
    return NoActionReason.ONLY_THOUGHT if reply.text.strip() or reply.reasoning else NoActionReason.EMPTY


def describe_turn(observation: Observation, hint: str) -> str:
    output, exit_code = (hint, 0) if hint else (observation.output, observation.exit_code)
    return describe_result(output, exit_code, observation.steps_left)


@dataclass
class ContextWindow:
    """The characters that a model is sent, for one episode. It narrows when the endpoint refuses so many."""

    chars: int

    def ask(self, model: Model, fitted_to: Callable[[int], list[Message]]) -> Completion:
        while True:
            messages = fitted_to(self.chars)
            try:
                return model(messages)
            except ContextTooLong:
                self.chars = min(self.chars, _size(messages)) * 3 // 4
                if _size(fitted_to(self.chars)) >= _size(messages):
                    raise


def _size(messages: list[Message]) -> int:
    return sum(len(message["content"]) for message in messages)


@dataclass(frozen=True)
class ChatAgent(ContextAgent):
    """Keeps nothing between episodes, so one can play many at once."""

    model: Model
    context_chars: int

    def play(self, first: Observation, context: AgentContext) -> Play[None]:
        page, observation, window = describe_page(first), first, ContextWindow(self.context_chars)
        turns: list[Turn] = []
        while not observation.done:
            reply = window.ask(self.model, lambda chars: conversation(page, turns, chars))
            reading = interpret(reply)
            context.record_reply(reply, reading.no_action)
            observation = yield reading.action
            turns.append(Turn(reading.said, describe_turn(observation, reading.hint)))
