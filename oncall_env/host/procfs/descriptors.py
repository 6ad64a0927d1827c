"""Everything that processes hold open, as /proc, lsof and fuser show it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from oncall_env.host.inodes import Inode
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_FREE_FD, OpenFile, Process
from oncall_env.host.procfs.attributes import session_id
from oncall_env.host.procfs.sockets import Socket, socket_inode, sockets

_POLL, _EVENT, _PIPE = ("u", "eventpoll"), ("u", "eventfd"), (("r", ""), ("w", ""))
_EVENT_LOOPS = (_POLL, *_PIPE, *_PIPE, _EVENT, _POLL, *_PIPE, _EVENT, _POLL, *_PIPE, _EVENT)


class Descriptor(NamedTuple):
    """One thing that a process holds open, which is one row of lsof."""

    slot: str  # a number, or cwd, rtd (its root) or txt (its executable)
    mode: str = ""  # r, w, or u for both; empty where the slot is no number
    path: str = ""
    node: Inode | None = None  # None for a socket, and for a directory or an executable that is gone
    socket: Socket | None = None
    journal: int = 0  # the inode of a Unix socket that leads to the journal
    unnamed: str = ""  # a pipe or an event's file, as /proc shows it

    @property
    def is_socket(self) -> bool:
        return bool(self.socket or self.journal)

    @property
    def deleted(self) -> bool:
        return not self.is_socket and not self.unnamed and not (self.node and self.node.links)

    @property
    def target(self) -> str:
        """What its link in /proc says."""
        if self.is_socket:
            return f"socket:[{self.socket.inode if self.socket else self.journal}]"
        return f"{self.path} (deleted)" if self.deleted else self.unnamed or self.path


class Descriptors:
    """Those of every process, at one moment."""

    def __init__(self, host: Host, *, leaked: bool = True) -> None:
        self._host = host
        self._find = cache(host.fs.find)  # processes share most of their paths
        self._sockets: dict[int, dict[int, Descriptor]] = {}
        for socket in sockets(host, leaked=leaked):
            for process, fd in socket.holders:
                self._sockets.setdefault(process.pid, {})[fd] = Descriptor(str(fd), "u", socket=socket)

    def of(self, process: Process) -> list[Descriptor]:
        places = [("cwd", "", process.cwd), ("rtd", "", "/")]
        numbered = {file.fd: self._of_file(file) for file in process.files}
        numbered |= self._sockets.get(process.pid, {})
        if process.argv:
            places.append(("txt", "", process.exe))
            numbered |= self._standard_streams(process)
        if process.comm == "node":
            numbered = _event_loops(process) | numbered
        held = [
            Descriptor(slot, mode, path, self._find(path) or self._detached(path))
            for slot, mode, path in places
        ]
        return held + [numbered[fd] for fd in sorted(numbered)]

    def _detached(self, path: str) -> Inode | None:
        """What was there on a volume that has been unmounted under its users."""
        fs = self._host.fs
        for volume in fs.volumes.values():
            if volume not in fs.mounts() and path.startswith(f"{volume.mountpoint}/"):
                number = volume.root
                for name in path.removeprefix(f"{volume.mountpoint}/").split("/"):
                    number = fs.inodes[number].entries.get(name, 0) if number else 0
                return fs.inodes.get(number)
        return None

    def _standard_streams(self, process: Process) -> dict[int, Descriptor]:
        device, modes = (f"/dev/{process.tty}", "uuu") if process.tty else ("/dev/null", "rww")
        streams = {fd: Descriptor(str(fd), mode, device, self._find(device)) for fd, mode in enumerate(modes)}
        if process.unit.endswith(".service") and process.unit != "systemd-journald.service":
            # One connection for both, which children inherit.
            inode = socket_inode(session_id(self._host, process), 1)
            streams |= {fd: Descriptor(str(fd), "u", journal=inode) for fd in (1, 2)}
        return streams

    def _of_file(self, file: OpenFile) -> Descriptor:
        node, path = self._host.fs.inodes[file.inode], file.path
        if node.links and self._find(path, follow=False) is not node:  # renamed, as when a log is rotated
            path = next((found for found, number in _stored_paths(self._host) if number == node.number), path)
        return Descriptor(str(file.fd), "w" if file.is_log else "u", path, node)


def _event_loops(process: Process) -> dict[int, Descriptor]:
    """What libuv opens in every node process."""
    held = {}
    for fd, (mode, kind) in enumerate(_EVENT_LOOPS, FIRST_FREE_FD + len(process.files)):
        pipe = socket_inode(process.pid, fd - (mode == "w"))
        held[fd] = Descriptor(str(fd), mode, unnamed=f"anon_inode:[{kind}]" if kind else f"pipe:[{pipe}]")
    return held


def _stored_paths(host: Host) -> Iterator[tuple[str, int]]:
    """Unlike `walk`, this never enters /proc, whose links are what we are asked for."""
    pending = [("", host.fs.root)]
    while pending:
        path, number = pending.pop()
        yield path, number
        entries = host.fs.inodes[host.fs.mounted.get(number, number)].entries
        pending += [(f"{path}/{name}", child) for name, child in entries.items()]
