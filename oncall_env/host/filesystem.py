"""The write side of the filesystem. Methods that take a path enter the change log."""

import errno
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from oncall_env.common.units import MB
from oncall_env.host.accounts import User
from oncall_env.host.change_log import ChangeLog, Verb
from oncall_env.host.clock import Clock
from oncall_env.host.inodes import BLOCK, READ, WRITE, Chunk, FileType, Inode, Volume
from oncall_env.host.tree import GENERATED, MAX_SYMLINKS, Tree, os_error

MAX_NAME = 255
MAX_DEPTH = 64
# What the operator may add to the memory of the real machine, however large the simulated disks are.
MAX_STORED_BYTES = 32 * MB
MAX_INODES = 20_000
USUAL_UMASK = 0o022  # which the modes that callers give allow for already


class Filesystem(Tree):
    """A host's files, to read and to change. Writes are stamped by `clock` and noted in `changes`."""

    umask = USUAL_UMASK  # of the operator's command line, while one runs

    def __init__(self, clock: Clock, changes: ChangeLog) -> None:
        super().__init__()
        self.clock = clock
        self.changes = changes
        self.holders: dict[int, int] = {}  # inode -> how many descriptors have it open
        self.bytes_logged: dict[str, int] = {}  # per volume: all that programs ever tried to append
        self._stored: dict[int, int] = {}
        self._last_number = 131_072

    def fork(self, clock: Clock, changes: ChangeLog) -> Self:
        clone = type(self)(clock, changes)
        clone.root, clone._last_number = self.root, self._last_number
        for table, value in vars(self).items():
            if isinstance(value, dict):
                setattr(clone, table, value.copy())
        return clone

    # Inodes and directory entries

    def store(self, node: Inode) -> Inode:
        """Put a new or changed inode in place, and keep its volume's usage in step."""
        old = self.inodes.get(node.number)
        if old is None:
            self.inodes_used[node.volume] += 1
        self.bytes_used[node.volume] += node.allocated - (old.allocated if old else 0)
        self.inodes[node.number] = node
        return node

    def next_number(self) -> int:
        self._last_number += 1
        while self._last_number in self.inodes:
            self._last_number += 1
        return self._last_number

    @contextmanager
    def numbered_from(self, number: int) -> Iterator[None]:
        """New inodes come from another block group, so their numbers do not tell when they were made."""
        usual, self._last_number = self._last_number, number
        yield
        self._last_number = usual

    def attach(self, directory: int, name: str, number: int) -> None:
        parent = self.inodes[directory]
        entries = {**parent.entries, name: number}
        self.effort += 20 + len(entries) // 64
        self.inodes[directory] = parent._replace(entries=entries, mtime=self.clock.now)

    def _detach(self, directory: int, name: str) -> None:
        parent = self.inodes[directory]
        entries = dict(parent.entries)
        del entries[name]
        self.effort += len(entries) // 64
        self.inodes[directory] = parent._replace(entries=entries, mtime=self.clock.now)

    def _collect(self, number: int) -> None:
        node = self.inodes[number]
        if not node.links and not self.holders.get(number):
            del self.inodes[number]
            self._stored.pop(number, None)
            self.bytes_used[node.volume] -= node.allocated
            self.inodes_used[node.volume] -= 1

    def _place(self, path: str, user: User | None = None) -> tuple[str, Inode, str]:
        """The real path, the directory and the name of an entry that is about to change."""
        head, name = posixpath.split(path.rstrip("/"))
        if name in ("", ".", ".."):
            raise os_error(errno.EBUSY, path)
        if "\0" in name:
            raise os_error(errno.ENOENT, path)
        real, parent = self.resolve(f"{head}/", user=user)
        if len(name) > MAX_NAME or real.count("/") >= MAX_DEPTH:
            raise os_error(errno.ENAMETOOLONG, path)
        self._check_writable(parent, path)
        if not parent.permits(user or self.actor, WRITE):
            raise os_error(errno.EACCES, path)
        return posixpath.join(real, name), parent, name

    def _check_writable(self, node: Inode, path: str) -> None:
        if node.volume in GENERATED:
            raise os_error(errno.EPERM, path)
        if self.volumes[node.volume].options.startswith("ro"):
            raise os_error(errno.EROFS, path)

    def _create(
        self, path: str, kind: FileType, mode: int, user: User | None = None, target: str = ""
    ) -> Inode:
        if self.find(path, follow=False):
            raise os_error(errno.EEXIST, path)
        user = user or self.actor
        if self.umask != USUAL_UMASK and self.changes.recording and kind is not FileType.SYMLINK:
            mode &= ~self.umask
        real, parent, name = self._place(path, user)
        volume = self.volumes[parent.volume]
        if self.inodes_used[volume.name] >= volume.inode_limit or len(self.inodes) >= MAX_INODES:
            raise os_error(errno.ENOSPC, path)
        size = BLOCK if kind is FileType.DIRECTORY else len(target)
        node = Inode(
            self.next_number(), kind, volume.name, mode, user.name, user.name, self.clock.now, size,
            target=target,
        )  # fmt: skip
        self._check_room(node, node.allocated, path)
        self.attach(parent.number, name, self.store(node).number)
        self.changes.record(Verb.CREATE, real, node.number)
        return node

    def _check_room(self, node: Inode, growth: int, path: str) -> None:
        if growth > self.available(node.volume, privileged=not self.actor.uid):
            raise os_error(errno.ENOSPC, path)

    # Contents

    def open_for_writing(self, path: str, user: User | None = None, mode: int = 0o644) -> tuple[str, Inode]:
        """The real path and inode of a file, which is created where it is missing."""
        for _ in range(MAX_SYMLINKS):
            try:
                real, node = self.resolve(path, user=user)
            except FileNotFoundError:
                if path.endswith("/"):
                    raise os_error(errno.ENOTDIR, path) from None
                if link := self.find(path, follow=False):
                    path = posixpath.join(posixpath.dirname(path), link.target)
                else:
                    self._create(path, FileType.FILE, mode, user)
                continue
            if node.kind is FileType.DIRECTORY:
                raise os_error(errno.EISDIR, path)
            self._check_writable(node, path)
            if not node.permits(user or self.actor, WRITE):
                raise os_error(errno.EACCES, path)
            return real, node
        raise os_error(errno.ELOOP, path)

    def _rewrite(self, real: str, changed: Inode) -> None:
        node = self.inodes[changed.number]
        if node.kind is FileType.DEVICE:
            # Overwriting a disk is not simulated, so it must not seem to work. /dev/vda holds /dev/vda1.
            if any(volume.source.startswith(real) for volume in self.volumes.values()):
                raise os_error(errno.EBUSY, real)
            return
        self._check_room(node, changed.allocated - node.allocated, real)
        stored = sum(len(chunk) for chunk in changed.chunks if isinstance(chunk, bytes))
        if sum(self._stored.values()) - self._stored.get(node.number, 0) + stored > MAX_STORED_BYTES:
            raise os_error(errno.EDQUOT, real)
        self._stored[node.number] = stored
        self.effort += len(self._stored) // 64 + len(changed.chunks) // 8
        self.store(changed._replace(mtime=self.clock.now))
        self.changes.record(Verb.WRITE, real, node.number)

    def write(self, path: str, data: bytes, *, size: int | None = None) -> None:
        """Replace a file's contents. `size` is its logical size, where that is more than is stored."""
        real, node = self.open_for_writing(path)
        edited = bool(data) and self.changes.recording
        self._rewrite(real, node._replace(chunks=(data,), size=size or len(data), holes=0, edited=edited))

    def append(self, path: str, data: bytes, *, size: int | None = None) -> None:
        real, node = self.open_for_writing(path)
        if data:
            grown, edited = node.size + (size or len(data)), node.edited or self.changes.recording
            self._rewrite(real, node._replace(chunks=(*node.chunks, data), size=grown, edited=edited))

    def truncate(self, path: str, size: int) -> None:
        real, node = self.open_for_writing(path)
        if size >= node.size:
            self._rewrite(real, node._replace(size=size, holes=node.holes + size - node.size))
            return
        data, solid = node.data if size else b"", node.size - node.holes
        # A file that stores only a sample of itself keeps the same share of that sample.
        kept = data[:size] if len(data) >= solid or size < len(data) else data[: len(data) * size // solid]
        holes, edited = max(0, size - solid), node.edited and bool(kept)
        self._rewrite(real, node._replace(chunks=(kept,), size=size, holes=holes, edited=edited))

    def copy(self, source: str, destination: str) -> None:
        original = self.access(source, self.actor, READ)
        if original.kind is FileType.DIRECTORY:
            raise os_error(errno.EISDIR, source)
        real, node = self.open_for_writing(destination, mode=original.mode & 0o755)
        chunks, size, edited = original.chunks, original.size, original.edited
        if original.volume in GENERATED:
            chunks, size = (original.data,), len(original.data)
        self._rewrite(real, node._replace(chunks=chunks, size=size, holes=original.holes, edited=edited))

    # Names

    def mkdir(self, path: str, *, parents: bool = False, mode: int = 0o755) -> None:
        if path.count("/") > 2 * MAX_DEPTH:
            raise os_error(errno.ENAMETOOLONG, path)
        if parents:
            found = self.find(path)
            if found and found.kind is FileType.DIRECTORY:
                return
            if not self.find(head := posixpath.dirname(path.rstrip("/"))):
                self.mkdir(head, parents=True)
        self._create(path, FileType.DIRECTORY, mode)

    def symlink(self, target: str, path: str) -> None:
        self._create(path, FileType.SYMLINK, 0o777, target=target)

    def link(self, source: str, path: str) -> None:
        node = self.stat(source, follow=False)
        if self.find(path, follow=False):
            raise os_error(errno.EEXIST, path)
        real, parent, name = self._place(path)
        if node.kind is FileType.DIRECTORY:
            raise os_error(errno.EPERM, source)
        if node.volume != parent.volume:
            raise os_error(errno.EXDEV, path)
        self.store(node._replace(links=node.links + 1))
        self.attach(parent.number, name, node.number)
        self.changes.record(Verb.CREATE, real, node.number)

    def _entry(self, path: str) -> tuple[str, Inode, str, Inode]:
        self.stat(path.rstrip("/") or "/", follow=False)
        real, parent, name = self._place(path)
        if parent.entries[name] in self.mounted:
            raise os_error(errno.EBUSY, path)
        return real, parent, name, self.inodes[parent.entries[name]]

    def remove(self, path: str) -> None:
        """Unlink a file or an empty directory. A file that is open keeps its space."""
        real, parent, name, node = self._entry(path)
        if node.entries:
            raise os_error(errno.ENOTEMPTY, path)
        self._detach(parent.number, name)
        self.store(node._replace(links=node.links - 1))
        self._collect(node.number)
        self.changes.record(Verb.DELETE, real, node.number)

    def remove_tree(self, path: str) -> None:
        for below, _ in reversed(list(self.walk(path))):
            self.remove(below)

    def rename(self, source: str, destination: str) -> None:
        """As rename(2): it fails with EXDEV across volumes."""
        old_path, old_parent, old_name, node = self._entry(source)
        new_path, new_parent, new_name = self._place(destination)
        if new_parent.volume != node.volume:
            raise os_error(errno.EXDEV, destination)
        if new_path.startswith(f"{old_path}/"):
            raise os_error(errno.EINVAL, destination)
        depth = new_path.count("/")
        if depth > old_path.count("/") and depth + self._height(node) > MAX_DEPTH:
            raise os_error(errno.ENAMETOOLONG, destination)
        if replaced := self.find(new_path, follow=False):
            if replaced.number == node.number:
                return
            if (replaced.kind is FileType.DIRECTORY) != (node.kind is FileType.DIRECTORY):
                raise os_error(
                    errno.ENOTDIR if node.kind is FileType.DIRECTORY else errno.EISDIR, destination
                )
            self.remove(new_path)
        self._detach(old_parent.number, old_name)
        self.attach(new_parent.number, new_name, node.number)
        self.changes.record(Verb.DELETE, old_path, node.number)
        self.changes.record(Verb.CREATE, new_path, node.number)

    def _height(self, node: Inode) -> int:
        self.effort += len(node.entries)
        return max((1 + self._height(self.inodes[number]) for number in node.entries.values()), default=0)

    def retag(
        self,
        path: str,
        *,
        mode: int | None = None,
        owner: str | None = None,
        group: str | None = None,
        mtime: int | None = None,
        follow: bool = True,
    ) -> None:
        """Change a mode, an owner or a time: chmod, chown and touch."""
        real, node = self.resolve(path, follow=follow)
        self._check_writable(node, path)
        changed = node._replace(
            mode=node.mode if mode is None else mode,
            owner=owner or node.owner,
            group=group or node.group,
            mtime=node.mtime if mtime is None else mtime,
        )
        if self.actor.uid and (owner or group or (mode is not None and node.owner != self.actor.name)):
            raise os_error(errno.EPERM, path)
        if changed != node:
            self.store(changed)
            self.changes.record(Verb.RETAG, real, node.number)

    # Open files, as programs use them

    def hold(self, number: int) -> None:
        self.holders[number] = self.holders.get(number, 0) + 1

    def release(self, number: int) -> None:
        self.holders[number] -= 1
        self._collect(number)

    def log(self, number: int, chunk: Chunk, size: int, *, privileged: bool = False) -> bool:
        """Append `size` logical bytes to an open file, or as many as fit. False when not all did."""
        node = self.inodes[number]
        if node.kind is FileType.DEVICE:
            return True
        self.bytes_logged[node.volume] += size
        room = self.available(node.volume, privileged=privileged)
        if room:
            grown = node.size + min(size, room)
            self.store(node._replace(chunks=(*node.chunks, chunk), size=grown, mtime=self.clock.now))
        return size <= room

    # Volumes

    def add_volume(self, volume: Volume, mode: int = 0o755) -> None:
        """Format an empty volume and mount it."""
        for counter in (self.bytes_used, self.inodes_used, self.bytes_logged):
            counter[volume.name] = 0
        size = BLOCK if volume.size else 0
        root = Inode(
            self.next_number(), FileType.DIRECTORY, volume.name, mode, "root", "root", self.clock.now, size
        )
        self.volumes[volume.name] = volume._replace(root=self.store(root).number)
        if self.root:
            self.mkdir(volume.mountpoint, parents=True)
            self.mount(volume.name, volume.mountpoint)
        else:
            self.root = root.number

    def mount(self, name: str, mountpoint: str) -> None:
        volume = self.volumes[name]
        real, covered = self.resolve(f"{mountpoint}/")
        if volume in self.mounts() or covered.number == self.volumes[covered.volume].root:
            raise os_error(errno.EBUSY, mountpoint)
        self.mounted[covered.number] = volume.root
        self.volumes[name] = volume._replace(mountpoint=real)
        self.changes.record(Verb.MOUNT, real)

    def unmount(self, name: str, *, lazily: bool = False) -> None:
        """`lazily`, it goes from the tree though files on it are open."""
        volume = self.volumes[name]
        in_use = [*self.mounted, *(number for number, count in self.holders.items() if count and not lazily)]
        if volume.root == self.root or any(self.inodes[number].volume == name for number in in_use):
            raise os_error(errno.EBUSY, volume.mountpoint)
        self.mounted = {covered: root for covered, root in self.mounted.items() if root != volume.root}
        self.changes.record(Verb.MOUNT, volume.mountpoint)
