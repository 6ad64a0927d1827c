"""The files of /proc, made when they are looked up."""

import zlib
from collections.abc import Iterable
from functools import lru_cache

from oncall_env.host import network
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs import process_files, system
from oncall_env.host.procfs.descriptors import Descriptor, Descriptors
from oncall_env.host.procfs.sockets import socket_inode
from oncall_env.host.tree import PROC

_FIRST_NUMBER = 4_026_531_840  # far above that of any stored inode
_LINKS = {"cwd": "cwd", "rtd": "root", "txt": "exe"}  # a descriptor's slot -> its name in /proc/PID
_PRIVATE_FILES = ("environ", "io")


def lookup(host: Host, path: str) -> Inode | None:
    """`path` is absolute, and has been cleared of symlinks."""
    name = path.removeprefix("/proc").removeprefix("/")
    first, _, rest = name.partition("/")
    blank = Inode(
        _FIRST_NUMBER + zlib.crc32(name.encode()) % 2**27,
        FileType.FILE,
        PROC,
        0o444,
        "root",
        "root",
        host.booted,
    )
    if not name:
        names = [*_names_below(""), "self", *map(str, host.processes.table)]
        return _directory(blank._replace(number=host.fs.volumes[PROC].root), names)
    if name == "self":
        return blank._replace(kind=FileType.SYMLINK, mode=0o777, target=str(host.shell_pid))
    if name in system.FILES:
        mode = 0o200 if name == system.DROP_CACHES else blank.mode
        return _file(blank._replace(mode=mode), system.FILES[name](host))
    if process := next((p for p in host.processes.table.values() if str(p.pid) == first), None):
        owned = blank._replace(owner=process.user, group=process.user, mtime=process.started)
        return _of_process(host, process, rest, owned)
    names = _names_below(f"{name}/")
    return _directory(blank, names) if names else None


def _of_process(host: Host, process: Process, name: str, blank: Inode) -> Inode | None:
    if not name:
        return _directory(blank, [*process_files.FILES, "fd", "cwd", "root", *["exe"] * bool(process.argv)])
    if name in process_files.FILES:
        mode = 0o400 if name in _PRIVATE_FILES else blank.mode
        return _file(blank._replace(mode=mode), process_files.FILES[name](host, process))
    if name not in _LINKS.values() and not name.startswith("fd"):
        return None
    # There may be thousands of leaked sockets, and each is looked up by itself, so none is built here.
    leaked, slot = network.leaked_descriptors(host, process), name.removeprefix("fd/")
    if slot in _numbered((), leaked):
        link = blank._replace(kind=FileType.SYMLINK, mode=0o700, size=64)
        return link._replace(target=f"socket:[{socket_inode(process.pid, int(slot))}]")
    held = Descriptors(host, leaked=False).of(process)
    if name == "fd":
        entries = _numbered(tuple(one.slot for one in held if one.mode), leaked)
        return blank._replace(kind=FileType.DIRECTORY, mode=0o500, entries=entries)
    return next((_link(blank, one) for one in held if _LINKS.get(one.slot, f"fd/{one.slot}") == name), None)


@lru_cache(maxsize=8)
def _numbered(slots: tuple[str, ...], leaked: range) -> dict[str, int]:
    return dict.fromkeys([*slots, *map(str, leaked)], 0)


def _names_below(prefix: str) -> list[str]:
    return [name.removeprefix(prefix).partition("/")[0] for name in system.FILES if name.startswith(prefix)]


def _file(blank: Inode, text: str) -> Inode:
    """Its size stays 0, as on Linux."""
    return blank._replace(chunks=(text.encode(errors="replace"),))


def _directory(blank: Inode, names: Iterable[str]) -> Inode:
    return blank._replace(kind=FileType.DIRECTORY, mode=0o555, entries=dict.fromkeys(names, 0))


def _link(blank: Inode, held: Descriptor) -> Inode:
    """Only an open file is reached directly, which is how one that was deleted can still be emptied."""
    link = blank._replace(kind=FileType.SYMLINK, mode=0o777, target=held.target)
    if not held.mode:
        return link
    mode = {"r": 0o500, "w": 0o300, "u": 0o700}[held.mode]
    return link._replace(mode=mode, size=64, leads_to=held.node.number if held.node else 0)
