"""The working files of a repository, and those that it ignores."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.common.globs import matches_glob
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.git.objects import EXECUTABLE, LINK, PLAIN, Blob, Files
from oncall_env.host.git.repository import GIT_DIRECTORY
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.tree import Tree

IGNORE_FILE = ".gitignore"


def blob_of(node: Inode | None) -> Blob | None:
    if node and node.kind is FileType.SYMLINK:
        return Blob(node.target.encode(), LINK)
    if node and node.kind is FileType.FILE:
        return Blob(node.data, EXECUTABLE if node.mode & 0o100 else PLAIN)
    return None


def nodes_below(fs: Tree, folder: str, prefix: str = "") -> Iterator[tuple[str, Inode]]:
    """All but directories, by their paths from `folder`."""
    for name, node in fs.listdir(folder):
        if node.kind is not FileType.DIRECTORY:
            yield prefix + name, node
        elif name != GIT_DIRECTORY:
            yield from nodes_below(fs, f"{folder}/{name}", f"{prefix}{name}/")


def read_files(fs: Tree, root: str) -> Files:
    files = {}
    for path, node in nodes_below(fs, root):
        if blob := blob_of(node):
            files[path] = blob
            fs.effort += 5 + len(blob.data) // 256
    return files


def write_file(fs: Filesystem, root: str, path: str, blob: Blob | None) -> None:
    """A file keeps its owner and mode, as under a hook that restores them. Raises OSError."""
    target = f"{root}/{path}"
    node = fs.find(target, follow=False)
    if node and (blob is None or blob.mode == LINK or node.kind is not FileType.FILE):
        fs.remove_tree(target)
    if blob is None:
        while (path := posixpath.dirname(path)) and (folder := fs.find(f"{root}/{path}", follow=False)):
            if folder.entries or folder.kind is not FileType.DIRECTORY:
                break
            fs.remove(f"{root}/{path}")
        return
    fs.mkdir(posixpath.dirname(target), parents=True)
    if blob.mode == LINK:
        fs.symlink(blob.data.decode(), target)
        return
    fs.write(target, blob.data)
    mode = fs.stat(target).mode
    if bool(mode & 0o100) != (blob.mode == EXECUTABLE):
        fs.retag(target, mode=mode | (mode & 0o444) >> 2 if blob.mode == EXECUTABLE else mode & ~0o111)


class IgnoreRule(NamedTuple):
    line: int
    text: str

    def matches(self, parts: list[str], *, is_folder: bool) -> bool:
        pattern = self.text.removeprefix("!")
        if pattern.endswith("/") and not is_folder:
            return False
        is_anchored = "/" in pattern.rstrip("/") and not pattern.startswith("**/")
        globs = pattern.removeprefix("**/").strip("/").split("/")
        names = parts if is_anchored else parts[-len(globs) :]
        return len(names) == len(globs) and all(map(matches_glob, names, globs))


def ignore_rules(files: Files) -> list[IgnoreRule]:
    """Only those at the top count."""
    lines = files[IGNORE_FILE].lines if IGNORE_FILE in files and not files[IGNORE_FILE].is_binary else []
    rules = (IgnoreRule(number, line.strip()) for number, line in enumerate(lines, 1))
    return [rule for rule in rules if rule.text and not rule.text.startswith("#")]


def rule_that_ignores(rules: list[IgnoreRule], path: str) -> IgnoreRule | None:
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        matching = (
            each for each in reversed(rules) if each.matches(parts[:depth], is_folder=depth < len(parts))
        )
        if (rule := next(matching, None)) and not rule.text.startswith("!"):
            return rule
    return None
