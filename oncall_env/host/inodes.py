"""The immutable pieces of a filesystem. Copies of a host share them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from oncall_env.common.units import KB
from oncall_env.host.accounts import User

BLOCK = 4096
MAX_SETTINGS_BYTES = 64 * KB  # that a program parses, with the files that it includes
READ, WRITE, EXECUTE = 4, 2, 1

T = TypeVar("T")


class Deferred(Generic[T]):
    """A value that is built when first needed. Most logs are never read."""

    __slots__ = ("_arguments", "_build", "_value")

    def __init__(self, build: Callable[..., T], *arguments: Any) -> None:
        self._build = build
        self._arguments = arguments
        self._value: T | None = None

    def get(self) -> T:
        if self._value is None:
            self._value = self._build(*self._arguments)
        return self._value


Chunk: TypeAlias = bytes | Deferred[str]


class FileType(Enum):
    """What an inode is. Sockets and pipes are not stored."""

    FILE = auto()
    DIRECTORY = auto()
    SYMLINK = auto()
    DEVICE = auto()


class Inode(NamedTuple):
    """A file, directory, link or device, without its name. Changing one makes a new one."""

    number: int
    kind: FileType
    volume: str
    mode: int  # permission bits only
    owner: str
    group: str
    mtime: int
    size: int = 0  # as listings show it; a 40 GB log stores a few KB
    chunks: tuple[Chunk, ...] = ()
    entries: Mapping[str, int] = MappingProxyType({})
    target: str = ""
    links: int = 1  # 0 for a deleted file that is still open
    holes: int = 0  # the part of `size` that takes no space
    leads_to: int = 0  # the open file behind a link in /proc/PID/fd
    edited: bool = False  # the operator wrote some of it

    @property
    def data(self) -> bytes:
        """The stored bytes."""
        return b"".join([c if isinstance(c, bytes) else c.get().encode() for c in self.chunks])

    @property
    def settings(self) -> bytes:
        """As much as a program parses, where it has no way to refuse the file."""
        return self.data[:MAX_SETTINGS_BYTES]

    @property
    def allocated(self) -> int:
        """The bytes that it takes on its volume."""
        return 0 if self.kind is FileType.SYMLINK else -((self.holes - self.size) // BLOCK) * BLOCK

    def permits(self, user: User, access: int) -> bool:
        if user.uid == 0:
            return access != EXECUTE or self.kind is FileType.DIRECTORY or bool(self.mode & 0o111)
        if self.owner == user.name:
            return bool(self.mode >> 6 & access)
        if self.group == user.name or self.group in user.other_groups:
            return bool(self.mode >> 3 & access)
        return bool(self.mode & access)


def settings_of(nodes: Iterable[Inode]) -> Iterator[bytes]:
    """Each file's contents, cut short once they come to more than a program parses."""
    room = MAX_SETTINGS_BYTES
    for node in nodes:
        data = node.data[:room] if room else b""
        room -= len(data)
        yield data


class Volume(NamedTuple):
    """One filesystem, on a disk or in memory, with its size in bytes and where it is mounted."""

    name: str  # unique; what an inode's `volume` holds
    source: str  # as df and mount show it
    fstype: str
    mountpoint: str
    size: int
    inode_limit: int
    options: str = "rw,relatime"
    root: int = 0

    @property
    def reserve(self) -> int:
        """The space that only root may use."""
        return self.size // 20 // BLOCK * BLOCK if self.fstype == "ext4" else 0

    @property
    def survives_reboot(self) -> bool:
        return self.fstype == "ext4"
