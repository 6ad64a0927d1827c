"""What the operator did to the host, as opposed to what the host did by itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple


class Verb(Enum):
    """The kinds of change that the operator can make."""

    CREATE = auto()  # the target of the file verbs is a path
    WRITE = auto()
    DELETE = auto()
    RETAG = auto()  # mode, owner or time
    START = auto()  # the target of the unit verbs is a unit's name
    STOP = auto()
    RELOAD = auto()
    SIGNAL = auto()  # the target is the process's unit
    SPAWN = auto()
    MOUNT = auto()
    CONFIGURE = auto()  # what is neither a file nor a process, such as the firewall
    REBOOT = auto()


FILE_VERBS = (Verb.CREATE, Verb.WRITE, Verb.DELETE, Verb.RETAG)


class Change(NamedTuple):
    """One thing that the operator did, and what it was done to."""

    verb: Verb
    target: str
    number: int = 0  # the inode or the pid


class ChangeLog:
    """What the operator changed, in order. Its consequences are left out, under `with changes.paused:`."""

    def __init__(self, entries: tuple[Change, ...] = ()) -> None:
        self.entries = list(entries)
        self.touches = 0  # changes that no grader holds against anyone
        self.paused = _Pause()
        # Hears what the code that paused the log does itself, without the consequences.
        self.onlooker: Callable[[Change], None] | None = None

    @property
    def recording(self) -> bool:
        return not self.paused.depth

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """For the operator's own script, when the host runs it."""
        depth, self.paused.depth = self.paused.depth, 0
        try:
            yield
        finally:
            self.paused.depth = depth

    def record(self, verb: Verb, target: str, number: int = 0) -> None:
        if not self.paused.depth:
            self.entries.append(Change(verb, target, number))
        elif self.onlooker and self.paused.depth == 1:
            self.onlooker(Change(verb, target, number))


class _Pause:
    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
