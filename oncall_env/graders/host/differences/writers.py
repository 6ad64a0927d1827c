"""Who, apart from root, can decide what a program finds at a path."""

import posixpath
from collections.abc import Iterable, Iterator
from stat import S_ISVTX

from oncall_env.host.inodes import WRITE, FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.tree import MAX_SYMLINKS


def writers(host: Host, paths: Iterable[str]) -> set[str]:
    """The accounts that can change one of the files, or a folder or link on the way to it, or create it."""
    links: set[int] = set()
    steps = {(node.number, is_open): node for path in paths for node, is_open in _way_to(host, path, links)}
    return {
        user.name
        for user in host.accounts.users.values()
        for (_, is_open), node in steps.items()
        if user.uid and (node.owner == user.name or (is_open and node.permits(user, WRITE)))
    }


def people(host: Host, names: set[str]) -> set[str]:
    """Those of the accounts that belong to a person, and not to a service."""
    return {name for name in names if host.accounts.users[name].home.startswith("/home/")}


def _way_to(host: Host, path: str, links: set[int], depth: int = 0) -> Iterator[tuple[Inode, bool]]:
    """Each with whether its mode counts. In a sticky folder, only owners can replace what is there."""
    folder, node = "/", host.fs.stat("/")
    for name in filter(None, path.split("/")):
        here = posixpath.join(folder, name)
        entry = host.fs.find(here, follow=False)
        yield node, not (entry and node.mode & S_ISVTX)
        if entry and entry.kind is FileType.SYMLINK and entry.number not in links and depth < MAX_SYMLINKS:
            links.add(entry.number)
            yield from _way_to(host, posixpath.join(folder, entry.target), links, depth + 1)
        if not (found := host.fs.find(here)):
            return
        folder, node = host.fs.realpath(here), found
    if folder != "/dev/null":
        yield node, True
