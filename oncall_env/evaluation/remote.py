"""Calls to a server, over plain HTTP, which spares the seconds that importing OpenEnv takes."""

import time
from typing import Any

import httpx

from oncall_env.common.protocol import Action, Observation
from oncall_env.common.settings import ClientSettings

_TIMEOUT_SECONDS = 60
_TRIES_WHEN_FULL = 12


class ServerError(Exception):
    """The environment's server did not answer, or refused."""


def credentials() -> dict[str, str]:
    key = ClientSettings().api_key
    return {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}


def connect(url: str, headers: dict[str, str]) -> httpx.Client:
    limits = httpx.Limits(max_connections=None)
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT_SECONDS, limits=limits)
    except httpx.InvalidURL as error:
        raise ServerError(f"{url} is not a URL: {error}") from error


def step_in_session(url: str, session: str, action: Action) -> Observation:
    """In an episode that someone else began."""
    with connect(url, credentials()) as client:
        reply = call(client, "POST", "/step", headers={"X-Session-Id": session}, json=action.model_dump())
    return Observation.model_validate(reply["observation"], extra="ignore")


def call(client: httpx.Client, method: str, route: str, **options: Any) -> Any:
    request = client.build_request(method, route, **options)
    try:
        response = client.send(request)
        for _ in range(_TRIES_WHEN_FULL):
            wait = response.headers.get("Retry-After", "")
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE or not wait.isdigit():
                break
            time.sleep(int(wait))
            response = client.send(request)
    except httpx.HTTPError as error:
        raise ServerError(f"no answer from {request.url}: {error}") from error
    if not response.is_success or "json" not in response.headers.get("Content-Type", ""):
        raise ServerError(f"{request.url} answered {response.status_code}: {response.text[:300]}")
    return response.json()
