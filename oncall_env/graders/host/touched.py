"""Which files the agent touched, under every name that they have."""

from oncall_env.host.change_log import FILE_VERBS, ChangeLog, Verb
from oncall_env.host.inodes import Inode
from oncall_env.host.tree import Tree

_MOVES = (Verb.CREATE, Verb.DELETE)


def touched(fs: Tree, changes: ChangeLog, verbs: tuple[Verb, ...] = FILE_VERBS) -> dict[str, Inode]:
    """The files of `fs`, by path, that the change log names or that moved with a directory.

    The change log's own paths would miss a file that was changed through a hard link, or moved afterwards.
    """
    numbers = {change.number for change in changes.entries if change.verb in verbs} & fs.inodes.keys()
    moved = {change.number for change in changes.entries if change.verb in _MOVES} & numbers
    found: dict[str, Inode] = {}
    pending = [("", fs.inodes[fs.root], False)] if numbers else []
    while pending:
        path, node, carried = pending.pop()
        if carried or node.number in numbers:
            found[path or "/"] = node
        carried = carried or node.number in moved
        for name, number in node.entries.items():
            child = fs.inodes[fs.mounted.get(number, number)]
            if carried or child.entries or child.number in numbers:
                pending.append((f"{path}/{name}", child, carried))
    return dict(sorted(found.items()))
