"""What `/ws` needs beyond OpenEnv's handler: patience with a slow client, and silence about a lost one."""

from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send


class PatientWebSockets:
    """It must be the outermost middleware, to be handed the server's own `send`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        # A client that waits for its model answers no ping. Sessions expire by their idle time instead.
        # Set on the connection, this holds under a plain `uvicorn server:app` too.
        connection: Any = getattr(send, "__self__", None)
        if hasattr(connection, "ping_timeout"):
            connection.ping_timeout = None

        async def send_if_open(message: Message) -> None:
            # OpenEnv answers a failed send with another. It learns of the loss from its next `receive`.
            with suppress(OSError, RuntimeError):
                await send(message)

        await self._app(scope, receive, send_if_open)
