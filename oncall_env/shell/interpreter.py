"""One bashkit instance, wired to our filesystem and our commands."""

import contextlib
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import bashkit

from oncall_env.host.accounts import ROOT, User
from oncall_env.host.filesystem import Filesystem
from oncall_env.shell.abi import export
from oncall_env.shell.bridge import Bridge
from oncall_env.shell.budget import LONGEST_PATIENCE, Meter
from oncall_env.shell.call import Call
from oncall_env.shell.command_run import KILLED, CommandRun
from oncall_env.shell.open_files import allow_open_files
from oncall_env.shell.tools import MISSING_TOOLS
from oncall_env.shell.wording import RUNAWAY, reword

_AS_AT_LOGIN = "declare +x UID EUID; shopt -s expand_aliases"
# The interpreter's own history holds our scripts. A child shell would list them, where bash's has none.
_FORGET_HISTORY = "builtin history -c; "
_SET_BY_BASH = ("BASH", "SHOPT_", "_", "EUID", "UID", "PPID", "PIPESTATUS", "SHELLOPTS", "PWD")

# An instance holds three descriptors, so the usual soft limit would allow about 300 episodes.
allow_open_files(65_536)


class ShellState(NamedTuple):
    """What a shell keeps between command lines."""

    cwd: str
    env: Mapping[str, str]
    definitions: str = ""  # a script that sets the other variables and the aliases
    has_aliases: bool = False
    functions: str = ""


class ScriptResult(NamedTuple):
    chunks: list[tuple[str, str]]  # stdout and stderr, as they came
    exit_code: int
    worn_out: bool = False  # the instance has used up its lifetime's allowance of commands


class _Dispatcher:
    """Takes the interpreter's calls. It holds the instance only during a run, or neither would be freed."""

    line: CommandRun
    bash: bashkit.Bash
    user: User
    deadline: int | None

    def __init__(self, fs: Filesystem, bridge: Bridge) -> None:
        self._fs = fs
        self._bridge = bridge
        self.chunks: list[tuple[str, str, int]] = []  # each with how long the latest command took

    def call(self, context: bashkit.BuiltinContext) -> bashkit.BuiltinResult:
        meter = self._bridge.meter
        meter.pause()
        result = self._call(context)
        meter.resume()
        return result

    def _call(self, context: bashkit.BuiltinContext) -> bashkit.BuiltinResult:
        line = self.line
        try:
            call = Call(
                context.name, context.argv, context.stdin, context.env, context.cwd,
                line.in_background, self.user, self.deadline, line,
            )  # fmt: skip
            for word in call.argv:
                if word.startswith("/dev/fd/") and context.fs.exists(word):
                    with contextlib.suppress(RuntimeError):  # it is open for writing
                        line.descriptors[word] = context.fs.read_file(word)
            with self._fs.acting_as(ROOT):
                reply = line.execute_counted(call)
            result = bashkit.BuiltinResult(reply.stdout, reply.stderr, reply.exit_code)
        except BaseException as fault:  # the interpreter would show it to the agent
            line.abort(fault)
            result = bashkit.BuiltinResult()
        if line.stopped or self.expired:
            self.bash.cancel()
        return result

    @property
    def expired(self) -> bool:
        return self.deadline is not None and self._fs.clock.now >= self.deadline

    def collect(self, stdout: str, stderr: str) -> None:
        self.chunks.append((stdout, stderr, self.line.last_duration))
        if self.line.stopped:
            self.bash.cancel()
        if self._bridge.meter.pause():  # a sign of life
            self._bridge.meter.resume()


class Interpreter:
    def __init__(self, fs: Filesystem, names: Collection[str], state: ShellState, seed: int) -> None:
        self._fs = fs
        self.scripts_run = 0
        self._bridge = Bridge(fs)
        self._dispatcher = _Dispatcher(fs, self._bridge)
        self._bash = bashkit.Bash(
            username="root",
            hostname=state.env.get("HOSTNAME", "localhost"),
            cwd=state.cwd,
            env={**state.env, "UID": "0", "EUID": "0"},  # read-only, so only this can set them
            timeout_seconds=LONGEST_PATIENCE,
            custom_builtins=dict.fromkeys([*names, *MISSING_TOOLS], self._dispatcher.call),
        )
        user = f"export USER={_quoted(state.env['USER'])}; " if "USER" in state.env else ""  # or it is root
        self.configure(f"{_AS_AT_LOGIN}; {user}RANDOM={seed % 2**31}\n{state.definitions}\n{state.functions}")
        self._bash.mount("/", export(self._bridge))

    def configure(self, script: str) -> str:
        """Run a script of our own that touches no file and calls no command."""
        return self._bash.execute_sync(script).stdout

    def run(
        self, script: str, line: CommandRun, user: User = ROOT, deadline: int | None = None
    ) -> ScriptResult:
        """Raises Overrun or Starved."""
        dispatcher, bash = self._dispatcher, self._bash
        self.scripts_run += 1
        self._bridge.line = dispatcher.line = line
        self._bridge.meter = meter = Meter(bash.cancel)
        dispatcher.bash, dispatcher.user, dispatcher.deadline, dispatcher.chunks = bash, user, deadline, []

        def execute(seconds: float) -> bashkit.ExecResult:
            return bash.execute_sync(_FORGET_HISTORY + script, dispatcher.collect, timeout_seconds=seconds)

        try:
            with self._fs.acting_as(user):
                result = meter.run(execute)
        finally:
            del self._bridge.line, self._bridge.meter, dispatcher.line, dispatcher.bash

        @cache
        def given() -> str:
            state = self.state("")
            return "\0".join([script, *line.given(), *state.env.values(), state.definitions])

        chunks = [
            (reword(stdout, seconds, script, given), reword(stderr, seconds, script, given))
            for stdout, stderr, seconds in dispatcher.chunks
        ]
        dispatcher.chunks = []
        if line.stopped or dispatcher.expired:
            bash.clear_cancel()
            return ScriptResult(chunks, KILLED)
        if not result.error:
            return ScriptResult(chunks, result.exit_code)
        message, exit_code = _explain(result.error)
        return ScriptResult([*chunks, ("", message)], exit_code, "session" in result.error)

    def state(self, functions: str) -> ShellState:
        shell = self._bash.shell_state()
        lines = [
            f"{name}={_quoted(value)}"
            for name, value in sorted(shell.variables.items())
            if shell.env.get(name) != value and not name.startswith(_SET_BY_BASH)
        ]
        for flag, arrays in (("-a", shell.arrays), ("-A", shell.assoc_arrays)):
            for name in sorted(arrays):
                if not name.startswith(_SET_BY_BASH):
                    pairs = sorted(arrays[name].items())
                    items = " ".join(f"[{_quoted(str(key))}]={_quoted(value)}" for key, value in pairs)
                    lines.append(f"declare {flag} {name}=({items})")
        lines += [f"alias {name}={_quoted(value)}" for name, value in sorted(shell.aliases.items())]
        return ShellState(shell.cwd, dict(shell.env), "\n".join(lines), bool(shell.aliases), functions)


def _quoted(text: str) -> str:
    """shlex.quote would hold the GIL for a tenth of a second over the largest variable."""
    return "'" + text.replace("'", "'\\''") + "'"


def _explain(error: str) -> tuple[str, int]:
    """The message and exit code for an error that ended the whole script."""
    if "limit" in error or "timeout" in error:
        return RUNAWAY, KILLED
    if error.startswith("parse error"):
        return f"bash: {error.partition(': ')[2]}\n", 2
    return f"bash: {error.removeprefix('io error: ')}\n", 1
