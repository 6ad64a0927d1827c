"""Whom a database's client connects to, and as whom."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from oncall_env.commands.applications.transfer import PATIENCE
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets.names import name_error
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process


class DatabaseLogin(NamedTuple):
    host: str
    port: str
    user: str
    secret: str
    database: str = ""


class NoConnection(Exception):
    """Its message is the C library's."""


def connect(run: Invocation, login: DatabaseLogin, patience: int = int(PATIENCE)) -> Process:
    if not re.fullmatch(r"[0-9]{1,5}", login.port):
        raise UsageError(f'error: invalid port number: "{login.port}"')
    try:
        port = int(login.port)
        return network.connect(run.host, login.host, port) if login.host else _by_socket(run.host, port)
    except network.UnknownName as error:
        raise NoConnection(name_error(error)) from None
    except ConnectionRefusedError:
        raise NoConnection("Connection refused") from None
    except TimeoutError:
        run.wait(patience)
        raise NoConnection("Connection timed out") from None


def _by_socket(host: Host, port: int) -> Process:
    """A Unix socket is named for its server's port, but no firewall stands before it."""
    if port not in host.processes.ports:
        raise ConnectionRefusedError
    if (server := host.processes[host.processes.ports[port]]).stopped:
        raise TimeoutError
    return server


def with_uri(login: DatabaseLogin, uri: str) -> DatabaseLogin:
    try:
        parts = urlsplit(uri)
        given = (parts.hostname, parts.port, parts.username, parts.password, parts.path[1:])
    except ValueError:
        raise UsageError("error: invalid URI") from None
    return DatabaseLogin(*(unquote(str(new)) if new else old for new, old in zip(given, login, strict=True)))
