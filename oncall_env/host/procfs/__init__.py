"""The files of /proc and /sys, made when they are looked up."""

import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache

from oncall_env.host import network
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import Deferred, FileType, Inode, Volume
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs import process_files, sysfs, system
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.descriptors import Descriptor, Descriptors
from oncall_env.host.procfs.kernel_settings import DROP_CACHES
from oncall_env.host.procfs.sockets import socket_inode
from oncall_env.host.procfs.threads import thread_ids, threads
from oncall_env.host.tree import CGROUP, PROC, SYS

_FIRST_NUMBER = 4_026_531_840  # far above that of any stored inode
_LINKS = {"cwd": "cwd", "rtd": "root", "txt": "exe"}  # a descriptor's slot -> its name in /proc/PID
_PRIVATE_FILES = ("environ", "io")
_OF_A_THREAD = ("comm", "stat", "status", "wchan")


def mount_sys(fs: Filesystem) -> None:
    """The control groups come first, since no directory can be made in /sys once it is mounted."""
    options = "rw,nosuid,nodev,noexec,relatime"
    fs.add_volume(Volume(CGROUP, "cgroup2", "cgroup2", sysfs.CGROUPS, 0, 0, options), 0o555)
    fs.add_volume(Volume(SYS, "sysfs", "sysfs", "/sys", 0, 0, options), 0o555)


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
    if path.startswith("/sys"):
        return _in_sys(host, path, blank)
    if not name:
        names = [*_names_below(""), "self", *map(str, every_process(host))]
        return _directory(blank._replace(number=host.fs.volumes[PROC].root), names)
    if name == "self":
        return blank._replace(kind=FileType.SYMLINK, mode=0o777, target=str(host.shell_pid))
    if name in system.FILES:
        mode = 0o200 if name == DROP_CACHES else blank.mode
        return _file(blank._replace(mode=mode), system.FILES[name], host)
    if process := _process_named(host, first):
        owned = blank._replace(owner=process.user, group=process.user, mtime=process.started)
        return _of_process(host, process, rest, owned)
    names = _names_below(f"{name}/")
    return _directory(blank, names) if names else None


def _process_named(host: Host, name: str) -> Process | None:
    is_pid = name.isascii() and name.isdigit() and len(name) < 10 and name[0] != "0"
    return (host.processes.table.get(int(name)) or every_process(host).get(int(name))) if is_pid else None


def _in_sys(host: Host, path: str, blank: Inode) -> Inode | None:
    entry = sysfs.root(host)
    for name in path.split("/")[2:]:
        if isinstance(entry, str) or callable(entry) or name not in entry:
            return None
        entry = entry[name]
        entry = entry() if callable(entry) else entry
    volume = host.fs.volumes[CGROUP if path.startswith(sysfs.CGROUPS) else SYS]
    blank = blank._replace(
        volume=volume.name, number=volume.root if path == volume.mountpoint else blank.number
    )
    assert not callable(entry)
    if isinstance(entry, str):
        return blank._replace(chunks=(f"{entry}\n".encode() * bool(entry),))
    return _directory(blank, entry)


def _of_thread(host: Host, process: Process, path: list[str], blank: Inode) -> Inode | None:
    tasks = {str(thread.id): thread.task for thread in threads(process, thread_ids(host)[process.pid])}
    match path:
        case []:
            return _directory(blank, tasks)
        case [number] if number in tasks:
            return _directory(blank, _OF_A_THREAD)
        case [number, name] if number in tasks and name in _OF_A_THREAD:
            return _file(blank, process_files.FILES[name], host, tasks[number])
    return None


def _of_process(host: Host, process: Process, name: str, blank: Inode) -> Inode | None:
    if not name:
        others = ["fd", "cwd", "net", "root", "task", *["exe"] * bool(process.argv)]
        return _directory(blank, [*process_files.FILES, *others])
    if name in process_files.FILES:
        mode = 0o400 if name in _PRIVATE_FILES else blank.mode
        return _file(blank._replace(mode=mode), process_files.FILES[name], host, process)
    if name == "net":  # all share one network
        return blank._replace(kind=FileType.SYMLINK, mode=0o777, target="../net")
    if name.partition("/")[0] == "task":
        return _of_thread(host, process, name.split("/")[1:], blank)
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


def _file(blank: Inode, make: Callable[..., str], *arguments: object) -> Inode:
    """Its size stays 0, as on Linux, so its text is needed only when it is read."""
    return blank._replace(chunks=(Deferred(lambda: make(*arguments).encode(errors="replace").decode()),))


def _directory(blank: Inode, names: Iterable[str]) -> Inode:
    return blank._replace(kind=FileType.DIRECTORY, mode=0o555, entries=dict.fromkeys(names, 0))


def _link(blank: Inode, held: Descriptor) -> Inode:
    """Only an open file is reached directly, which is how one that was deleted can still be emptied."""
    link = blank._replace(kind=FileType.SYMLINK, mode=0o777, target=held.target)
    if not held.mode:
        return link
    mode = {"r": 0o500, "w": 0o300, "u": 0o700}[held.mode]
    return link._replace(mode=mode, size=64, leads_to=held.node.number if held.node else 0)
