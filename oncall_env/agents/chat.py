"""An agent whose actions are a chat model's replies."""

from collections.abc import Callable
from dataclasses import dataclass

from oncall_env.agents.completions import Completion, ContextTooLong, Model
from oncall_env.agents.context import AgentContext, ContextAgent
from oncall_env.agents.interpretation import interpret
from oncall_env.agents.prompt import (
    PROMPTS,
    ChatProtocol,
    Message,
    Turn,
    conversation,
    describe_page,
    describe_turn,
    size_of,
)
from oncall_env.common.protocol import Observation, Play


def take_turn(reply: Completion, protocol: ChatProtocol, number: int, context: AgentContext) -> Play[Turn]:
    """Record a reply and take its actions. `eval`, training and `TextEnv` all play through this."""
    reading, results = interpret(reply, protocol, number), []
    context.record_reply(reply, reading.no_action)
    for request in reading.requests:
        seen = yield request.action
        results.append(describe_turn(seen, request.hint))
        if seen.done:
            break
    return reading.answered(results)


@dataclass
class ContextWindow:
    """The characters that a model is sent, for one episode. It narrows when the endpoint refuses so many."""

    chars: int | None

    def ask(self, model: Model, fitted_to: Callable[[int | None], list[Message]]) -> Completion:
        while True:
            messages = fitted_to(self.chars)
            try:
                return model(messages)
            except ContextTooLong:
                refused = size_of(messages)
                self.chars = min(self.chars or refused, refused) * 3 // 4
                if size_of(fitted_to(self.chars)) >= refused:
                    raise


@dataclass(frozen=True)
class ChatAgent(ContextAgent):
    """Keeps nothing between episodes, so one can play many at once."""

    model: Model  # under the protocol `tools`, one that is offered `tool_schemas()`
    context_chars: int | None
    protocol: ChatProtocol = "text"

    def play(self, first: Observation, context: AgentContext) -> Play[None]:
        prompt, page, window = PROMPTS[self.protocol], describe_page(first), ContextWindow(self.context_chars)
        turns: list[Turn] = []
        while True:  # until whoever runs it sees the episode end
            reply = window.ask(self.model, lambda chars: conversation(prompt, page, turns, chars))
            turns.append((yield from take_turn(reply, self.protocol, len(turns), context)))
