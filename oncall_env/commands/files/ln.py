"""ln"""

import posixpath

from oncall_env.commands.files.destinations import SHARED_OPTIONS, back_up, pair_up
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType


@command("ln", f"{SHARED_OPTIONS} s|symbolic n|no-dereference r|relative", as_caller=True)
def ln(run: Invocation) -> None:
    if len(run.operands) == 1 and "t" not in run.options:
        run.operands.append(".")
    for target, name in pair_up(run, follow_last="n" not in run.options):
        if "s" in run.options:
            with run.attempt(f"failed to create symbolic link '{name}'"):
                _link(run, target, name)
        elif not (node := run.host.fs.find(run.path(target), follow=False)):
            run.fail(f"failed to access '{target}': No such file or directory")
        elif node.kind is FileType.DIRECTORY:
            run.fail(f"{target}: hard link not allowed for directory")
        else:
            with run.attempt(f"failed to create hard link '{name}'"):
                _link(run, target, name)


def _link(run: Invocation, target: str, name: str) -> None:
    fs, options, path = run.host.fs, run.options, run.path(name)
    old = fs.find(path, follow=False)
    if old and "f" in options and posixpath.normpath(run.path(target)) == posixpath.normpath(path):
        run.fail(f"'{target}' and '{name}' are the same file")
        return
    if old and old.kind is FileType.DIRECTORY and "f" in options:
        run.fail(f"{name}: cannot overwrite directory")
        return
    back_up(run, name)
    if "f" in options and fs.find(path, follow=False):
        fs.remove(path)
    if "r" in options:
        target = posixpath.relpath(run.path(target), fs.realpath(posixpath.dirname(path)))
    if "s" in options:
        fs.symlink(target, path)
    else:
        fs.link(run.path(target), path)
    if "v" in options:
        run.print(f"'{name}' {'->' if 's' in options else '=>'} '{target}'")
