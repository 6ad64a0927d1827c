"""Users and groups. Files and processes refer to them by name."""

from collections.abc import Iterable
from typing import NamedTuple


class User(NamedTuple):
    """An account. Its primary group has the same name and number."""

    name: str
    uid: int
    home: str = "/nonexistent"
    shell: str = "/usr/sbin/nologin"
    other_groups: tuple[str, ...] = ()


ROOT = User("root", 0, "/root", "/bin/bash")
NOBODY = User("nobody", 65534)
SYSTEM_USERS = (
    ROOT,
    User("daemon", 1, "/usr/sbin"),
    User("www-data", 33, "/var/www"),
    User("messagebus", 100),
    User("sshd", 101, "/run/sshd"),
    User("postgres", 102, "/var/lib/postgresql", "/bin/bash"),
    User("redis", 103, "/var/lib/redis"),
    User("prometheus", 104, "/var/lib/prometheus"),
    NOBODY,
)
SHARED_GROUPS = {"adm": 4, "tty": 5, "disk": 6, "sudo": 27, "shadow": 42, "crontab": 110}


class Accounts:
    """A host's `users` by name, and the number of each of its `groups`."""

    def __init__(self, users: Iterable[User]) -> None:
        self.users = {user.name: user for user in users}
        self.groups = {user.name: user.uid for user in self.users.values()} | SHARED_GROUPS

    def uid(self, owner: str) -> int:
        """An owner that has no account is held as its number, as `chown 1234` leaves it."""
        return self.users[owner].uid if owner in self.users else int(owner)

    def gid(self, group: str) -> int:
        return self.groups[group] if group in self.groups else int(group)

    def passwd_file(self) -> str:
        return "".join(f"{u.name}:x:{u.uid}:{u.uid}::{u.home}:{u.shell}\n" for u in self.users.values())

    def group_file(self) -> str:
        return "".join(
            f"{group}:x:{gid}:{','.join(u.name for u in self.users.values() if group in u.other_groups)}\n"
            for group, gid in self.groups.items()
        )
