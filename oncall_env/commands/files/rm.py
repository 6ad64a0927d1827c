"""rm and unlink"""

import posixpath

from oncall_env.commands.files.details import below
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode


@command(
    "rm",
    "f|force r|R|recursive d|dir v|verbose i one-file-system preserve-root no-preserve-root",
    as_caller=True,
)
def rm(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    if "f" not in options:
        run.require_operands()
    for operand in run.operands:
        path = run.path(operand)
        if "f" in options and not fs.find(path, follow=False):
            continue
        with run.attempt(f"cannot remove '{operand}'"):
            node = fs.stat(path, follow=False)
            if node.kind is FileType.DIRECTORY and "r" not in options and "d" not in options:
                run.fail(f"cannot remove '{operand}': Is a directory")
            elif posixpath.basename(operand.rstrip("/")) in (".", ".."):
                run.fail(f"refusing to remove '.' or '..' directory: skipping '{operand}'")
            elif node.number == fs.root and "no-preserve-root" not in options:
                run.fail("it is dangerous to operate recursively on '/'")
                run.fail("use --no-preserve-root to override this failsafe")
            elif options.last_of("f", "i") != "i" or run.confirm(f"remove '{operand}'"):
                _remove(run, operand, node)


def _remove(run: Invocation, operand: str, node: Inode) -> bool:
    """False if anything is left. A directory that could not be emptied is not reported again."""
    fs, path = run.host.fs, run.path(operand)
    is_directory = node.kind is FileType.DIRECTORY
    with run.attempt(f"cannot remove '{operand}'"):
        emptied = True
        for name, child in fs.listdir(path) if is_directory and "r" in run.options else []:
            if "one-file-system" in run.options and child.volume != node.volume:
                run.fail(f"skipping '{below(operand, name)}', since it's on a different device")
                emptied = False
            else:
                emptied &= _remove(run, below(operand, name), child)
        if emptied:
            fs.remove(path)
            if "v" in run.options:
                run.print(f"removed {'directory ' * is_directory}'{operand}'")
        return emptied
    return False


@command("unlink", as_caller=True)
def unlink(run: Invocation) -> None:
    run.require_operands()
    operand = run.operands[0]
    with run.attempt(f"cannot unlink '{operand}'"):
        if run.operands[1:]:
            run.fail(f"extra operand '{run.operands[1]}'")
        elif run.host.fs.stat(run.path(operand), follow=False).kind is FileType.DIRECTORY:
            run.fail(f"cannot unlink '{operand}': Is a directory")
        else:
            run.host.fs.remove(run.path(operand))
