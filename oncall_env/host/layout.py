"""Files written down as nested dicts, and planted on a filesystem in one go."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import BLOCK, Deferred, FileType, Inode


class File(NamedTuple):
    """Owner, group and time come from the directory above unless they are given."""

    content: str | bytes | Deferred[str] = b""
    size: int | None = None  # the logical size; deferred content needs one
    mode: int = 0o644
    owner: str | None = None
    group: str | None = None
    mtime: int | None = None


class Symlink(NamedTuple):
    """A symbolic link to plant."""

    target: str


class Device(NamedTuple):
    """A device file to plant, such as /dev/null."""

    mode: int = 0o666


class Directory(NamedTuple):
    """A directory to plant, with its entries by name. A plain dict is one with the usual mode and owner."""

    entries: Mapping[str, "Layout"]
    mode: int = 0o755
    owner: str | None = None
    group: str | None = None
    mtime: int | None = None


Layout: TypeAlias = str | File | Symlink | Device | Directory | dict[str, "Layout"]


def plant(
    fs: Filesystem, path: str, layout: Layout, *, mtime: int | None = None, owner: str = "root"
) -> None:
    """Put `layout` at `path` in place of whatever is there, with no checks and no entry in the change log."""
    head, name = posixpath.split(path)
    mtime = fs.clock.now if mtime is None else mtime
    parent = fs.find(head)
    if parent is None:
        plant(fs, head, {name: layout}, mtime=mtime, owner=owner)
        return
    if name in parent.entries:
        with fs.changes.paused:
            fs.remove_tree(path)
        parent = fs.inodes[parent.number]
    number = _grow(fs, layout, parent.volume, owner, owner, mtime)
    entries = {**parent.entries, name: number}
    fs.inodes[parent.number] = parent._replace(entries=entries, mtime=max(parent.mtime, mtime))


def _grow(fs: Filesystem, layout: Layout, volume: str, owner: str, group: str, mtime: int) -> int:
    number = fs.next_number()
    if isinstance(layout, str):
        data = layout.encode()
        node = Inode(number, FileType.FILE, volume, 0o644, owner, group, mtime, len(data), (data,))
    elif isinstance(layout, dict):
        entries = {name: _grow(fs, child, volume, owner, group, mtime) for name, child in layout.items()}
        node = Inode(number, FileType.DIRECTORY, volume, 0o755, owner, group, mtime, BLOCK, (), entries)
    elif isinstance(layout, Symlink):
        size = len(layout.target)
        node = Inode(number, FileType.SYMLINK, volume, 0o777, owner, group, mtime, size, target=layout.target)
    elif isinstance(layout, Device):
        node = Inode(number, FileType.DEVICE, volume, layout.mode, owner, group, mtime)
    else:
        owner, group = layout.owner or owner, layout.group or layout.owner or group
        mtime = layout.mtime or mtime
        if isinstance(layout, Directory):
            entries = {name: _grow(fs, c, volume, owner, group, mtime) for name, c in layout.entries.items()}
            node = Inode(
                number, FileType.DIRECTORY, volume, layout.mode, owner, group, mtime, BLOCK, (), entries
            )
        else:
            chunk = layout.content.encode() if isinstance(layout.content, str) else layout.content
            size = layout.size or (len(chunk) if isinstance(chunk, bytes) else 0)
            node = Inode(number, FileType.FILE, volume, layout.mode, owner, group, mtime, size, (chunk,))
    fs.store(node)
    return number
