"""A model's reply, read from any of the shapes that OpenAI-compatible endpoints give it."""

import json
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from oncall_env.agents.prompt import Message

_CUT_OFF = re.compile(r"length|tokens?|limit", re.IGNORECASE)
_FILTERED = re.compile(r"filter|safety|recitation|refusal|prohibited|guardrail", re.IGNORECASE)
_FAILED = re.compile(r"error|abort|insufficient", re.IGNORECASE)
_WHY_IT_ENDED = ("finish_reason", "stop_reason", "done_reason")  # as OpenAI, Anthropic and Ollama say
# A model that reasons between its calls needs these back with them, and some endpoints insist.
_REASONING_FIELDS = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
)


Fields: TypeAlias = tuple[tuple[str, Any], ...]


class EndpointError(Exception):
    """The endpoint gave no reply, which says nothing of the model's skill."""


class ContextTooLong(EndpointError):
    """The model might reply to a shorter conversation."""


class NoActionReason(StrEnum):
    CUT_OFF = "cut_off"
    FILTERED = "filtered"
    BAD_TOOL_CALL = "bad_tool_call"
    ONLY_THOUGHT = "only_thought"
    EMPTY = "empty"
    UNREADABLE = "unreadable"


class ToolCall(NamedTuple):
    name: str
    arguments: str  # as the model wrote them, which should be JSON
    id: str = ""
    to_send_back: Fields = ()


class Completion(NamedTuple):
    text: str
    reasoning: str = ""  # where the endpoint gives it apart
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    tokens: int = 0  # both together, where the endpoint says
    to_send_back: Fields = ()

    @property
    def flaw(self) -> NoActionReason | None:
        """Why nothing in it may be acted on: half of `rm -rf /var/lib/app/tmp` is another command."""
        reason = self.finish_reason or ""
        if re.search("tool_use_failed|malformed", reason, re.IGNORECASE):
            return NoActionReason.BAD_TOOL_CALL
        if _FILTERED.search(reason):
            return NoActionReason.FILTERED
        return NoActionReason.CUT_OFF if _CUT_OFF.search(reason) and "eos" not in reason.lower() else None


Model: TypeAlias = Callable[[list[Message]], Completion]


def read_completion(body: Any, max_tokens: int | None = None) -> Completion:
    """Raises EndpointError where the provider failed, and a built-in error where it is no completion."""
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = choice["message"]
    reason = next(
        (_text(part[name]) for name in _WHY_IT_ENDED for part in (choice, message) if part.get(name)), ""
    )
    if choice.get("error") or _FAILED.search(reason):
        raise EndpointError(f"the provider gave up in mid-reply: {choice.get('error') or reason}")
    prompt, completion = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    if message.get("refusal"):
        reason = "refusal"
    elif not reason and max_tokens and (completion or 0) >= max_tokens:
        reason = "length"
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    thoughts = [part for part in parts if _is_thought(part)]
    calls = message.get("tool_calls") or filter(None, [message.get("function_call")])
    return Completion(
        text=_text([part for part in parts if not _is_thought(part)]),
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning") or thoughts),
        tool_calls=tuple(map(_tool_call, calls)),
        finish_reason=reason or None,
        prompt_tokens=prompt,
        completion_tokens=completion,
        tokens=_count(usage.get("total_tokens")) or (prompt or 0) + (completion or 0),
        to_send_back=_reasoning_fields(message),
    )


def _reasoning_fields(part: Any) -> Fields:
    found = {name: part[name] for name in _REASONING_FIELDS if part.get(name)}
    return tuple(json.loads(_text(json.dumps(found, ensure_ascii=False))).items())


def _count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) else None


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and bool(
        part.get("thought") or re.search("think|reason", part.get("type", ""))
    )


def _text(part: Any) -> str:
    if isinstance(part, list):
        return "".join(map(_text, part))
    if isinstance(part, dict):
        return _text(part.get("text") or part.get("thinking") or part.get("summary"))
    return str(part or "").encode(errors="replace").decode()  # a lone surrogate could not be sent back


def _tool_call(call: Any) -> ToolCall:
    function = call.get("function") or call.get("custom") or call
    arguments = function.get("arguments", function.get("input"))
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return ToolCall(
        _text(function.get("name")), _text(written), _text(call.get("id")), _reasoning_fields(call)
    )
