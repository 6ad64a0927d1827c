"""How a command is declared, and what it is handed when it runs."""

import errno
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, TypeAlias

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.options import HelpWanted, Options, UsageError, parse, usage
from oncall_env.host.accounts import ROOT
from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.machine import Host
from oncall_env.host.tree import os_error
from oncall_env.shell.call import Call, Caller, Exhausted, Reply
from oncall_env.shell.command_run import KILLED, MAX_SIMULATED_SECONDS
from oncall_env.shell.pipe_payloads import Contents
from oncall_env.shell.wording import version_of

_EFFORT_TO_PRINT = 10
_LINES_PER_CHECK = 100  # so that ordinary output pays nothing for being counted


class Invocation:
    """One run of a command: its host, its arguments, and what it has printed so far."""

    def __init__(self, host: Host, call: Call, *, reports: bool = False) -> None:
        self.host = host
        self.call = call
        self.options = Options([], call.argv)
        self.exit_code = 0
        self.stdout: list[str] = []
        self.stderr: list[str] = []
        self.reports = reports
        self.sources: list[str] = []  # text of the world's, where not all of stdout is

    @property
    def caller(self) -> Caller:
        assert self.call.caller, "this command runs only in a shell"
        return self.call.caller

    def spend(self, size: int = 0, *, effort: int = 0) -> None:
        """End the command here if its line has done too much."""
        if self.call.caller:
            self.call.caller.spend(size, effort=effort)

    @property
    def operands(self) -> list[str]:
        return self.options.operands

    def path(self, operand: str) -> str:
        """The operand as an absolute path. An empty one names nothing, not the working directory."""
        self.spend()
        return operand if operand.startswith("/") else posixpath.join(self._real_cwd, operand or "\0")

    @cached_property
    def _real_cwd(self) -> str:
        """Resolved once, because the command may replace a link that the shell came through."""
        try:
            return self.host.fs.resolve(self.call.cwd, user=ROOT)[0]
        except OSError:
            return self.call.cwd

    def read(self, operand: str) -> Contents:
        """A file, or stdin for `-`. What the operator could have made up stops the output being a report."""
        if operand in ("-", "/dev/stdin"):
            self.reports = False
            return self.caller.payloads.into_command(self.call.name, (self.call.stdin or "").encode())
        path = self.path(operand)
        if path.startswith("/dev/fd/"):  # a process substitution, which only the interpreter can open
            self.reports = False
            return self.caller.read_descriptor(path)
        if self.host.fs.stat(path).edited:
            self.reports = False
        return self.caller.read(path)

    def read_to_parse(self, operand: str) -> str:
        if len(data := self.read(operand).data) > MAX_SETTINGS_BYTES:
            raise os_error(errno.EFBIG, operand)
        self.spend(effort=len(data))
        return data.decode(errors="replace")

    def require_operands(self, what: str = "operand") -> None:
        if not self.operands:
            raise UsageError(f"missing {what}\nTry '{self.call.name} --help' for more information.")

    def confirm(self, question: str) -> bool:
        """Ask on stderr. With nothing on stdin the answer is no."""
        self.stderr.append(f"{self.call.name}: {question}? ")
        return (self.call.stdin or "").lower().startswith("y")

    def execute(self, call: Call) -> int:
        """Run another command and pass its output on."""
        self.spend()
        reply = self.caller.execute(call)
        self.stdout.append(reply.stdout)
        self.stderr.append(reply.stderr)
        return reply.exit_code

    def wait(self, seconds: int) -> None:
        """Let simulated time pass, though not beyond the deadline of a `timeout`."""
        if self.call.deadline is not None:
            seconds = min(seconds, self.call.deadline - self.host.clock.now)
        for waited in range(0, min(seconds, MAX_SIMULATED_SECONDS), self.host.longest_wait):
            self.spend()
            with self.host.fs.acting_as(ROOT):
                self.host.advance(min(seconds - waited, self.host.longest_wait))

    def write(self, text: str) -> None:
        self.spend(len(text))
        self.stdout.append(text)

    def print(self, line: str = "") -> None:
        self.stdout.append(f"{line}\n")
        if not len(self.stdout) % _LINES_PER_CHECK:
            self.spend(effort=_LINES_PER_CHECK * _EFFORT_TO_PRINT)

    def warn(self, line: str) -> None:
        self.stderr.append(f"{line}\n")

    def fail(self, message: str, exit_code: int = 1) -> None:
        """Report an error under the command's name. The command may carry on."""
        self.warn(f"{self.call.name}: {message}")
        self.exit_code = exit_code

    @contextmanager
    def attempt(self, what: str, exit_code: int = 1) -> Iterator[None]:
        """Report a filesystem error as `name: what: No such file or directory`, and carry on."""
        self.spend()
        try:
            yield
        except OSError as error:
            self.fail(f"{what}: {error.strerror}", exit_code)


Body: TypeAlias = Callable[[Invocation], None]


class Command(NamedTuple):
    body: Body
    spec: str | None
    directory: str | None
    usage_status: int
    reports: bool
    as_caller: bool = False
    needs_cluster: bool = False

    def __call__(self, host: Host, call: Call) -> Reply:
        call = call._replace(name=posixpath.basename(call.name))
        run = Invocation(host, call, reports=self.reports)
        try:
            if call.argv == ["--version"] and (version := version_of(call.name)):
                return Reply(f"{version}\n")
            if self.spec is not None:
                run.options = parse(self.spec, call.argv)
            with host.fs.acting_as(call.user if self.as_caller else ROOT):
                self.body(run)
        except HelpWanted as wanted:
            return Reply(usage(call.name, wanted.spec))
        except UsageError as error:
            run.fail(str(error), self.usage_status)
        except RecursionError:
            run.fail("nested too deeply", self.usage_status)
        except Exhausted:
            return Reply(exit_code=KILLED)
        return Reply("".join(run.stdout), "".join(run.stderr), run.exit_code, run.reports, run.sources)


COMMANDS: dict[str, Command] = {}


def command(
    names: str,
    spec: str | None = "",
    *,
    directory: str | None = "/usr/bin",
    usage_status: int = 1,
    reports: bool = False,
    as_caller: bool = False,
) -> Callable[[Body], Body]:
    """Register a command under each of its space-separated names. One off the PATH is named by its path.

    `spec` is its options, or None where the body reads `run.call.argv` itself. `directory` holds its
    executable, if it has one. `reports` says that its stdout describes the host and so can be evidence.
    `as_caller` binds it by the file permissions of the user that `sudo -u` names; others act as root.
    """

    def register(body: Body) -> Body:
        declared = Command(body, spec, directory, usage_status, reports, as_caller)
        COMMANDS.update(dict.fromkeys(names.split(), declared))
        return body

    return register


ClusterBody: TypeAlias = Callable[[Invocation, Workstation], None]


def cluster_command(name: str, spec: str | None = None) -> Callable[[ClusterBody], ClusterBody]:
    """Register a command that only the operator's workstation has.

    Its output is evidence only where it sets `run.reports`, or adds to `run.sources`.
    """

    def register(body: ClusterBody) -> ClusterBody:
        def on_workstation(run: Invocation) -> None:
            assert isinstance(run.host, Workstation)
            body(run, run.host)

        COMMANDS[name] = Command(on_workstation, spec, "/usr/local/bin", 1, reports=False, needs_cluster=True)
        return body

    return register
