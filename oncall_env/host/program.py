"""What a running process does. Programs are immutable: one that changes replaces itself."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from oncall_env.host.certificates import Certificate
    from oncall_env.host.machine import Host
    from oncall_env.host.processes import Process


class Crash(Exception):
    """A program gives up, with these last words on stderr."""

    def __init__(self, words: str, status: int = 1) -> None:
        super().__init__(words)
        self.status = status


class Tls(Enum):
    OFF = auto()
    CHECKED = auto()
    UNCHECKED = auto()  # the client takes any certificate


class HttpRequest(NamedTuple):
    path: str = "/"
    method: str = "GET"
    token: str = ""  # from `Authorization: Bearer`
    user_agent: str = ""  # given by one client's single request
    seconds: int = 0  # for users' traffic: it stands for all the requests of the last so many seconds
    hops: int = 0
    port: int = 0  # that it arrived on
    tls: Tls = Tls.OFF

    @property
    def is_logged(self) -> bool:
        """Programs' checks on each other are not."""
        return bool(self.seconds or self.user_agent)


class HttpResponse(NamedTuple):
    status: int
    body: str
    content_type: str = "application/json"
    server: str = ""
    delay: int = 0  # whole seconds that the client waited
    from_application: bool = False  # real work, which a canned reply is not
    from_outside: bool = False


class Program:
    """The default does nothing but exist."""

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        """Do the work of the last `seconds`. May raise Crash."""

    def answer(self, host: Host, process: Process, request: HttpRequest) -> HttpResponse:
        """Reply to HTTP. Raises TimeoutError to hang, ConnectionResetError if it speaks no HTTP."""
        raise ConnectionResetError

    def certificate(self, port: int) -> Certificate | None:
        """What it shows to clients there, if it speaks TLS."""
        return None

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        """Why a client with these credentials is turned away, or None if it is let in."""
        return "Connection terminated unexpectedly"

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        """False leaves the signal its default effect."""
        return False

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        pass

    def problem(self, host: Host, process: Process) -> str | None:
        """What keeps it from doing its work right now."""
        return None

    @property
    def peers(self) -> tuple[int, ...]:
        """The local ports that it keeps connections to."""
        return ()


IDLE = Program()
