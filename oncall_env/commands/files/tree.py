"""tree"""

from collections import Counter

from oncall_env.commands.files.details import below, listing_time, mode_text
from oncall_env.commands.human import human_size
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.host.inodes import FileType, Inode


@command("tree", "a d f h s p u g D n L= I= noreport dirsfirst", reports=True, as_caller=True)
def tree(run: Invocation) -> None:
    counts: Counter[bool] = Counter()  # by whether it is a directory
    for operand in run.operands or ["."]:
        node = run.host.fs.find(run.path(operand))
        if node and node.kind is FileType.DIRECTORY:
            run.print(_details(run, node) + operand)
            counts[True] += 1
            _draw(run, operand, "", run.options.integer("L", 1_000), counts)
        else:
            run.print(f"{operand}  [error opening dir]")
            run.exit_code, run.reports = 2, False
    if "noreport" not in run.options:
        files = "" if "d" in run.options else f", {counts[False]} file{'s' * (counts[False] != 1)}"
        run.print(f"\n{counts[True]} director{'y' if counts[True] == 1 else 'ies'}{files}")


def _details(run: Invocation, node: Inode) -> str:
    cells = {
        "p": mode_text(node),
        "u": f"{node.owner:8}",
        "g": f"{node.group:8}",
        **({"h": f"{human_size(node.size):>4}"} if "h" in run.options else {"s": f"{node.size:11}"}),
        "D": listing_time(node.mtime, run.host.clock.now),
    }
    shown = [cell for key, cell in cells.items() if key in run.options]
    return f"[{' '.join(shown)}]  " if shown else ""


def _draw(run: Invocation, directory: str, indent: str, levels: int, counts: Counter[bool]) -> None:
    options, entries = run.options, []
    ignored = options.value("I").split("|") + [".*"] * ("a" not in options)
    with run.attempt(directory):
        entries = run.host.fs.listdir(run.path(directory))
    entries = [
        (name, node) for name, node in entries if not any(matches_glob(name, glob) for glob in ignored)
    ]
    entries = [
        (name, node) for name, node in entries if "d" not in options or node.kind is FileType.DIRECTORY
    ]
    if "dirsfirst" in options:
        entries.sort(key=lambda entry: entry[1].kind is not FileType.DIRECTORY)
    for position, (name, node) in enumerate(entries, 1):
        last, path = position == len(entries), below(directory, name)
        label = (path if "f" in options else name) + f" -> {node.target}" * bool(node.target)
        run.print(f"{indent}{'└── ' if last else '├── '}{_details(run, node)}{label}")
        counts[node.kind is FileType.DIRECTORY] += 1
        if node.kind is FileType.DIRECTORY and levels > 1:
            _draw(run, path, indent + ("    " if last else "│   "), levels - 1, counts)
