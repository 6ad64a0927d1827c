"""which and whereis"""

from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType

_USUAL_PLACES = (
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/etc",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/share",
)


@command("which", "a", usage_status=2)
def which(run: Invocation) -> None:
    directories = run.call.env.get("PATH", "").split(":")
    run.exit_code = int(not run.operands)
    for name in run.operands:
        candidates = [name] if "/" in name else [f"{directory or '.'}/{name}" for directory in directories]
        found = [path for path in candidates if _is_executable(run, path)]
        run.exit_code |= not found
        for path in found if "a" in run.options else found[:1]:
            run.print(path)


def _is_executable(run: Invocation, path: str) -> bool:
    node = run.host.fs.find(run.path(path))
    return node is not None and node.kind is FileType.FILE and bool(node.mode & 0o111)


@command("whereis", "b")
def whereis(run: Invocation) -> None:
    for name in run.operands:
        paths = (f"{directory}/{name.rpartition('/')[2]}" for directory in _USUAL_PLACES)
        run.print(" ".join([f"{name}:", *(path for path in paths if name and run.host.fs.find(path))]))
