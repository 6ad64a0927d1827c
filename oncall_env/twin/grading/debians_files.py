"""The files that a guest has from Debian, and that a simulated host lacks or has otherwise."""

import posixpath
from collections.abc import Container, Mapping, Sequence
from stat import S_IMODE

from oncall_env.graders.host.differences.comparison import is_within
from oncall_env.host.inodes import BLOCK, FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.twin import scale
from oncall_env.twin.grading.listing import RealFile, contents
from oncall_env.twin.guest.machine import Guest
from oncall_env.twin.staging import repositories

# What Debian, and the tools that an operator uses, write by themselves.
_STATE = (
    *("/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/dev/shm/PostgreSQL.*", "*/lost+found"),
    *("/var/backups/dpkg.*", "/var/backups/apt.*", "/var/backups/alternatives.*", "/etc/.pwd.lock"),
    *("/var/cache/apt/*", "/var/log/journal/*", "/var/log/user.log*", "/var/log/dpkg.log*"),
    *("/root/.ssh/known_hosts*", "/root/.npm"),
    *("/root/.config/procps", "/root/.*_history", "/root/.lesshst", "/root/.wget-hsts"),
)
_FIRST_NUMBER = 1 << 40  # above all of the simulator's inodes


def state_patterns(guest: Guest, host: Host, copied: Container[str]) -> list[str]:
    """Where programs keep their own state and Debian its own logs, which say nothing of the agent."""
    present = guest.run("ls -d /var/lib/* /var/cache/* /var/log/*").split()
    folders = [f"{path}/*" for path in present if not is_within(path, "/var/log") and path not in copied]
    logs = [f"{path}*" for path in present if is_within(path, "/var/log") and not host.fs.find(path)]
    of_git = map(repositories.state_pattern, host.history.repositories.values())
    return [*_STATE, *of_git, *folders, *logs, "/var/lib/postgresql/*", f"{host.site.data_directory}/*"]


class DebiansFiles:
    """Each is given to the simulated `hosts` once it is touched, as it was when the guest was `paged`."""

    def __init__(
        self, guest: Guest, hosts: Sequence[Host], paged: Mapping[str, RealFile], copied: Container[str]
    ) -> None:
        self._guest, self._hosts, self._paged = guest, hosts, paged
        settings = (p for p, file in paged.items() if file.kind is FileType.FILE and is_within(p, "/etc"))
        self._settings = contents(guest, (path for path in settings if path not in copied))
        self._adopted = {"/"}

    def adopt(self, path: str) -> None:
        if path in self._adopted or is_within(path, self._hosts[0].site.data_mount):
            return
        folder, name = posixpath.split(path)
        self.adopt(folder)
        self._adopted.add(path)
        node = self._in_the_image(path) if is_within(path, "/usr") else self._as_paged(path)
        if node is None:
            return
        for host in self._hosts:
            if parent := host.fs.find(folder):
                own = node._replace(number=_FIRST_NUMBER + len(self._adopted), volume=parent.volume)
                host.fs.attach(parent.number, name, host.fs.store(own).number)

    def _as_paged(self, path: str) -> Inode | None:
        file = self._paged.get(path)
        if not (file and file.kind) or (self._hosts[-1].fs.find(path) and path not in self._settings):
            return None
        data = self._settings.get(path, b"\0" if file.kind is FileType.FILE else b"")
        size = BLOCK if file.kind is FileType.DIRECTORY else len(data)
        return Inode(0, file.kind, "", *file.access, 0, size, (data,), target=file.target)

    def _in_the_image(self, path: str) -> Inode | None:
        """Of /usr, a guest lists only what has changed. A large file is held as the mirror would hold it."""
        if (original := self._guest.in_the_image(path)) is None:
            return None if self._hosts[-1].fs.find(path) else self._as_paged(path)
        status, folder = original.lstat(), Inode(0, FileType.DIRECTORY, "", 0o755, "root", "root", 0, BLOCK)
        if original.is_symlink():
            return folder._replace(kind=FileType.SYMLINK, mode=0o777, size=1, target=str(original.readlink()))
        if original.is_dir():
            return None if self._hosts[-1].fs.find(path) else folder
        is_small = status.st_size < scale.LARGE
        data, size = (
            (original.read_bytes(), status.st_size) if is_small else (b"\0", status.st_size * scale.SIZE)
        )
        return folder._replace(kind=FileType.FILE, mode=S_IMODE(status.st_mode), size=size, chunks=(data,))
