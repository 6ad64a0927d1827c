"""What a running process does. Programs are immutable: one that changes replaces itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from oncall_env.host.certificates import Certificate
from oncall_env.host.crontabs import NEVER
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.packages import Package
from oncall_env.host.signals import Signal

if TYPE_CHECKING:
    from oncall_env.host.machine import Host
    from oncall_env.host.processes import Process


class Crash(Exception):
    """A program gives up, with this message on stderr."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Program:
    """The default does nothing but exist."""

    reloads = False  # a signal makes it read its settings again
    reload_signals: tuple[Signal, ...] = (Signal.HUP,)
    wakes_at = NEVER  # when it needs a tick of its own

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
        """`child.exit` says how."""

    def problem(self, host: Host, process: Process) -> str | None:
        """What keeps it from doing its work right now."""
        return None

    @property
    def out_of_heap(self) -> str:
        """What it says as it aborts at its `heap_limit`."""
        return ""

    @property
    def peers(self) -> tuple[int, ...]:
        """The local ports that it keeps connections to."""
        return ()


IDLE = Program()


class Bundle(ABC):
    """A built script, which an interpreter finds in `Host.bundles` by its text."""

    requires: tuple[Package, ...] = ()  # what must be installed for it to start

    @abstractmethod
    def start(self, host: Host, process: Process, arguments: tuple[str, ...]) -> None:
        """Take over a process. May raise Crash."""


def option_value(arguments: tuple[str, ...], option: str) -> str | None:
    """Of `--option VALUE` or `--option=VALUE`."""
    for index, argument in enumerate(arguments):
        if argument.startswith(f"{option}="):
            return argument.partition("=")[2]
        if argument == option and arguments[index + 1 :]:
            return arguments[index + 1]
    return None
