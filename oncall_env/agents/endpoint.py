"""A chat model behind any OpenAI-compatible endpoint."""

import hashlib
import re
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx
from openai import APIConnectionError, APIStatusError, OpenAI

from oncall_env.agents.completions import Completion, ContextTooLong, EndpointError, Model, read_completion
from oncall_env.agents.extra_body import secrets_in, without_secrets
from oncall_env.agents.prompt import Message
from oncall_env.agents.tools import ToolSchema
from oncall_env.common.settings import ModelSettings

_OPENAI = "https://api.openai.com/v1"
_HUGGING_FACE_ROUTER = "https://router.huggingface.co/v1"
_HUGGING_FACE = (".huggingface.co", ".huggingface.cloud")  # not hf.space, where anyone's code runs
_TOO_LONG = re.compile(
    r"context[ _-]?(length|window|size|limit)|max(imum)?[ _](model|prompt|input)[ _]len"
    r"|(prompt|input|request|messages?)( is| are)? too (long|large)|`inputs` (tokens|must)|input token count"
    r"|too many (input )?tokens|reduce the length",
    re.IGNORECASE,
)
_MODELS_MISTAKES = ("tool_use_failed", "output_parse_failed")


def _key_for(host: str, settings: ModelSettings) -> str:
    token, key = (
        each.get_secret_value() if each else "" for each in (settings.hf_token, settings.openai_api_key)
    )
    if not f".{host}".endswith(_HUGGING_FACE):
        return key
    return token or ("" if key.startswith("sk-") else key)  # OpenAI's own key is of no use there


class Endpoint:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        usual = _HUGGING_FACE_ROUTER if settings.hf_token and not settings.openai_api_key else _OPENAI
        try:
            self._url = httpx.URL(settings.base_url or usual)
        except httpx.InvalidURL as error:
            raise OSError(f"API_BASE_URL is not a URL: {error}") from None
        self.host = self._url.host  # the whole URL may hold a secret, and errors are recorded
        self._key = _key_for(self.host, settings)
        self._client = OpenAI(
            base_url=str(self._url),
            api_key=self._key or "none",  # a local server needs no key, but the client does
            timeout=settings.model_timeout_seconds,
            max_retries=settings.model_retries,
        )
        # Servers that know only the older name ignore the newer, so that one comes second.
        self._limit_name = "max_tokens"
        self.context_chars = settings.context_chars
        self.name = settings.model_name + (
            "" if settings.temperature is None else f"@{settings.temperature:g}"
        )

    @property
    def settings(self) -> dict[str, Any]:
        """All that shapes a reply, and no secret."""
        url, chosen = self._url, self._settings
        path = hashlib.sha256(url.raw_path.rstrip(b"/")).hexdigest()[:8]
        return {
            "endpoint": f"{url.scheme}://{url.netloc.decode()} (path {path})",
            "model": chosen.model_name,
            **chosen.model_dump(include={"temperature", "max_tokens", "context_chars", "reasoning_effort"}),
            "extra_body": without_secrets(chosen.extra_body) or None,
        }

    def __reduce__(self) -> tuple[type, tuple[ModelSettings]]:
        """Another process makes a client of its own."""
        return Endpoint, (self._settings,)

    def offering(self, tools: Sequence[ToolSchema]) -> Model:
        """The same model, with these tools in every request."""
        return partial(self, tools=tools)

    def __call__(self, messages: list[Message], tools: Sequence[ToolSchema] = ()) -> Completion:
        """Raises EndpointError, or ContextTooLong."""
        settings, limit_name = self._settings, self._limit_name
        options: dict[str, Any] = {
            "temperature": settings.temperature,
            limit_name: settings.max_tokens,
            "reasoning_effort": settings.reasoning_effort,
            "tools": tools or None,
            "extra_body": settings.extra_body or None,
        }
        request = {"model": settings.model_name, "messages": messages}
        request |= {name: value for name, value in options.items() if value is not None}
        try:
            status, body = self._post_until_answered(request)
            problem = _problem_in(status, body)
            if problem is None:
                return read_completion(body, settings.max_tokens)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise EndpointError(f"{self.host} sent no chat completion; check API_BASE_URL") from error
        text = f"{problem.get('message') or problem} ({problem.get('code') or status})"
        if problem.get("code") in _MODELS_MISTAKES:
            return Completion(str(problem.get("failed_generation") or ""), finish_reason="tool_use_failed")
        message = f"{self.host} answered {status}: {self._hiding_secrets(text)}"
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE or (status != 429 and _TOO_LONG.search(text)):
            raise ContextTooLong(message[:1000])
        if "max_tokens" in request and re.search(r"max_completion_tokens|(?i:unsupported).*max_tokens", text):
            self._limit_name = "max_completion_tokens"
            return self(messages, tools)
        raise EndpointError(message[:1000])

    def _hiding_secrets(self, text: str) -> str:
        """An endpoint may quote the request that it refuses."""
        for secret in filter(None, [self._key, *secrets_in(self._settings.extra_body)]):
            text = text.replace(secret, "[key]")
        return text

    def _post_until_answered(self, request: dict[str, Any]) -> tuple[int, Any]:
        """The client tries again after a 429 or a 5xx, but not where a gateway has put one inside a 200."""
        for attempt in range(self._settings.model_retries):
            status, body = self._post(request)
            problem = _problem_in(status, body) if status == httpx.codes.OK else None
            if not (problem and re.fullmatch(r"429|5\d\d", str(problem.get("code")))):
                return status, body
            time.sleep(min(0.25 * 2**attempt, 8))
        return self._post(request)

    def _post(self, request: dict[str, Any]) -> tuple[int, Any]:
        """The status and the body. The client's own parsing would drop what only some providers send."""
        try:
            return 200, self._client.chat.completions.with_raw_response.create(**request).http_response.json()
        except APIStatusError as error:
            return error.status_code, {"error": error.body or error.message}
        except APIConnectionError as error:
            raise EndpointError(f"no answer from {self.host}: {error.__cause__ or error}") from error


def _problem_in(status: int, body: Any) -> dict[str, Any] | None:
    """A gateway that has already said 200 puts its provider's error in the body."""
    problem = body.get("error") or (body if body.get("object") == "error" else None)
    if problem is None and status == httpx.codes.OK:
        return None
    return problem if isinstance(problem, dict) else {"message": problem}
