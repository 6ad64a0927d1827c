"""Who changed a host's settings and its application before the page, and when."""

from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from oncall_env.host.git.objects import Person
from oncall_env.host.git.repository import Checkout
from oncall_env.host.inodes import Inode
from oncall_env.host.site import Site
from oncall_env.host.tree import Tree


class Trace(Enum):
    """How an edit shows in git."""

    ALONE = auto()  # as a commit of its own
    BUNDLED = auto()  # in a commit whose other hunks must stay
    UNRECORDED = auto()  # as uncommitted, until a daily autocommit sweeps it up among others
    ORIGINAL = auto()  # not at all: the first commit has it already


class FileEdit(NamedTuple):
    """Where both sides have the same text, an earlier text is made up when the history is read."""

    path: str
    before: Inode | None
    after: Inode | None


class Edit(NamedTuple):
    """What one person did at one time. Without a message, it gets one that fits its hunks."""

    files: tuple[FileEdit, ...]
    time: int
    trace: Trace
    author: str
    message: str = ""
    is_evidence: bool = False  # so git has it, even if its file is ignored


class Snapshot(NamedTuple):
    """A host's files at one time, and when each unit had last been started."""

    time: int
    inodes: Mapping[int, Inode]
    started: Mapping[str, int]


class Leak(Enum):
    MEMORY = auto()
    SOCKETS = auto()


class Shipped(NamedTuple):
    """A release, as far as its source tells of it."""

    directory: str
    version: str
    change: str
    time: int
    sections: tuple[str, ...]  # of the config, that it needs
    leaks: tuple[Leak, ...]


class History(NamedTuple):
    """`oldest_cause` is in seconds. Where it is 0, people commit and note each edit as they make it."""

    authors: tuple[str, ...] = ("root",)
    oldest_cause: int = 0
    split: str = "train"
    roots: tuple[str, ...] = ()  # the directories of settings that git keeps
    repositories: Mapping[int, Checkout] = MappingProxyType({})  # by the inode of git's own directory
    edits: tuple[Edit, ...] = ()
    releases: tuple[Shipped, ...] = ()
    known: Snapshot | None = None  # what `edits` lead up to, from when the healthy host is finished

    @property
    def secret_directories(self) -> list[str]:
        """Git's own, of the repositories that hold configs. The bare one has only source code."""
        return [each.directory for each in self.repositories.values() if not each.is_bare]


class Paged(NamedTuple):
    """What the commits of a host's repositories are made from."""

    fs: Tree
    history: History
    site: Site
    hostname: str
    seed: int
    now: int

    def person(self, name: str) -> Person:
        return Person(name, f"{name.lower().replace(' ', '.')}@{self.site.domain.partition('.')[2]}")
