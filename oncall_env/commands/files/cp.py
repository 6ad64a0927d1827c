"""cp, mv and install"""

import errno
import posixpath
from typing import NamedTuple

from oncall_env.commands.files.destinations import SHARED_OPTIONS, back_up, pair_up
from oncall_env.commands.files.details import below
from oncall_env.commands.files.permissions import changed_mode
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode

_OVERWRITING = "i|interactive n|no-clobber u|update"
_EVERYTHING = "mode,ownership,timestamps"


class _Manner(NamedTuple):
    follow_links: bool
    preserve: str
    moving: bool = False


@command(
    "cp",
    f"{SHARED_OPTIONS} {_OVERWRITING} a|archive r|R|recursive p preserve=? L|dereference P|d|no-dereference "
    "parents remove-destination no-preserve= reflink=? sparse=",
    as_caller=True,
)
def cp(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    recursive = "r" in options or "a" in options
    preserve = (options.value("preserve") or _EVERYTHING) if options.last_of("a", "p", "preserve") else ""
    if options.value("reflink", "auto") not in ("auto", "never"):
        raise UsageError("failed to clone: Operation not supported")
    kept, dropped = (
        text.replace("all", _EVERYTHING).split(",") for text in (preserve, options.value("no-preserve"))
    )
    preserve = ",".join(name for name in kept if name not in dropped)
    manner = _Manner("L" in options or not (recursive or "P" in options), preserve)
    for source, destination in pair_up(run):
        with run.attempt(f"cannot stat '{source}'"):
            node = fs.stat(run.path(source), follow=manner.follow_links)
            if node.kind is FileType.DIRECTORY and not recursive:
                run.fail(f"-r not specified; omitting directory '{source}'")
            elif node.kind is FileType.DIRECTORY and _is_inside(run, destination, source):
                run.fail(f"cannot copy a directory, '{source}', into itself, '{destination}'")
            else:
                if "parents" in options:
                    fs.mkdir(posixpath.dirname(run.path(destination)), parents=True)
                _copy(run, source, node, destination, manner)


@command("mv", f"{SHARED_OPTIONS} {_OVERWRITING}", as_caller=True)
def mv(run: Invocation) -> None:
    for source, destination in pair_up(run):
        with run.attempt(f"cannot stat '{source}'"):
            node = run.host.fs.stat(run.path(source), follow=False)
            if node.kind is FileType.DIRECTORY and _is_inside(run, destination, source):
                run.fail(f"cannot move '{source}' to a subdirectory of itself, '{destination}'")
            elif _may_replace(run, source, node, destination, follow=False):
                with run.attempt(f"cannot move '{source}' to '{destination}'"):
                    _move(run, source, node, destination)


@command("install", f"{SHARED_OPTIONS} d|directory D m|mode= o|owner= g|group= p|preserve-timestamps")
def install(run: Invocation) -> None:
    fs, options, accounts = run.host.fs, run.options, run.host.accounts
    mode, owner, group = changed_mode(options.value("m", "755"), 0), options.value("o"), options.value("g")
    if owner and owner not in accounts.users:
        raise UsageError(f"invalid user '{owner}'")
    if group and group not in accounts.groups:
        raise UsageError(f"invalid group '{group}'")
    for source, destination in [("", name) for name in run.operands] if "d" in options else pair_up(run):
        path = run.path(destination)
        with run.attempt(f"cannot stat '{source}'"):
            node = None if "d" in options else fs.stat(run.path(source))
            with run.attempt(f"cannot create '{destination}'"):
                if not node or "D" in options:
                    fs.mkdir(posixpath.dirname(path) if node else path, parents=True)
                manner = _Manner(True, "timestamps" * ("p" in options))
                if not node or _copy(run, source, node, destination, manner):
                    fs.retag(
                        path, mode=mode, owner=owner or (node and "root"), group=group or (node and "root")
                    )


def _is_inside(run: Invocation, destination: str, directory: str) -> bool:
    fs, parent = run.host.fs, posixpath.dirname(run.path(destination).rstrip("/"))
    top = fs.realpath(run.path(directory)).rstrip("/")
    return bool(fs.find(parent)) and f"{fs.realpath(parent)}/".startswith(f"{top}/")


def _may_replace(run: Invocation, source: str, node: Inode, destination: str, *, follow: bool) -> bool:
    old = run.host.fs.find(run.path(destination), follow=follow)
    if old is None:
        return True
    if old.number == node.number:
        run.fail(f"'{source}' and '{destination}' are the same file")
    elif old.kind is FileType.DIRECTORY and node.kind is not FileType.DIRECTORY:
        run.fail(f"cannot overwrite directory '{destination}' with non-directory")
    elif node.kind is FileType.DIRECTORY and old.kind is not FileType.DIRECTORY:
        run.fail(f"cannot overwrite non-directory '{destination}' with directory '{source}'")
    elif node.kind is FileType.DIRECTORY:
        return True
    elif not ("u" in run.options and old.mtime >= node.mtime):
        choice = run.options.last_of("f", "i", "n")
        return run.confirm(f"overwrite '{destination}'") if choice == "i" else choice != "n"
    return False


def _move(run: Invocation, source: str, node: Inode, destination: str) -> None:
    fs, old_path, new_path = run.host.fs, run.path(source), run.path(destination)
    back_up(run, destination)
    if destination.endswith("/") and node.kind is not FileType.DIRECTORY:
        raise NotADirectoryError(errno.ENOTDIR, "Not a directory")
    try:
        fs.rename(old_path, new_path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        if fs.find(new_path, follow=False):
            fs.remove(new_path)
        if not _copy(run, source, node, destination, _Manner(False, _EVERYTHING, moving=True)):
            return
        fs.remove_tree(old_path)
    if "v" in run.options:
        run.print(f"renamed '{source}' -> '{destination}'")


def _copy(run: Invocation, source: str, node: Inode, destination: str, manner: _Manner) -> bool:
    """False if any of it failed."""
    fs, path, complaints = run.host.fs, run.path(destination), len(run.stderr)
    if not _may_replace(run, source, node, destination, follow=node.kind is not FileType.SYMLINK):
        return False
    if "v" in run.options and not manner.moving:
        run.print(f"'{source}' -> '{destination}'")
    try:
        if node.kind is FileType.DIRECTORY:
            _copy_directory(run, source, destination, manner)
        else:
            _copy_entry(run, source, node, destination)
        owned = "ownership" in manner.preserve and not fs.actor.uid
        fs.retag(
            path,
            mode=node.mode if "mode" in manner.preserve else None,
            owner=node.owner if owned else None,
            group=node.group if owned else None,
            mtime=node.mtime if "timestamps" in manner.preserve else None,
            follow=node.kind is not FileType.SYMLINK,
        )
    except OSError as error:
        kind = "directory" if node.kind is FileType.DIRECTORY else "regular file"
        what = "error writing" if error.errno == errno.ENOSPC else f"cannot create {kind}"
        run.fail(f"{what} '{destination}': {error.strerror}")
    return len(run.stderr) == complaints


def _copy_entry(run: Invocation, source: str, node: Inode, destination: str) -> None:
    fs, path = run.host.fs, run.path(destination)
    back_up(run, destination)
    if (node.kind is FileType.SYMLINK or "remove-destination" in run.options) and fs.find(path, follow=False):
        fs.remove(path)
    if node.kind is FileType.SYMLINK:
        fs.symlink(node.target, path)
    else:
        fs.copy(run.path(source), path)


def _copy_directory(run: Invocation, source: str, destination: str, manner: _Manner) -> None:
    fs = run.host.fs
    children = fs.listdir(run.path(source))
    if not fs.find(run.path(destination)):
        fs.mkdir(run.path(destination))
    for name, child in children:
        with run.attempt(f"cannot stat '{below(source, name)}'"):
            node = fs.stat(run.path(below(source, name))) if manner.follow_links else child
            _copy(run, below(source, name), node, below(destination, name), manner)
