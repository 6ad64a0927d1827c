"""What passes between the shell and a command written in Python."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from oncall_env.host.accounts import ROOT, User
from oncall_env.shell.pipe_payloads import Contents, PipePayloads


class Reply(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0
    reports: bool = False  # stdout describes the world, and so can be evidence
    sources: Sequence[str] = ()  # other text of the world's that the command drew on


class Exhausted(Exception):
    """The command line has used up what it may, and is being killed."""


class Caller(Protocol):
    """What a command may ask of the command line that runs it."""

    payloads: PipePayloads
    history: list[str]  # the command lines so far, as they were typed

    def spend(self, size: int = 0, *, effort: int = 0) -> None:
        """Count `size` bytes handled, and other work. Raises Exhausted, so call it where a stop is safe."""

    def read(self, path: str) -> Contents:
        """Read a file or a device, and note it among the sources."""

    def read_descriptor(self, path: str) -> Contents:
        """Read a process substitution: the /dev/fd/63 of `<(...)`."""

    def execute(self, call: "Call") -> Reply:
        """Run another command, as sudo and `find -exec` do."""


class Call(NamedTuple):
    name: str
    argv: list[str]  # without the name
    stdin: str | None
    env: Mapping[str, str]
    cwd: str
    in_background: bool = False  # the command line holds a `&`, nohup or setsid
    user: User = ROOT
    deadline: int | None = None  # when `timeout` ends it, on the simulated clock
    caller: Caller | None = None


Builtin: TypeAlias = Callable[[Call], Reply]


class Origin(NamedTuple):
    """A command by which the world put out some text."""

    argv: tuple[str, ...]  # with the name
    cwd: str
    sources: tuple[str, ...]


class Result(NamedTuple):
    """What one command line came to."""

    output: str  # stdout and stderr, in order
    exit_code: int
    commands: int  # its effort: see `Tally`
    sources: list[str]  # what the world put out meanwhile: reports, and the unedited files that were read
    origins: Sequence[Origin] = ()  # of those sources
    said: Sequence[str] = ()  # what the operator gave to commands and files, as the shell expanded it
    closing_looks: int = 0  # those of its commands that came after its last change
