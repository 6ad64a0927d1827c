"""Writing packages to a folder, as one act of the operator's."""

import errno
from collections.abc import Iterable, Mapping

from oncall_env.commands.registry import Invocation
from oncall_env.host.change_log import Verb
from oncall_env.host.inodes import BLOCK, WRITE
from oncall_env.host.layout import File, Layout, plant
from oncall_env.host.tree import os_error


def _size(layout: Layout) -> int:
    if isinstance(layout, dict):
        return BLOCK + sum(map(_size, layout.values()))
    return BLOCK + ((layout.size or 0) if isinstance(layout, File) else 0)


def put(run: Invocation, folder: str, entries: Mapping[str, Layout], remove: Iterable[str] = ()) -> None:
    """Take entries out of a folder, which is made if it is missing, and add others. May raise OSError."""
    fs, owner = run.host.fs, run.host.fs.actor
    run.spend(effort=100 * len(entries))
    with run.host.changes.paused:
        fs.mkdir(folder, parents=True)
        node = fs.access(f"{folder}/", owner, WRITE)
        if sum(map(_size, entries.values())) > fs.available(node.volume, privileged=not owner.uid):
            raise os_error(errno.ENOSPC, folder)
        fs.retag(folder, mtime=fs.clock.now)  # fails on a read-only volume, which plant would not
    for name in dict.fromkeys([*remove, *entries]):
        if fs.find(f"{folder}/{name}", follow=False):
            fs.remove_tree(f"{folder}/{name}")
    for name, layout in entries.items():
        plant(fs, f"{folder}/{name}", layout, owner=owner.name)
    run.host.changes.record(Verb.WRITE, fs.realpath(folder), node.number)
