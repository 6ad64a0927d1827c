"""Giving a guest a simulated host's repositories, for real git to read."""

import posixpath
from collections.abc import Iterator
from shlex import quote

from oncall_env.host.git import worktree
from oncall_env.host.git.objects import Files, differing
from oncall_env.host.git.repository import BRANCH, Checkout, Repository
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.twin.guest.machine import Guest

_HOOK = """\
#!/bin/sh
# Git replaces a file with one that is root's and that all can read. These get their owners and modes back.
keep() { [ "$(stat -c %U:%a "$3" 2>/dev/null)" = root:644 ] && chown "$1" "$3" && chmod "$2" "$3"; }
"""


def install(guest: Guest, healthy: Host, paged: Host, time_shift: int) -> dict[str, str]:
    """On a guest that has the healthy host's files. Returns each one's last commit, by its directory."""
    heads = {}
    for checkout in paged.history.repositories.values():
        directory, root = checkout.directory, posixpath.dirname(checkout.directory)
        git = f"git -C {quote(directory if checkout.is_bare else root)}"
        guest.must(
            f"rm -r {quote(directory)}/objects; {git} init -q --template= {'--bare' * checkout.is_bare}"
        )
        # A guest has Debian's own files too, which the first commit must hold. One pack takes the least room.
        adding = f"{git} -c core.bigFileThreshold=1 add -A; {git} write-tree"
        tree = "" if checkout.is_bare else guest.must(adding).split()[-1]
        present = {} if checkout.is_bare else worktree.read_files(healthy.fs, root)
        stream = b"".join(import_stream(checkout.repository, time_shift, tree, present))
        heads[directory] = guest.must(f"{git} fast-import --quiet; {git} rev-parse HEAD", stream).strip()
        if not checkout.is_bare:
            hook = "hooks/post-index-change"
            adding = f"cd {quote(directory)}; mkdir hooks; cat > {hook}; chmod +x {hook}"
            guest.must(f"{git} reset -q; {adding}", _hook(paged, root).encode())
    return heads


def import_stream(
    repository: Repository, time_shift: int = 0, tree: str = "", present: Files | None = None
) -> Iterator[bytes]:
    """For `git fast-import`. The first commit starts from `tree`, which stands for the `present` files."""
    earlier, marks = present or {}, {}
    for mark, commit in enumerate(reversed(list(repository.head.ancestry())), 1):
        marks[commit] = mark
        yield f"commit refs/heads/{BRANCH}\nmark :{mark}\n".encode()
        yield f"committer {commit.author} {commit.time + time_shift} +0000\n".encode()
        yield _data(f"{commit.message}\n".encode())
        if tree and not commit.parent:
            yield f'M 040000 {tree} ""\n'.encode()
        for path in differing(earlier, commit.files):
            blob = commit.files.get(path)
            yield (
                f"M {blob.mode} inline {path}\n".encode() + _data(blob.data)
                if blob
                else f"D {path}\n".encode()
            )
        earlier = commit.files
    for name, commit in repository.tags.items():
        yield f"reset refs/tags/{name}\nfrom :{marks[commit]}\n".encode()


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _hook(host: Host, root: str) -> str:
    files = ((path, node) for path, node in worktree.nodes_below(host.fs, root) if node.kind is FileType.FILE)
    return (
        _HOOK
        + "".join(
            f"keep {node.owner}:{node.group} {node.mode:o} {quote(path)}\n"
            for path, node in files
            if (node.owner, node.group, node.mode & 0o666) != ("root", "root", 0o644)
        )
        + "exit 0\n"
    )


def state_pattern(checkout: Checkout) -> str:
    """What git writes by itself, which is all but its hooks and its config."""
    return f"*{checkout.directory}/[!hc]*"


def lost_commits(guest: Guest, heads: dict[str, str]) -> list[str]:
    """The directories of the repositories whose branch no longer has all that it had."""
    check = "git --git-dir={} merge-base --is-ancestor {} HEAD && echo kept"
    return [each for each, head in heads.items() if "kept" not in guest.run(check.format(quote(each), head))]
