"""The files that a guest has from Debian, and that a simulated host lacks or has otherwise."""

import posixpath
from collections.abc import Container, Mapping, Sequence

from oncall_env.graders.host.differences.comparison import is_within
from oncall_env.host.inodes import BLOCK, FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.twin.grading.listing import RealFile, contents
from oncall_env.twin.guest.machine import Guest

# What Debian, and the tools that an operator uses, write by themselves.
_STATE = (
    *("/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/var/cache/*/*", "/var/backups/*"),
    *("/var/log/journal/*", "/var/log/user.log*", "/etc/.pwd.lock", "*/lost+found"),
    *("/root/.npm", "/root/.config", "/root/.*_history", "/root/.lesshst", "/root/.wget-hsts"),
)
_FIRST_NUMBER = 1 << 40  # above all of the simulator's inodes


def state_patterns(guest: Guest, host: Host, copied: Container[str]) -> list[str]:
    """Where programs keep their own state and Debian its own logs, which say nothing of the agent."""
    present = guest.run("ls -d /var/lib/* /var/log/*").split()
    folders = [f"{path}/*" for path in present if is_within(path, "/var/lib") and path not in copied]
    logs = [f"{path}*" for path in present if is_within(path, "/var/log") and not host.fs.find(path)]
    return [*_STATE, *folders, *logs, "/var/lib/postgresql/*", f"{host.site.data_directory}/*"]


class DebiansFiles:
    """Each is given to the simulated `hosts` once it is touched, as it was when the guest was `paged`."""

    def __init__(
        self, guest: Guest, hosts: Sequence[Host], paged: Mapping[str, RealFile], copied: Container[str]
    ) -> None:
        self._guest, self._hosts, self._paged = guest, hosts, paged
        settings = (p for p, file in paged.items() if file.kind is FileType.FILE and is_within(p, "/etc"))
        self._settings = contents(guest, (path for path in settings if path not in copied))
        self._adopted = {"/"}

    def adopt(self, path: str, now: RealFile | None) -> None:
        if path in self._adopted or is_within(path, self._hosts[0].site.data_mount):
            return
        folder, name = posixpath.split(path)
        self.adopt(folder, None)
        self._adopted.add(path)
        file = self._paged.get(path) or self._in_the_image(path, now)
        if not (file and file.kind) or (self._hosts[-1].fs.find(path) and path not in self._settings):
            return
        data = self._settings.get(path, b"\0" if file.kind is FileType.FILE else b"")
        size = BLOCK if file.kind is FileType.DIRECTORY else len(data)
        node = Inode(_FIRST_NUMBER + len(self._adopted), file.kind, "", *file.access, 0, size, (data,))
        for host in self._hosts:
            if parent := host.fs.find(folder):
                own = node._replace(volume=parent.volume, mtime=parent.mtime, target=file.target)
                host.fs.attach(parent.number, name, host.fs.store(own).number)

    def _in_the_image(self, path: str, now: RealFile | None) -> RealFile | None:
        """What /usr had there, as near as matters, since only what has changed in it is listed."""
        if not (now and is_within(path, "/usr") and self._guest.image_has(path)):
            return None
        return now if now.kind else now._replace(kind=FileType.FILE, mode=0o755)
