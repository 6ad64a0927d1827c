"""The read side of the filesystem: path resolution, listings and usage."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from oncall_env.host.accounts import ROOT, User
from oncall_env.host.inodes import EXECUTE, MAX_SETTINGS_BYTES, READ, FileType, Inode, Volume

PROC, SYS, CGROUP = "proc", "sys", "cgroup"
GENERATED = frozenset({PROC, SYS, CGROUP})  # the volumes whose files the kernel makes up
MAX_SYMLINKS = 40
_EFFORT_OF_PROC = 10  # whose files are made anew at each look
_DIRECTORY, _SYMLINK = (
    FileType.DIRECTORY,
    FileType.SYMLINK,
)  # looking up an enum's member is slow for a hot loop
_NO_CHANGE = nullcontext()


def os_error(code: int, path: str) -> OSError:
    """The OSError to raise for an errno, with the system's message and the path."""
    return OSError(code, os.strerror(code), path)


class Tree:
    """Paths are absolute. Failures are OSErrors with Linux's errno."""

    def __init__(self) -> None:
        self.inodes: dict[int, Inode] = {}
        self.volumes: dict[str, Volume] = {}
        self.mounted: dict[int, int] = {}  # a covered directory -> the root that covers it
        self.bytes_used: dict[str, int] = {}
        self.inodes_used: dict[str, int] = {}
        self.root = 0
        self.proc: Callable[[str], Inode | None] = lambda path: None
        self.actor = ROOT  # whose permissions bind a call that names no user
        self.effort = 0  # the real work done here, in about microseconds, but alike on every machine

    def acting_as(self, user: User) -> AbstractContextManager[None]:
        return _NO_CHANGE if user is self.actor else self._switched_to(user)

    @contextmanager
    def _switched_to(self, user: User) -> Iterator[None]:
        previous, self.actor = self.actor, user
        try:
            yield
        finally:
            self.actor = previous

    def resolve(self, path: str, *, follow: bool = True, user: User | None = None) -> tuple[str, Inode]:
        """The real path and the inode that `path` leads to."""
        found = self._follow(path, follow, user or self.actor)
        if isinstance(found, int):
            raise os_error(found, path)
        return found

    def _follow(self, path: str, follow: bool, user: User) -> tuple[str, Inode] | int:
        """Returns an errno where it fails, since most who ask only want to know, and raising is slow."""
        real, node = "", self.inodes[self.root]
        pending = path.split("/")[::-1]
        hops = 0
        self.effort += len(pending)
        while pending:
            name = pending.pop()
            if node.kind is not _DIRECTORY:
                return errno.ENOTDIR
            if name in ("", "."):
                continue
            if user.uid and not node.permits(user, EXECUTE):
                return errno.EACCES
            if name == "..":
                real, node = self.resolve(real.rpartition("/")[0])
                real = real.rstrip("/")
                continue
            child = self._child(real, node, name)
            if child is None:
                return errno.ENOENT
            if child.kind is not _SYMLINK or not (follow or pending):
                real, node = f"{real}/{name}", child
            elif child.leads_to:
                real, node = child.target, self.inodes[child.leads_to]
            elif (hops := hops + 1) > MAX_SYMLINKS:
                return errno.ELOOP
            else:
                pending += child.target.split("/")[::-1]
                self.effort += len(pending)
                if child.target.startswith("/"):
                    real, node = "", self.inodes[self.root]
        return real or "/", node

    def _child(self, path: str, directory: Inode, name: str) -> Inode | None:
        if directory.volume in GENERATED:
            self.effort += _EFFORT_OF_PROC
            return self.proc(f"{path}/{name}")
        number = directory.entries.get(name)
        if number is None:
            return None
        child = self.inodes[self.mounted.get(number, number)]
        return self.proc(f"{path}/{name}") or child if child.volume in GENERATED else child

    def stat(self, path: str, *, follow: bool = True) -> Inode:
        return self.resolve(path, follow=follow)[1]

    def find(self, path: str, *, follow: bool = True) -> Inode | None:
        found = self._follow(path, follow, self.actor)
        return None if isinstance(found, int) else found[1]

    def realpath(self, path: str) -> str:
        return self.resolve(path)[0]

    def access(self, path: str, user: User, access: int) -> Inode:
        node = self.resolve(path, user=user)[1]
        if not node.permits(user, access):
            raise os_error(errno.EACCES, path)
        return node

    def read(self, path: str, user: User | None = None) -> bytes:
        node = self.access(path, user or self.actor, READ)
        if node.kind is FileType.DIRECTORY:
            raise os_error(errno.EISDIR, path)
        return node.data

    def text(self, path: str, user: User | None = None) -> str:
        """Of a settings file."""
        if len(data := self.read(path, user)) > MAX_SETTINGS_BYTES:
            raise os_error(errno.EFBIG, path)
        self.effort += len(data) // 4
        return data.decode(errors="replace")

    def listdir(self, path: str) -> list[tuple[str, Inode]]:
        """A directory's entries by name; symlinks among them are not followed."""
        real, node = self.resolve(path)
        if node.kind is not FileType.DIRECTORY:
            raise os_error(errno.ENOTDIR, path)
        if not node.permits(self.actor, READ):
            raise os_error(errno.EACCES, path)
        self.effort += 4 * len(node.entries)
        children = ((name, self._child(real.rstrip("/"), node, name)) for name in sorted(node.entries))
        return [(name, child) for name, child in children if child]

    def walk(self, path: str) -> Iterator[tuple[str, Inode]]:
        """`path` and all below it, parents first, without following symlinks."""
        pending = [(path, self.stat(path, follow=False))]
        while pending:
            path, node = pending.pop()
            yield path, node
            if node.kind is FileType.DIRECTORY:
                pending += [(f"{path.rstrip('/')}/{name}", child) for name, child in self.listdir(path)[::-1]]

    def mounts(self) -> list[Volume]:
        roots = {self.root, *self.mounted.values()}
        return [volume for volume in self.volumes.values() if volume.root in roots]

    def available(self, volume_name: str, *, privileged: bool = False) -> int:
        volume = self.volumes[volume_name]
        return max(0, volume.size - self.bytes_used[volume_name] - (0 if privileged else volume.reserve))
