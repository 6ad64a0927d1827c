"""Who may call: whoever has the API key, where there is one, and no other site's page."""

import base64
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_REFUSAL = {"detail": "This server needs its API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`."}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class ApiKeyGuard:
    """Every route but /health needs the key. A browser is asked for it as a password, with any name."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/health" or self._admits(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            is_browser = _is_browser(Headers(scope=scope))
            challenge = 'Basic realm="oncall-env", charset="UTF-8"' if is_browser else "Bearer"
            await JSONResponse(_REFUSAL, 401, {"WWW-Authenticate": challenge})(scope, receive, send)
        else:
            await WebSocketClose()(scope, receive, send)  # before the handshake, this is a 403

    def _admits(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = [headers.get("x-api-key", "").encode("latin-1")]
        if scheme.lower() == "bearer":
            offered.append(token.strip().encode("latin-1"))
        elif scheme.lower() == "basic":
            with suppress(ValueError):
                offered.append(base64.b64decode(token).partition(b":")[2])
        return any(secrets.compare_digest(key, self._key) for key in offered)


class OtherSitesGuard:
    """Any page that an operator opens can post to loopback, or point a name of its own there."""

    def __init__(self, app: ASGIApp, loopback_only: bool = False) -> None:
        self._app, self._loopback_only = app, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not (objection := self._objection(scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await JSONResponse({"detail": objection}, 403)(scope, receive, send)
        else:
            await WebSocketClose()(scope, receive, send)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        name, port = _name_and_port(headers.get("host", ""))
        is_browser = "origin" in headers or _is_browser(headers)  # a page's GET of its own site has no Origin
        if ("origin" in headers and not _is_own_page(headers)) or (
            is_browser and _is_rebound(name, port, scope)
        ):
            return "This server takes no requests from other sites' pages."
        if self._loopback_only and not is_loopback(name):
            return "Without ONCALL_API_KEY, this server answers only to localhost and loopback addresses."
        return None


def _is_browser(headers: Headers) -> bool:
    return headers.get("user-agent", "").startswith("Mozilla/")


def _name_and_port(host: str) -> tuple[str, int | None]:
    with suppress(ValueError):
        address = urlsplit(f"//{host}")
        return address.hostname or "", address.port
    return "", None


def _is_own_page(headers: Headers) -> bool:
    """Behind a proxy that changes `Host`, the others tell. Another site's page can set none of them."""
    hosts = [headers.get("host"), headers.get("x-forwarded-host", "").partition(",")[0].strip() or None]
    return headers.get("sec-fetch-site") == "same-origin" or headers["origin"].partition("://")[2] in hosts


def _is_rebound(name: str, port: int | None, scope: Scope) -> bool:
    """Whether a browser came straight to our loopback port under a stranger's name. A proxy has another."""
    address, own_port = scope.get("server") or ("", None)
    if not is_loopback(address) or port != own_port:
        return False
    with suppress(ValueError):
        ip_address(name)
        return False
    return not (name in ("localhost", socket.gethostname().lower()) or name.endswith(".localhost"))
