"""The system journal, which also holds the kernel's ring buffer."""

from collections.abc import Iterable
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple, Self

from oncall_env.common.times import format_time
from oncall_env.host.inodes import Deferred

KERNEL = "kernel"  # stands in for the unit of the kernel's messages
JOURNAL_FILE = "/var/log/journal/system.journal"


class Priority(IntEnum):
    """syslog's levels, as `journalctl -p` takes them. A lower one is more severe."""

    EMERG = 0
    ALERT = 1
    CRIT = 2
    ERR = 3
    WARNING = 4
    NOTICE = 5
    INFO = 6
    DEBUG = 7


class JournalEntry(NamedTuple):
    """One message in the journal. `line` formats it as journalctl does."""

    time: int
    unit: str  # the unit that wrote it, or that systemd wrote it about
    identifier: str
    pid: int
    message: str
    priority: Priority = Priority.INFO
    from_script: bool = False  # of the operator's

    @property
    def is_operators(self) -> bool:
        """Whether the operator chose its words, so that it can be no evidence."""
        return self.from_script or self.unit.endswith(".scope")

    @property
    def is_from_pam(self) -> bool:
        return self.message.startswith("pam_unix(")

    def line(self, hostname: str, time_pattern: str = "%b %d %H:%M:%S") -> str:
        source = f"{self.identifier}[{self.pid}]" if self.pid else self.identifier
        return f"{format_time(self.time, time_pattern)} {hostname} {source}: {self.message}"


def in_order(entries: Iterable[JournalEntry]) -> list[JournalEntry]:
    return sorted(entries, key=attrgetter("time"))


class Journal:
    def __init__(self) -> None:
        self.written: list[JournalEntry] = []
        self.history: dict[
            str, Deferred[list[JournalEntry]]
        ] = {}  # each unit's routine past, built when read
        self.boots: list[int] = []
        self._oldest = 0  # entries from before this time have been vacuumed

    def fork(self) -> Self:
        clone = type(self)()
        clone.written, clone.history, clone.boots = (
            self.written.copy(),
            self.history.copy(),
            self.boots.copy(),
        )
        clone._oldest = self._oldest
        return clone

    def entries(self, unit: str | None = None) -> list[JournalEntry]:
        """One unit's entries, or everyone's, oldest first."""
        pasts = (
            self.history.values() if unit is None else [self.history[unit]] if unit in self.history else []
        )
        entries = [entry for past in pasts for entry in past.get()]
        entries += self.written if unit is None else [entry for entry in self.written if entry.unit == unit]
        return in_order([e for e in entries if e.time >= self._oldest] if self._oldest else entries)

    def vacuum(self, before: int) -> None:
        self._oldest = max(self._oldest, before)
