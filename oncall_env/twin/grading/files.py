"""Doing to a simulated host's files what the agent did to a guest's, so that one set of rules judges both."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from oncall_env.common.units import KB, MB
from oncall_env.graders.host.differences.comparison import has_same_contents, is_within, open_logs
from oncall_env.host.inodes import BLOCK, FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.twin import scale
from oncall_env.twin.grading.listing import RealFile, checksums, contents, listing
from oncall_env.twin.staging.files import files_of
from oncall_env.twin.staging.replay import RealHost

_LARGE = scale.BULK // scale.SIZE
_MOST_FILES, _MOST_BYTES = 3000, 32 * MB  # that one step may write
# What Debian, and the tools that an operator uses, write by themselves.
_STATE = (
    *("/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/var/cache/*/*", "/var/backups/*"),
    *("/var/log/journal/*", "/var/log/sysstat/*", "/var/log/?tmp", "/var/log/lastlog", "/etc/.pwd.lock"),
    *(
        "/root/.npm",
        "/root/.config",
        "/root/.*_history",
        "/root/.lesshst",
        "/root/.wget-hsts",
        "*/lost+found",
    ),
)
_FIRST_ADOPTED = 1 << 40  # an inode number above all of the simulator's


class FileMirror:
    """`host` is changed as by an operator. `earlier` are the hosts that it will be compared with."""

    def __init__(self, real: RealHost, host: Host, earlier: Sequence[Host]) -> None:
        self._real, self._host, self._earlier = real, host, earlier
        self._copied, self._logs, site = files_of(host), open_logs(host), host.site
        self.is_overwhelmed = False  # so much was written that some of it went unread
        debians = [f"/var/lib/{name}" for name in real.guest.run("ls /var/lib").split()]
        self._unlisted = [
            *_STATE,
            *(
                f"{folder}/*"
                for folder in debians
                if folder not in self._copied or folder.endswith("/postgresql")
            ),
            f"{site.data_directory}/*",
        ]
        self._files = self._list()
        self._paged = {path: host.fs.find(path, follow=False) for path in self._files}
        regular = {path: file for path, file in self._files.items() if file.kind is FileType.FILE}
        self._debians = contents(
            real.guest, (p for p in regular if is_within(p, "/etc") and p not in self._copied)
        )
        self._adopted: set[str] = set()
        large = [path for path, file in regular.items() if file.size >= _LARGE and self._paged[path]]
        self._by_checksum = {sum_: self._paged[path] for path, sum_ in checksums(real.guest, large).items()}

    def update(self) -> None:
        before, self._files = self._files, self._list()
        changed = {path: file for path, file in self._files.items() if self._is_the_agents(path, before)}
        gone = [path for path in before if path not in self._files]
        gone += [path for path, file in changed.items() if file.kind is None and is_within(path, "/usr")]
        for path in [*gone, *changed]:
            self._adopt(path, before)
        written = self._what_was_written(changed, before)
        for path in reversed(gone):
            with suppress(OSError):
                self._host.fs.remove_tree(path)
        for path, file in changed.items():
            with suppress(OSError):
                self._apply(path, file, before.get(path), written.get(path))

    def _list(self) -> dict[str, RealFile]:
        return listing(self._real.guest, self._host.site.data_mount, self._unlisted)

    def _is_the_agents(self, path: str, before: dict[str, RealFile]) -> bool:
        new, old = self._files[path], before.get(path)
        if old is None:  # the application makes and removes a session's file for each request
            return not (posixpath.dirname(path) == self._host.site.sessions and new.size == 0)
        if new.kind is FileType.DIRECTORY or (self._is_a_log(path) and _has_only_grown(old, new)):
            return (old.kind, old.mode, old.owner, old.group) != (new.kind, new.mode, new.owner, new.group)
        return old != new

    def _is_a_log(self, path: str) -> bool:
        return path in self._logs or (is_within(path, "/var/log") and path not in self._host.site.precious)

    def _adopt(self, path: str, before: dict[str, RealFile]) -> None:
        """Give the simulated hosts a file that only Debian has, or has otherwise, once it is touched."""
        if path in self._adopted or path == "/" or is_within(path, self._host.site.data_mount):
            return
        self._adopt(folder := posixpath.dirname(path), before)
        self._adopted.add(path)
        file = before.get(path) if path in self._paged else self._in_the_image(path)
        if file is None or file.kind is None or (self._host.fs.find(path) and path not in self._debians):
            return
        data, number = (
            self._debians.get(path, b"\0" * (file.kind is FileType.FILE)),
            _FIRST_ADOPTED + len(self._adopted),
        )
        for host in (*self._earlier, self._host):
            if parent := host.fs.find(folder):
                size = BLOCK if file.kind is FileType.DIRECTORY else len(data)
                node = Inode(
                    number,
                    file.kind,
                    parent.volume,
                    *file[1:4],
                    parent.mtime,
                    size,
                    (data,),
                    target=file.target,
                )
                host.fs.attach(parent.number, posixpath.basename(path), host.fs.store(node).number)

    def _in_the_image(self, path: str) -> RealFile | None:
        """What /usr had there, as near as matters. Only a file that has changed is listed."""
        file = self._files.get(path)
        if not (file and is_within(path, "/usr") and self._real.guest.image_has(path)):
            return None
        return file if file.kind else file._replace(kind=FileType.FILE, mode=0o755)

    def _what_was_written(
        self, changed: dict[str, RealFile], before: dict[str, RealFile]
    ) -> dict[str, Inode]:
        """For each file, an inode with the contents and the size that the simulator would have there."""
        fs, guest = self._host.fs, self._real.guest
        logs = {file.inode: fs.find(path) for path, file in before.items() if self._is_a_log(path)}
        files = {path: file for path, file in changed.items() if file.kind is FileType.FILE}
        small = [path for path, file in files.items() if file.size < _LARGE]
        if (
            len(files) > _MOST_FILES
            or sum(files[path].size for path in small) > _MOST_BYTES
            or len(files) - len(small) > 20
        ):
            self.is_overwhelmed = True
            return {}
        data = contents(guest, small)
        sums = checksums(guest, [p for p in files if p not in data or data[p].startswith(b"\x1f\x8b")])
        written = {}
        for path, file in files.items():
            text = data.get(path, b"\0")
            known = self._by_checksum.get(sums.get(path, "")) or self._real.files.original_of(text)
            if not self._is_a_log(path) or path not in before:
                # A log is told by its inode if it was moved, and by its name if it was rotated.
                rotated = (fs.find(log) for log in self._logs if path.startswith((f"{log}.", f"{log}-")))
                known = logs.get(file.inode) or next(rotated, None) or known
            size = len(text) if path in data else file.size * scale.SIZE
            written[path] = known or Inode(0, FileType.FILE, "", 0, "", "", 0, size, (text,))
        return written

    def _apply(self, path: str, file: RealFile, old: RealFile | None, written: Inode | None) -> None:
        fs = self._host.fs
        node = fs.find(path, follow=False)
        is_replaced = old and self._is_a_log(path) and old.inode != file.inode
        if node and (node.kind is not file.kind or node.target != file.target or is_replaced):
            fs.remove_tree(path)
            node = None
        if file.kind is FileType.DIRECTORY and not node:
            fs.mkdir(path)
        elif file.kind is FileType.SYMLINK and not node:
            fs.symlink(file.target, path)
        elif path in self._logs and not (node and old and _has_only_grown(old, file)):
            # Its program has written to it since, which is not the agent's doing.
            fs.truncate(
                path, min(node.size - 1, file.size * scale.SIZE) if node and file.size > 64 * KB else 0
            )
        elif written and (not node or (not self._is_a_log(path) and not has_same_contents(node, written))):
            fs.write(path, written.data, size=written.size)
        if file.kind and not (node and old and old[1:4] == file[1:4]):
            fs.retag(
                path,
                mode=file.mode,
                owner=self._known(file.owner),
                group=self._known(file.group),
                follow=False,
            )

    def _known(self, name: str) -> str:
        """The simulator holds an account that it lacks as a number."""
        return name if name in self._host.accounts.groups or name.isdigit() else "65533"


def _has_only_grown(old: RealFile, new: RealFile) -> bool:
    return old.inode == new.inode and old.size <= new.size
