"""A repository's state, and where it lies."""

import posixpath
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import KB
from oncall_env.host.git.objects import Commit, Files
from oncall_env.host.inodes import Deferred
from oncall_env.host.layout import Directory, File

BRANCH = "master"
GIT_DIRECTORY = ".git"
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tbare = {}
\tlogallrefupdates = true
\tbigFileThreshold = 64k
[diff]
\trenames = false
[user]
\tname = root
\temail = root@{}
"""


class Repository(NamedTuple):
    """All that git changes in its own directory."""

    head: Commit
    staged: Files  # the index
    commits: Mapping[str, Commit]  # by id, also those that were dropped from the branch
    tags: Mapping[str, Commit] = MappingProxyType({})
    reverting: Commit | None = None
    conflicts: Mapping[str, str] = MappingProxyType({})  # by path, with the two letters of `status -s`

    @classmethod
    def at(cls, head: Commit) -> "Repository":
        return cls(head, head.files, {commit.id: commit for commit in head.ancestry()})


class Checkout(NamedTuple):
    """A repository on a host. It is built when git first reads it."""

    directory: str  # git's own
    paged: Deferred[Repository]
    changed: Repository | None = None  # by the operator

    @property
    def is_bare(self) -> bool:
        return posixpath.basename(self.directory) != GIT_DIRECTORY

    @property
    def repository(self) -> Repository:
        return self.changed or self.paged.get()

    @property
    def has_lost_commits(self) -> bool:
        return bool(self.changed and self.paged.get().head not in self.changed.head.ancestry())


def git_directory(hostname: str, draw: Draw, *, is_bare: bool = False) -> Directory:
    """What stands for a repository among a host's files. It may hold secrets, so it is root's alone."""
    pack = File(f"PACK\0\0\0\2{draw.token(32)}", draw.randrange(180 * KB, 480 * KB), 0o444)
    return Directory(
        {
            "HEAD": f"ref: refs/heads/{BRANCH}\n",
            "config": _CONFIG.format(str(is_bare).lower(), hostname),
            "objects": {"pack": {f"pack-{draw.token(40)}.pack": pack}},
        },
        0o700,
        "root",
    )
