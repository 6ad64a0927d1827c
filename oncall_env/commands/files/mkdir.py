"""mkdir"""

import posixpath

from oncall_env.commands.files.permissions import changed_mode
from oncall_env.commands.options import curly
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType


@command("mkdir", "p|parents m|mode= v|verbose", as_caller=True)
def mkdir(run: Invocation) -> None:
    run.require_operands()
    mode = changed_mode(run.options.value("m", "755"), 0o777, directory=True)
    for operand in run.operands:
        with run.attempt(f"cannot create directory {curly(operand)}"):
            names = operand.rstrip("/").split("/")
            for count in range(1, len(names)) if "p" in run.options else ():
                _make(run, "/".join(names[:count]) or "/", 0o755)
            _make(run, operand, mode)


def _make(run: Invocation, name: str, mode: int) -> None:
    found = run.host.fs.find(run.path(name))
    if "p" in run.options and found and found.kind is FileType.DIRECTORY:
        return
    run.host.fs.mkdir(run.path(name), mode=mode)
    if "v" in run.options:
        run.print(f"mkdir: created directory '{posixpath.normpath(name)}'")
