"""How cp, mv, ln and install pair each source with its destination."""

import posixpath

from oncall_env.commands.files.details import below
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host.inodes import FileType

SHARED_OPTIONS = "b backup=? S|suffix= f|force t|target-directory= T|no-target-directory v|verbose"


def pair_up(run: Invocation, *, follow_last: bool = True) -> list[tuple[str, str]]:
    run.require_operands("file operand")
    if "t" in run.options:
        sources, last = run.operands, run.options.value("t")
    else:
        *sources, last = run.operands
    if not sources:
        raise UsageError(f"missing destination file operand after '{last}'")
    node = run.host.fs.find(run.path(last), follow=follow_last)
    if node and node.kind is FileType.DIRECTORY and "T" not in run.options:
        names = sources if "parents" in run.options else [posixpath.basename(s.rstrip("/")) for s in sources]
        return [(source, below(last, name.lstrip("/"))) for source, name in zip(sources, names, strict=True)]
    if len(sources) > 1 or "t" in run.options:
        raise UsageError(f"target '{last}': {'Not a directory' if node else 'No such file or directory'}")
    return [(sources[0], last)]


def back_up(run: Invocation, destination: str) -> None:
    """Move a file that is about to be replaced out of the way, if the options ask for that."""
    fs, path, style = run.host.fs, run.path(destination), run.options.value("backup")
    if not run.options.last_of("b", "backup", "S") or style in ("none", "off"):
        return
    suffix = run.options.value("S", "~")
    if style in ("numbered", "t"):
        suffix = next(f".~{n}~" for n in range(1, len(fs.inodes)) if not fs.find(f"{path}.~{n}~"))
    if fs.find(path, follow=False):
        fs.rename(path, path + suffix)
