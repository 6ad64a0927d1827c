"""What promtool and amtool share: both are Go programs that speak JSON over HTTP."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from oncall_env.cluster.workstation import TOOL_PORTS
from oncall_env.commands.applications import transfer as http
from oncall_env.commands.applications.transfer import TransferError
from oncall_env.commands.network.messages import parse_url
from oncall_env.commands.registry import Invocation
from oncall_env.host.http import HttpRequest

_TIMEOUT = 30
_FAILURES = {
    TransferError.UNKNOWN_NAME: "dial tcp: lookup {host}: no such host",
    TransferError.REFUSED: "dial tcp {address}:{port}: connect: connection refused",
    TransferError.UNREACHABLE: "dial tcp {address}:{port}: i/o timeout",
    TransferError.NO_TLS: "http: server gave HTTP response to HTTPS client",
    TransferError.EMPTY_REPLY: "EOF",
    TransferError.NO_REPLY: "context deadline exceeded",
}


class CallFailed(Exception):
    """The message is worded as Go's client words it."""


class ApiResponse(NamedTuple):
    status: int
    data: Any  # None unless the body is JSON
    is_report: bool


def call(run: Invocation, method: str, address: str, body: str = "") -> ApiResponse:
    """Raises CallFailed."""
    try:
        url = parse_url(address)
    except ValueError:
        raise CallFailed(f'parse "{address}": invalid URL') from None
    outcome, peer, *_ = http.transfer(run, url, HttpRequest(method=method), _TIMEOUT, _TIMEOUT, body)
    if isinstance(outcome, TransferError):
        reason = _FAILURES[outcome].format(host=url.host, address=peer, port=url.port)
        if (
            outcome is TransferError.UNKNOWN_NAME and url.host in TOOL_PORTS
        ):  # any other is only what was typed
            run.sources.append(reason)
        raise CallFailed(f'{method.title()} "{url}": {reason}')
    is_json = outcome.content_type == "application/json" and outcome.body
    return ApiResponse(
        outcome.status, json.loads(outcome.body) if is_json else None, outcome.from_application
    )


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def label_set(labels: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{name}={quoted(value)}" for name, value in sorted(labels.items())) + "}"
