"""What ls, stat and find say about an inode."""

import stat

from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import FileType, Inode

_HALF_A_YEAR = 182 * DAY
_TYPE_BITS = {
    FileType.FILE: stat.S_IFREG,
    FileType.DIRECTORY: stat.S_IFDIR,
    FileType.SYMLINK: stat.S_IFLNK,
    FileType.DEVICE: stat.S_IFCHR,
}
TYPE_LETTERS = {FileType.FILE: "f", FileType.DIRECTORY: "d", FileType.SYMLINK: "l", FileType.DEVICE: "c"}


def raw_mode(node: Inode) -> int:
    return _TYPE_BITS[node.kind] | node.mode


def mode_text(node: Inode) -> str:
    return stat.filemode(raw_mode(node))


def link_count(fs: Filesystem, node: Inode) -> int:
    if node.kind is not FileType.DIRECTORY:
        return node.links
    children = (fs.inodes.get(number) for number in node.entries.values())
    return 2 + sum(child is not None and child.kind is FileType.DIRECTORY for child in children)


def device_number(fs: Filesystem, node: Inode) -> int:
    index = list(fs.volumes).index(node.volume)
    return (254 << 8) + 1 + 16 * index if fs.volumes[node.volume].source.startswith("/dev/") else 20 + index


def listing_time(moment: int, now: int) -> str:
    recent = now - _HALF_A_YEAR < moment <= now
    return format_time(moment, "%b %e %H:%M" if recent else "%b %e  %Y")


def full_time(moment: int) -> str:
    return format_time(moment, "%Y-%m-%d %H:%M:%S.000000000 +0000")


def below(directory: str, name: str) -> str:
    """A child's path, keeping the directory as the operator spelled it."""
    return directory + name if directory.endswith("/") else f"{directory}/{name}"
