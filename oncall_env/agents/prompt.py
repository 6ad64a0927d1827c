"""What a model is shown. The task's id, the seed and the rewards are never part of it."""

from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from oncall_env.agents.verbs import USAGE
from oncall_env.common.protocol import Observation

# The rules and the error types come with the page.
SYSTEM_PROMPT = f"""\
You are the engineer on call. Each reply is one action, and you are shown its result. An action is a \
shell command in a ```bash block, or one of these lines; the page tells which of them apply:
{USAGE["read_log"]}
{USAGE["search_logs"]}
{USAGE["diagnose"]}
{USAGE["suggest_fix"]}
{USAGE["finish"]}"""

_TRIMMED = "[output trimmed]"


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Turn:
    """A model's reply, and what it was told in return."""

    reply: str
    result: str


def describe_page(observation: Observation) -> str:
    services = f"Services: {', '.join(observation.available_services)}"
    parts = [observation.task_description, services, observation.output, _status(observation.steps_left)]
    return "\n\n".join(part.strip() for part in parts if part.strip())


def describe_result(output: str, exit_code: int, steps_left: int) -> str:
    return f"{output.rstrip() or '(no output)'}\n{_status(steps_left, exit_code)}"


def _status(steps_left: int, exit_code: int = 0) -> str:
    return (
        f"[exit code {exit_code}, steps left: {steps_left}]" if exit_code else f"[steps left: {steps_left}]"
    )


def conversation(page: str, turns: list[Turn], max_chars: int, prompt: str = SYSTEM_PROMPT) -> list[Message]:
    """The messages for the model's next reply. The prompt and the page are always whole."""
    messages = [Message(role="system", content=prompt), Message(role="user", content=page)]
    for turn in _fitted(turns, max_chars - len(prompt) - len(page)):
        messages += [Message(role="assistant", content=turn.reply), Message(role="user", content=turn.result)]
    return messages


def _fitted(turns: list[Turn], room: int) -> list[Turn]:
    """Give up the oldest outputs first, then the oldest turns, then the middle of the latest."""
    turns = list(turns)
    for index, turn in enumerate(turns[:-1]):
        if _size(turns) > room and len(turn.result) > len(_TRIMMED):
            turns[index] = replace(turn, result=_TRIMMED)
    while len(turns) > 1 and _size(turns) > room:
        del turns[0]
    if turns and _size(turns) > room:
        reply = shortened(turns[0].reply, room // 2)
        return [Turn(reply, shortened(turns[0].result, room - len(reply)))]
    return turns


def _size(turns: list[Turn]) -> int:
    return sum(len(turn.reply) + len(turn.result) for turn in turns)


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = max(0, (limit - len(_TRIMMED)) // 2 - 1)
    return f"{text[:half]}\n{_TRIMMED}\n{text[len(text) - half :]}"
