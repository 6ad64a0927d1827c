"""One command line while it runs: its budget, what it has read, and why it was stopped."""

import errno
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from random import Random

from oncall_env.common.rng import stream
from oncall_env.common.units import DAY, KB, MB
from oncall_env.host.change_log import Change, Verb
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import READ, FileType
from oncall_env.host.tree import os_error
from oncall_env.shell.call import Builtin, Call, Exhausted, Origin, Reply, Result
from oncall_env.shell.counting import Tally
from oncall_env.shell.login import Login
from oncall_env.shell.pipe_payloads import Contents, PipePayloads
from oncall_env.shell.tools import MISSING_TOOLS

# These end a runaway loop at the same point on every machine, which a wall-clock limit would not.
MAX_CALLS = 2_000
MAX_SIMULATED_SECONDS = DAY
MAX_EFFORT = 400_000  # see `Tree.effort`
MAX_WRAPPERS = 20  # such as sudo and timeout, around one command
MAX_ARGUMENT, MAX_ARGUMENTS = 64 * KB, MB  # characters, in one and in all
_EFFORT_TO_CALL, _BYTES_PER_EFFORT = 100, 128
KILLED = 137

_BACKGROUND = re.compile(r"""(?<![&<>|;\\])&(?=[\s)'"]|$)|\b(nohup|setsid)\s""")
_running: ContextVar["CommandRun | None"] = ContextVar("running", default=None)


def running_line() -> "CommandRun | None":
    """The line whose command has led to this code, if any."""
    return _running.get()


def _are_too_long(argv: list[str]) -> bool:
    return max(map(len, argv)) > MAX_ARGUMENT or sum(map(len, argv)) > MAX_ARGUMENTS


def _only_make_files(changes: list[Change]) -> bool:
    made = {change.number for change in changes if change.verb is Verb.CREATE}
    return bool(made) and all(change.number in made and change.verb is not Verb.DELETE for change in changes)


class CommandRun:
    def __init__(
        self,
        script: str,
        fs: Filesystem,
        builtins: Mapping[str, Builtin],
        seed: tuple[int, int],
        run_in_subshell: Callable[["CommandRun", Call], Reply],
        login: Login,
        history: list[str],
    ) -> None:
        self.login = login
        self.history = history
        self.nesting: int = outer.nesting + 1 if (outer := running_line()) else 0
        self.in_background = bool(_BACKGROUND.search(script))
        self.payloads = PipePayloads(script)
        self.tally = Tally(login.change_count)
        self.origins: list[Origin] = []
        self.said: list[str] = []
        self._said_size = 0
        self.descriptors: dict[str, bytes] = {}  # the process substitutions among a command's arguments
        self.fault: BaseException | None = None
        self.stopped = False
        self.last_duration = 0  # of the latest command, in simulated seconds
        self._replies: list[str] = []
        self._read: dict[int, bytes] = {}  # by identity, since a loop may read one file many times
        self._fs = fs
        self._builtins = builtins
        self._seed = seed
        self._run_in_subshell = run_in_subshell
        self._calls = 0
        self._draws = 0
        self._depth = 0
        self._started = fs.clock.now
        self._effort_limit = fs.effort + MAX_EFFORT

    def spend(self, size: int = 0, *, effort: int = 0) -> None:
        self._fs.effort += effort + size // _BYTES_PER_EFFORT
        if self.stopped or self._fs.effort > self._effort_limit:
            self.stopped = True
            raise Exhausted

    def end(self) -> None:
        """Charge for what was not counted, so that cron does not start a runaway over and over."""
        if self.stopped:
            self._fs.effort += MAX_EFFORT

    def abort(self, fault: BaseException) -> None:
        """Stop for a fault in our own code, which is raised again once the interpreter has returned."""
        if not isinstance(fault, Exhausted):
            self.fault = self.fault or fault
        self.stopped = True

    def execute(self, call: Call) -> Reply:
        self._calls += 1
        before = self._fs.clock.now
        if self._calls > MAX_CALLS or before - self._started > MAX_SIMULATED_SECONDS:
            self.stopped = True
        if self._depth > MAX_WRAPPERS or self._fs.effort > self._effort_limit:
            self.stopped = True
        if self.stopped:
            return Reply(exit_code=KILLED)
        arguments = " ".join(call.argv)
        self.note_said(arguments)
        if len(arguments) > MAX_ARGUMENT and _are_too_long(call.argv):
            reply = Reply(stderr=f"bash: {call.name}: Argument list too long\n", exit_code=126)
        elif builtin := self._builtins.get(call.name):
            self._depth += 1
            token = _running.set(self)
            try:
                reply = builtin(call)
            finally:
                _running.reset(token)
            self._depth -= 1
        elif call.name in MISSING_TOOLS:
            reply = Reply(stderr=f"bash: {call.name}: command not found\n", exit_code=127)
        else:
            reply = self._run_in_subshell(self, call)
        if sources := (*reply.sources, *[reply.stdout] * bool(reply.reports and reply.stdout)):
            self.origins.append(Origin((call.name, *call.argv), call.cwd, sources))
        self._replies += reply.stdout, reply.stderr
        self.last_duration = self._fs.clock.now - before
        self._fs.effort += _EFFORT_TO_CALL + len(reply.stdout) // _BYTES_PER_EFFORT
        return reply

    def execute_counted(self, call: Call) -> Reply:
        """For a call that the line makes itself. `sudo bash -c` counts as what it runs."""
        self.tally.note_changes()
        before, earlier = self.tally.total, len(self._fs.changes.entries)
        reply = self.execute(call)
        if not _only_make_files(self._fs.changes.entries[earlier:]):  # so that a backup is free
            self.tally.total = max(self.tally.total, before + 1)
        self.tally.note_changes()
        return reply

    def take_in(self, result: Result, effort: int) -> None:
        """Of a unit or a job that this line has set off. Its effort has a limit of its own."""
        self._effort_limit += effort
        if self._fs.changes.recording:
            self.tally.total += result.commands
            self.origins += result.origins
            for text in result.said:
                self.note_said(text)

    def note_said(self, text: str) -> None:
        """Past a megabyte, the grader takes everything as said."""
        if text and self._said_size <= MB:
            self.said.append(text)
            self._said_size += len(text)

    def given(self) -> list[str]:
        """The text that the interpreter has had from files and from our commands."""
        return [*self._replies, *(data.decode(errors="replace") for data in self._read.values())]

    def result(self, output: str, exit_code: int) -> Result:
        sources = [source for origin in self.origins for source in origin.sources]
        commands, looks = max(1, self.tally.total), self.tally.since_last_change
        return Result(output, exit_code, commands, sources, self.origins, self.said, looks)

    def read(self, path: str) -> Contents:
        """A file's contents. Unless the operator wrote them, they are among the line's sources."""
        node = self._fs.access(path, self._fs.actor, READ)
        if node.kind is FileType.DIRECTORY:
            raise os_error(errno.EISDIR, path)
        if node.kind is FileType.DEVICE:
            data = self._read_device(self._fs.realpath(path))
            self.spend(len(data))
            return Contents(data, len(data))
        if self._fs.holders.get(node.number):  # a log, which may lag behind the clock
            self.login.catch_up()
            node = self._fs.inodes.get(node.number, node)
        data = node.data
        self._read[id(data)] = data
        self.spend(len(data))
        if not node.edited and not data.startswith(b"\x7fELF"):  # searching programs for evidence is slow
            self.origins.append(Origin(("cat", path), "/", (data.decode(errors="replace"),)))
        return Contents(data, max(node.size, len(data)))

    def read_descriptor(self, path: str) -> Contents:
        if path not in self.descriptors:
            raise os_error(errno.ENOENT, path)
        return self.payloads.into_file(path, self.descriptors[path])

    def _read_device(self, path: str) -> bytes:
        if path == "/dev/zero":
            return bytes(MB)
        return self.random().randbytes(16 * KB) if path.endswith("random") else b""

    def random(self) -> Random:
        self._draws += 1
        return stream(*self._seed, self._draws)
