"""What a model is shown. The task's id, the seed and the rewards are never part of it."""

import json
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

from oncall_env.agents.verbs import USAGE
from oncall_env.common.protocol import Observation

ChatProtocol: TypeAlias = Literal["text", "tools"]

# The rules and the error types come with the page.
SYSTEM_PROMPT = f"""\
You are the engineer on call. Each reply is one action, and you are shown its result. An action is a \
shell command in a ```bash block, or one of these lines; the page tells which of them apply:
{USAGE["read_log"]}
{USAGE["search_logs"]}
{USAGE["diagnose"]}
{USAGE["suggest_fix"]}
{USAGE["finish"]}"""
_TOOLS_PROMPT = """\
You are the engineer on call. Act by calling the tools; the page tells which of them apply. Each call uses \
one step, and you are shown its result. Go on until you are told that the episode is over."""
PROMPTS: dict[ChatProtocol, str] = {"text": SYSTEM_PROMPT, "tools": _TOOLS_PROMPT}
NOTHING_MORE = "The episode is over. Call no more tools."

_TRIMMED = "[output trimmed]"


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


class Turn(NamedTuple):
    """A model's reply, and what it was told in return."""

    reply: Message
    results: list[Message]


def describe_page(observation: Observation) -> str:
    services = f"Services: {', '.join(observation.available_services)}"
    parts = [observation.task_description, services, observation.output, _status(observation.steps_left)]
    return "\n\n".join(part.strip() for part in parts if part.strip())


def describe_result(output: str, exit_code: int, steps_left: int) -> str:
    return f"{output.rstrip() or '(no output)'}\n{_status(steps_left, exit_code)}"


def describe_turn(observation: Observation, hint: str) -> str:
    """The result of a step, or the hint for one without an action."""
    if observation.done:
        return NOTHING_MORE  # the last output explains the grade
    output, exit_code = (hint, 0) if hint else (observation.output, observation.exit_code)
    return describe_result(output, exit_code, observation.steps_left)


def _status(steps_left: int, exit_code: int = 0) -> str:
    return (
        f"[exit code {exit_code}, steps left: {steps_left}]" if exit_code else f"[steps left: {steps_left}]"
    )


def conversation(prompt: str, page: str, turns: list[Turn], max_chars: int | None = None) -> list[Message]:
    """The messages for the model's next reply. The prompt and the page are always whole."""
    kept = turns if max_chars is None else _fitted(turns, max_chars - len(prompt) - len(page))
    return [Message(role="system", content=prompt), Message(role="user", content=page), *_messages(kept)]


def size_of(messages: list[Message]) -> int:
    """In characters, with the calls and any reasoning that is sent back."""
    return sum(
        len(value if isinstance(value, str) else json.dumps(value))
        for message in messages
        for key, value in message.items()
        if key != "role"
    )


def _messages(turns: list[Turn]) -> list[Message]:
    return [message.copy() for turn in turns for message in (turn.reply, *turn.results)]


def _fitted(turns: list[Turn], room: int) -> list[Turn]:
    """Give up the oldest outputs first, then the oldest turns, then the middle of the latest."""
    turns = list(turns)

    def excess() -> int:
        return size_of(_messages(turns)) - room

    for index, (reply, results) in enumerate(turns[:-1]):
        if excess() > 0:
            turns[index] = Turn(reply, [_saying(min(r["content"], _TRIMMED, key=len), r) for r in results])
    while len(turns) > 1 and excess() > 0:
        del turns[0]
    if turns and excess() > 0:
        [(reply, results)] = turns
        text_room = sum(len(message["content"]) for message in (reply, *results)) - excess()
        said = shortened(reply["content"], max(text_room // 2, len(_TRIMMED)))
        share = (text_room - len(said)) // len(results)
        return [Turn(_saying(said, reply), [_saying(shortened(r["content"], share), r) for r in results])]
    return turns


def _saying(content: str, message: Message) -> Message:
    return {**message, "content": content}


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = max(0, (limit - len(_TRIMMED)) // 2 - 1)
    return f"{text[:half]}\n{_TRIMMED}\n{text[len(text) - half :]}"
