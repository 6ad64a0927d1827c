"""Files, trees and commits, with the ids that git gives them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha1
from typing import NamedTuple, TypeAlias

from oncall_env.host.inodes import MAX_SETTINGS_BYTES

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"


def _digest(kind: str, body: bytes) -> bytes:
    return sha1(b"%s %d\0%s" % (kind.encode(), len(body), body), usedforsecurity=False).digest()


@dataclass(frozen=True)
class Blob:
    """A file's contents, or a link's target."""

    data: bytes
    mode: str = PLAIN

    @cached_property
    def digest(self) -> bytes:
        return _digest("blob", self.data)

    @property
    def is_binary(self) -> bool:
        return len(self.data) > MAX_SETTINGS_BYTES or b"\0" in self.data

    @cached_property
    def lines(self) -> list[str]:
        """With their line ends."""
        return re.findall(r"[^\n]*\n|[^\n]+", self.data.decode(errors="replace"))


Files: TypeAlias = Mapping[str, Blob]  # by their paths from the top


class Person(NamedTuple):
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


@dataclass(frozen=True, eq=False, repr=False)
class Commit:
    """Its author committed it, at `time`."""

    parent: "Commit | None"
    files: Files
    author: Person
    time: int
    message: str
    id: str

    @property
    def subject(self) -> str:
        return " ".join(self.message.partition("\n\n")[0].split("\n"))

    @property
    def earlier_files(self) -> Files:
        return self.parent.files if self.parent else {}

    def ancestry(self) -> Iterator["Commit"]:
        """Itself first."""
        commit: Commit | None = self
        while commit:
            yield commit
            commit = commit.parent


def commit_of(parent: Commit | None, files: Files, author: Person, time: int, message: str) -> Commit:
    header = [f"tree {tree_digest(files).hex()}", *([f"parent {parent.id}"] if parent else [])]
    header += [f"{role} {author} {time} +0000" for role in ("author", "committer")]
    body = "\n".join([*header, "", message, ""]).encode(errors="replace")
    return Commit(parent, files, author, time, message, _digest("commit", body).hex())


def tree_digest(files: Files) -> bytes:
    folders: dict[str, dict[str, Blob]] = {}
    entries = {}
    for path, blob in files.items():
        name, slash, rest = path.partition("/")
        if slash:
            folders.setdefault(name, {})[rest] = blob
        else:
            entries[name] = f"{blob.mode} {name}\0".encode(errors="replace") + blob.digest
    for name, below in folders.items():
        entries[f"{name}/"] = f"40000 {name}\0".encode(errors="replace") + tree_digest(below)
    return _digest("tree", b"".join(entries[name] for name in sorted(entries)))


def differing(old: Files, new: Files) -> list[str]:
    """The paths at which they differ, in order."""
    return sorted(
        path for path in {*old, *new} if old.get(path) is not new.get(path) and old.get(path) != new.get(path)
    )


def updated(files: Files, changes: Mapping[str, Blob | None]) -> Files:
    """None removes a file."""
    return {path: blob for path, blob in {**files, **changes}.items() if blob}
