"""lsattr. No file here is immutable or append-only."""

from oncall_env.commands.files.details import below
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.tree import GENERATED


@command("lsattr", "a d l", reports=True, as_caller=True)
def lsattr(run: Invocation) -> None:
    fs = run.host.fs
    for operand in run.operands or ["."]:
        try:
            node = fs.stat(run.path(operand), follow=False)
            if node.kind is not FileType.DIRECTORY or "d" in run.options:
                run.exit_code |= not _show(run, operand, node)
                continue
            for name, child in fs.listdir(run.path(operand)):
                if "a" in run.options or not name.startswith("."):
                    _show(run, below(operand, name), child)
        except OSError as error:
            run.fail(f"{error.strerror} while trying to stat {operand}")


def _show(run: Invocation, name: str, node: Inode) -> bool:
    if node.kind not in (FileType.FILE, FileType.DIRECTORY) or node.volume in GENERATED:
        run.warn(f"lsattr: Operation not supported While reading flags on {name}")
        return False
    has_extents = run.host.fs.volumes[node.volume].fstype == "ext4"
    if "l" in run.options:
        run.print(f"{name:28} {'Extents' if has_extents else '---'}")
    else:
        run.print(f"{'-' * 14}{'e' if has_extents else '-'}{'-' * 7} {name}")
    return True
