"""Our filesystem, as the interpreter's redirections and its own tools need to see it."""

import errno
import re
from typing import NamedTuple

from oncall_env.common.units import MB
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import EXECUTE, READ, WRITE, FileType, Inode
from oncall_env.host.tree import os_error
from oncall_env.shell.budget import Meter
from oncall_env.shell.command_run import CommandRun
from oncall_env.shell.pipe_payloads import RELAY
from oncall_env.shell.tools import is_launcher

_KINDS = {FileType.FILE: 0, FileType.DEVICE: 0, FileType.DIRECTORY: 1, FileType.SYMLINK: 2}
# grep and `<` refuse a file that claims to be huge, although little of it is stored.
_LARGEST_CLAIM = MB
# `sed -i` starts with a randomly named file. Refused that, it rewrites its target in place.
_SCRATCH_FILE = "/.bashkit-"
_EFFORT_TO_CROSS = 10
_SOCKET = re.compile(r"/dev/tcp/([^/]+)/(\d{1,5})")


class Status(NamedTuple):
    kind: int
    size: int
    mode: int
    mtime: int


class Bridge:
    # Set while a command line runs
    line: CommandRun
    meter: Meter

    def __init__(self, fs: Filesystem) -> None:
        self._fs = fs
        self._editing_in_place = False

    def admit(self) -> None:
        """Before each operation. Raises OSError or Exhausted."""
        self._fs.effort += _EFFORT_TO_CROSS
        self.line.spend()

    def _status(self, node: Inode) -> Status:
        # The interpreter follows links by their text, which would miss a deleted file behind /proc/PID/fd.
        if node.leads_to:
            node = self._fs.inodes[node.leads_to]
        mode, user = node.mode, self._fs.actor
        if user.uid:  # the interpreter knows nothing of owners, so the mode has to be this user's answer
            mode = sum(access * 0o111 for access in (READ, WRITE, EXECUTE) if node.permits(user, access))
        return Status(_KINDS[node.kind], min(node.size, _LARGEST_CLAIM), mode, node.mtime)

    def stat(self, path: str) -> Status:
        if path.startswith(RELAY) or self._connects(path):
            return self._status(self._fs.stat("/dev/null"))
        return self._status(self._fs.stat(path, follow=False))

    def exists(self, path: str) -> bool:
        return self._fs.find(path) is not None

    def listdir(self, path: str) -> list[tuple[str, Status]]:
        entries = self._fs.listdir(path)
        self.line.tally.note_opened(path, (name for name, _ in entries))
        return [(name, self._status(node)) for name, node in entries]

    def readlink(self, path: str) -> str:
        node = self._fs.stat(path, follow=False)
        if node.kind is not FileType.SYMLINK:
            raise os_error(errno.EINVAL, path)
        return node.target

    def _connects(self, path: str) -> bool:
        """Open bash's /dev/tcp/HOST/PORT, if that is what `path` is. No data crosses."""
        if socket := _SOCKET.fullmatch(path):
            self.line.login.connect(socket[1], int(socket[2]))
        return bool(socket)

    def _relays(self, path: str, data: bytes) -> bool:
        if is_relay := path.startswith(RELAY):
            self.line.spend(len(data))
            relays = self.line.payloads.relays
            relays[path] = relays.get(path, b"") + data
        return is_relay

    def read(self, path: str) -> bytes:
        if self._connects(path):
            return b""
        if path.startswith(RELAY):
            return self.line.payloads.relayed(path)
        contents = self.line.read(path)
        self.line.payloads.send(contents)
        if not is_launcher(contents.data):
            self.line.tally.note_opened(path)
        return contents.data

    def write(self, path: str, data: bytes) -> None:
        if self._connects(path) or self._relays(path, data):
            return
        if _SCRATCH_FILE in path:
            self._editing_in_place = True
            raise os_error(errno.EACCES, path)
        self.line.spend(len(data))
        self.line.note_said(data.decode(errors="replace"))
        data, size = self.line.payloads.into_file(path, data)
        if self._editing_in_place:
            self._editing_in_place = False
            node = self._fs.stat(path)  # the same share of a large file goes as of its stored sample
            size = max(len(data), node.size * len(data) // max(1, len(node.data)))
        self._fs.write(path, data, size=size)

    def append(self, path: str, data: bytes) -> None:
        if self._connects(path) or self._relays(path, data):
            return
        self.line.spend(len(data))
        self.line.note_said(data.decode(errors="replace"))
        data, size = self.line.payloads.into_file(path, data)
        self._fs.append(path, data, size=size)

    def mkdir(self, path: str, parents: bool) -> None:
        self._fs.mkdir(path, parents=parents)

    def remove(self, path: str, recursive: bool) -> None:
        if recursive:
            self._fs.remove_tree(path)
        else:
            self._fs.remove(path)

    def rename(self, source: str, destination: str) -> None:
        self._fs.rename(source, destination)

    def copy(self, source: str, destination: str) -> None:
        self._fs.copy(source, destination)

    def symlink(self, target: str, path: str) -> None:
        self.line.note_said(target)
        self._fs.symlink(target, path)

    def chmod(self, path: str, mode: int) -> None:
        self._fs.retag(path, mode=mode & 0o7777)
