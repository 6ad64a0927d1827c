"""Doing to a simulated host's files what the agent did to a guest's, so that one set of rules judges both."""

import io
import posixpath
import re
import tarfile
from collections.abc import Sequence
from contextlib import suppress

from oncall_env.commands.files.tar import LOGICAL_SIZE
from oncall_env.common.units import KB, MB
from oncall_env.graders.host.differences.comparison import has_same_contents, is_within, open_logs
from oncall_env.host.compression import compress
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.twin import scale
from oncall_env.twin.grading.debians_files import DebiansFiles, state_patterns
from oncall_env.twin.grading.listing import START, Contents, RealFile, contents, listing, summaries
from oncall_env.twin.staging.files import file_with, files_of
from oncall_env.twin.staging.replay import RealHost

_MOST_FILES, _MOST_LARGE_FILES, _MOST_BYTES = 3000, 20, 32 * MB  # that one step may write
_PACKED = re.compile(r"\.(tar|t?gz|xz)$")
_REGROWN = 64 * KB  # a log of less than this was emptied, and its program has written to it since


class FileMirror:
    """`host` is changed as by an operator. `earlier` are the hosts that it will be compared with."""

    def __init__(self, real: RealHost, host: Host, earlier: Sequence[Host]) -> None:
        self._real, self._host, copied = real, host, files_of(host)
        self._logs = open_logs(host).union(*map(open_logs, earlier))
        self.is_overwhelmed = False  # so much was written that some of it went unread
        self._unlisted = state_patterns(real.guest, host, copied)
        self._files = self._list()
        self._debians = DebiansFiles(real.guest, (*earlier, host), self._files, copied)
        large = [path for path, file in self._files.items() if file.size >= scale.LARGE and path in copied]
        self._large_files = {
            each: copied[p] for p, held in summaries(real.guest, large).items() for each in held
        }

    def update(self) -> None:
        """Raises GuestLost, and then the next call catches up."""
        before, now = self._files, self._list()
        changed = {
            path: file for path, file in now.items() if self._is_the_agents(path, before.get(path), file)
        }
        gone = [path for path in before if path not in now]
        gone += [path for path, file in changed.items() if file.kind is None and is_within(path, "/usr")]
        written, self._files = self._what_was_written(changed, before), now
        for path in [*gone, *changed]:
            self._debians.adopt(path)
        for path in reversed(gone):
            with suppress(OSError):
                self._host.fs.remove_tree(_as_text(path))
        for path, file in changed.items():
            with suppress(OSError):
                readable = file._replace(target=_as_text(file.target))
                self._apply(_as_text(path), before.get(path), readable, written.get(path))

    def _list(self) -> dict[str, RealFile]:
        return listing(self._real.guest, self._host.site.data_mount, self._unlisted)

    def _is_the_agents(self, path: str, old: RealFile | None, new: RealFile) -> bool:
        if old is None:  # the application makes and removes a session's file for each request
            return not (posixpath.dirname(path) == self._host.site.sessions and new.size == 0)
        if new.kind is FileType.DIRECTORY or (path in self._logs and _has_only_grown(old, new)):
            return (old.kind, old.access) != (new.kind, new.access)
        return old != new

    def _what_was_written(
        self, changed: dict[str, RealFile], before: dict[str, RealFile]
    ) -> dict[str, Inode]:
        """For each file, an inode with the contents and the size that the simulator would have there."""
        fs, guest = self._host.fs, self._real.guest
        files = {p: file for p, file in changed.items() if file.kind is FileType.FILE and p not in self._logs}
        small = [path for path, file in files.items() if file.size < scale.LARGE]
        size = sum(files[path].size for path in small)
        if len(small) > _MOST_FILES or size > _MOST_BYTES or len(files) - len(small) > _MOST_LARGE_FILES:
            self.is_overwhelmed = True
            return {}
        data = contents(guest, small)
        packed = summaries(guest, [path for path in files if path not in data or _PACKED.search(path)])
        written = {}
        for path, file in files.items():
            text = data.get(path, b"\0")
            held = packed.get(path) or [Contents(text[:START], len(text), 0)]
            known = [node for each in held if (node := self._original(each, before))]
            # A log that has been emptied once is still told by its inode, or by the name of its rotation.
            logs = (
                fs.find(log)
                for log in sorted(self._logs & before.keys())
                if before[log].inode == file.inode or path.startswith((f"{log}.", f"{log}-"))
            )
            written[path] = (
                (known and _packed(path, known))
                or next(logs, None)
                or self._real.files.original_of(text)
                or file_with(text, len(text) if path in data else file.size * scale.SIZE)
            )
        return written

    def _original(self, copy: Contents, before: dict[str, RealFile]) -> Inode | None:
        """The simulator's large file or log that this holds the whole of. A log may have grown since."""
        # The longest first: syslog starts as kern.log does, and holds more.
        logs = sorted(self._logs & before.keys(), key=lambda log: (-before[log].size, log))
        for log in logs if len(copy.start) == START else ():
            node = self._host.fs.find(log)
            if node and node.data.startswith(copy.start) and copy.size >= before[log].size:
                return node
        return self._large_files.get(copy)

    def _apply(self, path: str, old: RealFile | None, new: RealFile, written: Inode | None) -> None:
        fs = self._host.fs
        node, is_another_log = (
            fs.find(path, follow=False),
            path in self._logs and old and old.inode != new.inode,
        )
        if node and (node.kind is not new.kind or node.target != new.target or is_another_log):
            fs.remove_tree(path)
            node = None
        if new.kind is FileType.DIRECTORY and not node:
            fs.mkdir(path)
        elif new.kind is FileType.SYMLINK and not node:
            fs.symlink(new.target, path)
        elif path in self._logs and not (node and old and _has_only_grown(old, new)):
            fs.truncate(
                path, min(node.size - 1, new.size * scale.SIZE) if node and new.size > _REGROWN else 0
            )
        elif written and not (node and has_same_contents(node, written)):
            fs.write(path, written.data, size=written.size)
        if new.kind and not (node and old and old.access == new.access):
            # The simulator holds an account that it lacks as a number.
            owner, group = (
                n if n in self._host.accounts.groups or n.isdigit() else "65533" for n in new.access[1:]
            )
            fs.retag(path, mode=new.mode, owner=owner, group=group, follow=False)


def _as_text(name: str) -> str:
    """A real name may be any bytes."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _packed(path: str, members: list[Inode]) -> Inode:
    """As the simulator's tar and gzip would leave them in a file of that name."""
    whole = _archive_of(members) if members[1:] else members[0]
    return file_with(*compress(whole.data, whole.size)) if path.endswith(("gz", ".xz")) else whole


def _archive_of(members: list[Inode]) -> Inode:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for node in members:
            entry = tarfile.TarInfo(str(node.number))
            entry.size, entry.pax_headers = len(node.data), {LOGICAL_SIZE: str(node.size)}
            archive.addfile(entry, io.BytesIO(node.data))
    return file_with(packed.getvalue(), sum(node.size for node in members))


def _has_only_grown(old: RealFile, new: RealFile) -> bool:
    return old.inode == new.inode and old.size <= new.size
