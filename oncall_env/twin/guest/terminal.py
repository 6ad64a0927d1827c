"""The agent's shell on a guest: one interactive bash, which keeps its state from line to line."""

import itertools
import os
import re
import shlex
import signal
import socket
import time
from contextlib import suppress
from uuid import uuid4

from oncall_env.common.units import KB, MB
from oncall_env.twin.guest.machine import Guest, GuestLost

LINE_SECONDS = 30
TIMED_OUT, KILLED, CONNECTION_LOST = 124, 137, 255
_GRACE_SECONDS = 2
# As sshd gives it: in a scope, and not on a socket, where /dev/stdout could not be opened.
_SHELL = (
    "exec systemd-run --quiet --scope --collect --unit={scope} -p TasksMax=512 -p SendSIGHUP=yes bash -c "
    """'exec > >(trap "" INT; exec cat); TERM=dumb HISTFILE= exec -l bash --noediting -i +H +o history'"""
)
# bash says this whenever a signal ends a command, as in `yes | head`.
_NO_TERMINAL = re.compile(r"-bash: \[\d+: \d+ \(\d+\)\] tcsetattr: .*\n")
_KEPT = 256 * KB  # of the start of an output, and as much of its end

_logins = itertools.count(1)


class Terminal:
    """A line that ends the shell, or the machine, leaves the next one a new login."""

    def __init__(self, guest: Guest) -> None:
        self._guest, self.line_seconds = guest, float(LINE_SECONDS)
        self._login: socket.socket | None = None
        self.is_lost = False
        self._mark = uuid4().hex
        self._unread = b""  # what a background job printed after the last line had ended

    def run(self, line: str) -> tuple[str, int]:
        """The line's output and exit status."""
        if not (self.is_lost or self._is_connected()):
            try:
                self._log_in()
            except GuestLost:
                self.is_lost = True
        if self.is_lost:
            return "The host takes no login.\n", CONNECTION_LOST
        quoted = shlex.quote(line.replace("\0", ""))
        output, status = self._exchange(
            f"builtin history -s -- {quoted}; builtin eval -- {quoted} < /dev/null >&119 2>&1"
        )
        if status is not None:
            return output, status
        if not self._is_connected():
            return f"{output}Connection closed.\n", CONNECTION_LOST
        with suppress(OSError):
            os.killpg(self._pid, signal.SIGINT)  # as Ctrl-C does
        rest, status = self._receive(_GRACE_SECONDS)
        if status is not None:
            return f"{output}{rest}Interrupted after {self.line_seconds:g} seconds.\n", TIMED_OUT
        self._guest.cgroups.kill(self._cgroup)
        self.close()
        return f"{output}{rest}Killed after {self.line_seconds:g} seconds, with its shell.\n", KILLED

    def close(self) -> None:
        if self._login:
            self._login.close()
        self._login = None

    def _is_connected(self) -> bool:
        return self._login is not None and self._pid in self._guest.cgroups.pids(self._cgroup)

    def _log_in(self) -> None:
        self.close()
        self._guest.await_boot()
        scope = f"session-c{next(_logins)}.scope"
        self._cgroup, self._unread = f"payload/system.slice/{scope}", b""
        # The shell's own stderr, with the prompts, goes nowhere. That of a line is joined to its output.
        self._login = self._guest.log_in(_SHELL.format(scope=scope))
        self._exchange(f"exec 119>&1; trap '{self._print_status('!')}' EXIT")
        if not (pids := self._guest.cgroups.pids(self._cgroup)):
            self.close()
            raise GuestLost("bash did not start")
        self._pid = os.getsid(pids[0])

    def _print_status(self, ending: str) -> str:
        return f'builtin printf "{self._mark}%d{ending}" $? >&119'

    def _exchange(self, command: str) -> tuple[str, int | None]:
        assert self._login
        with suppress(OSError):
            self._login.settimeout(self.line_seconds)
            self._login.sendall(f"{command}\n{self._print_status(';')}; builtin set +enuvx\n".encode())
        return self._receive(self.line_seconds)

    def _receive(self, seconds: float) -> tuple[str, int | None]:
        """Up to the next status, which is None where time or the connection ran out first."""
        assert self._login
        output, self._unread, deadline = bytearray(self._unread), b"", time.monotonic() + seconds
        ending = re.compile(rf"{self._mark}(\d{{1,3}})([;!])".encode())
        while not (end := ending.search(output)) and (left := deadline - time.monotonic()) > 0:
            del output[_KEPT : max(_KEPT, len(output) - _KEPT)]
            self._login.settimeout(left)
            try:
                output += (chunk := self._login.recv(MB))
            except TimeoutError:
                break
            except OSError:
                chunk = b""
            if not chunk:
                self.close()
                break
        if end is None:
            return output.decode(errors="replace"), None
        self._unread = bytes(output[end.end() :])
        if end[2] == b"!":
            self.close()
        return _NO_TERMINAL.sub("", output[: end.start()].decode(errors="replace")), int(end[1])
