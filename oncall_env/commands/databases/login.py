"""Whom a database's client connects to, and as whom."""

import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from oncall_env.commands.applications.transfer import PATIENCE
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets.names import name_error
from oncall_env.host import network

Session = TypeVar("Session")


class NoConnection(Exception):
    """Its message is the C library's."""


def connect(
    run: Invocation,
    dial: Callable[[DatabaseLogin], Session],
    login: DatabaseLogin,
    patience: int = int(PATIENCE),
) -> Session:
    """`dial` is a network's `postgres` or `redis`. Raises NoConnection, after the wait for a timeout."""
    if not re.fullmatch(r"[0-9]{1,5}", login.port):
        raise UsageError(f'error: invalid port number: "{login.port}"')
    try:
        return dial(login)
    except network.UnknownName as error:
        raise NoConnection(name_error(error)) from None
    except ConnectionRefusedError:
        raise NoConnection("Connection refused") from None
    except TimeoutError:
        run.wait(patience)
        raise NoConnection("Connection timed out") from None


def with_uri(login: DatabaseLogin, uri: str) -> DatabaseLogin:
    try:
        parts = urlsplit(uri)
        given = (parts.hostname, parts.port, parts.username, parts.password, parts.path[1:])
    except ValueError:
        raise UsageError("error: invalid URI") from None
    return DatabaseLogin(*(unquote(str(new)) if new else old for new, old in zip(given, login, strict=True)))
