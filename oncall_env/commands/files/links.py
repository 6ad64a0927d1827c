"""readlink, realpath and namei"""

import posixpath

from oncall_env.commands.files.details import mode_text
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.tree import MAX_SYMLINKS


def _canonical(fs: Filesystem, path: str, may_be_missing: int) -> str:
    """The real path, of which the last `may_be_missing` names need not exist."""
    try:
        return fs.realpath(path)
    except FileNotFoundError:
        if not may_be_missing or "\0" in path:
            raise
    head, name = posixpath.split(path.rstrip("/"))
    if link := fs.find(path.rstrip("/"), follow=False):
        return _canonical(fs, posixpath.join(head, link.target), may_be_missing)
    return posixpath.normpath(posixpath.join(_canonical(fs, head, may_be_missing - 1), name))


_MAY_BE_MISSING = {"e": 0, "f": 1, "m": 100}


@command(
    "readlink",
    "f|canonicalize e|canonicalize-existing m|canonicalize-missing n|no-newline q|s|quiet|silent v|verbose",
    reports=True,
    as_caller=True,
)
def readlink(run: Invocation) -> None:
    fs, mode = run.host.fs, run.options.last_of("e", "f", "m")
    run.require_operands()
    for operand in run.operands:
        path = run.path(operand)
        run.reports &= bool(fs.find(path, follow=False))
        with run.attempt(operand):
            target = (
                _canonical(fs, path, _MAY_BE_MISSING[mode]) if mode else fs.stat(path, follow=False).target
            )
            if target:
                run.write(target + "\n" * ("n" not in run.options))
            else:
                run.fail(f"{operand}: Invalid argument")
    if "v" not in run.options:
        run.stderr.clear()


@command(
    "realpath",
    "e|canonicalize-existing m|canonicalize-missing s|strip|no-symlinks relative-to=",
    as_caller=True,
)
def realpath(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    may_be_missing = _MAY_BE_MISSING[options.last_of("e", "m") or "f"]
    run.require_operands()
    for operand in run.operands:
        with run.attempt(operand):
            path = run.path(operand)
            path = posixpath.normpath(path) if "s" in options else _canonical(fs, path, may_be_missing)
            if "relative-to" in options:
                path = posixpath.relpath(path, _canonical(fs, run.path(options.value("relative-to")), 1))
            run.print(path)


@command("namei", "l|long m|modes o|owners v|vertical", reports=True)
def namei(run: Invocation) -> None:
    options = run.options
    run.require_operands("pathname argument")
    for operand in run.operands:
        run.print(f"f: {operand}")
        steps: list[tuple[int, str, Inode | None]] = []
        _trace(run.host.fs, run.call.cwd, operand, 0, steps)
        nodes = [node for _, _, node in steps if node]
        owners = max((len(node.owner) for node in nodes), default=0)
        groups = max((len(node.group) for node in nodes), default=0)
        facts = ""
        for depth, name, node in steps:
            if node is None:
                run.print(f"{' ' * len(facts)} {'  ' * depth}{name} - No such file or directory")
                run.exit_code, run.reports = 1, False
                continue
            facts = mode_text(node)[: 10 if options.last_of("l", "m") else 1]
            if options.last_of("l", "o"):
                facts += f" {node.owner:{owners}} {node.group:{groups}}"
            name += f" -> {node.target}" * bool(node.target)
            indent = "  " * depth
            run.print(f"{facts} {indent}{name}" if options.last_of("l", "v") else f" {indent}{facts} {name}")


def _trace(
    fs: Filesystem, here: str, path: str, depth: int, steps: list[tuple[int, str, Inode | None]]
) -> bool:
    for name in ["/"] * path.startswith("/") + [name for name in path.split("/") if name]:
        parent, here = here, posixpath.join(here, name)
        node = fs.find(here, follow=False) if len(steps) < 4 * MAX_SYMLINKS else None
        steps.append((depth, name, node))
        if not node or (
            node.kind is FileType.SYMLINK and not _trace(fs, parent, node.target, depth + 1, steps)
        ):
            return False
    return True
