"""pstree."""

from collections import Counter
from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.processes import INIT, Process
from oncall_env.host.procfs.backends import every_process


class _Branch(NamedTuple):
    label: str
    children: tuple["_Branch", ...] = ()


@command(
    "pstree",
    "p|show-pids a|arguments s|show-parents u|uid-changes n|numeric-sort c|compact-not T|hide-threads "
    "l|long A|ascii",
    reports=True,
)
def pstree(run: Invocation) -> None:
    for root in _roots(run):
        branch = _grow(run, root, list(every_process(run.host).values()))
        while "s" in run.options and (parent := run.host.processes.table.get(root.ppid)):
            root, branch = parent, _Branch(_label(run, parent), (branch,))
        run.print("\n".join(_downwards(branch) if "a" in run.options else _across(branch)))


def _roots(run: Invocation) -> list[Process]:
    table = every_process(run.host)
    if len(run.operands) > 1:
        raise UsageError(f"extra operand '{run.operands[1]}'")
    wanted = run.operands[0] if run.operands else str(INIT)
    if is_number(wanted):
        roots = [table[int(wanted)]] if int(wanted) in table else []
    elif wanted in run.host.accounts.users:
        own = {pid for pid, process in table.items() if process.user == wanted and process.argv}
        roots = [table[pid] for pid in sorted(own) if table[pid].ppid not in own]
    else:
        raise UsageError(f"No such user name: {wanted}")
    if not roots:
        run.warn("No processes found.")
        run.exit_code = 1
    return roots


def _label(run: Invocation, process: Process) -> str:
    parent = run.host.processes.table.get(process.ppid)
    notes = [str(process.pid)] * ("p" in run.options)
    if "u" in run.options and process.user != (parent.user if parent else "root"):
        notes.append(process.user)
    if "a" in run.options:
        return " ".join([",".join([process.comm, *notes]), *process.argv[1:]])
    return f"{process.comm}({','.join(notes)})" if notes else process.comm


def _grow(run: Invocation, process: Process, everyone: list[Process]) -> _Branch:
    children = [child for child in everyone if child.ppid == process.pid]
    children.sort(key=lambda child: ("" if "n" in run.options else child.comm, child.pid))
    branches = [_grow(run, child, everyone) for child in children]
    # Threads have no ids here, so they stay a count even where the rest is spelled out.
    threads = [_Branch(f"{{{process.comm}}}")] * (0 if "T" in run.options else process.threads - 1)
    if "c" not in run.options:
        branches = _merged(branches)
    return _Branch(_label(run, process), (*branches, *_merged(threads)))


def _merged(branches: list[_Branch]) -> list[_Branch]:
    """Like leaves become `3*[name]`."""
    merged = []
    for branch, count in Counter(branches).items():
        merged += (
            [branch] * count if count == 1 or branch.children else [_Branch(f"{count}*[{branch.label}]")]
        )
    return merged


def _across(branch: _Branch) -> list[str]:
    lines, margin, last = [], " " * len(branch.label), len(branch.children) - 1
    for place, child in enumerate(branch.children):
        first, *rest = _across(child)
        if place == 0:
            lines.append(f"{branch.label}{'-+-' if last else '---'}{first}")
        else:
            lines.append(f"{margin} {'`' if place == last else '|'}-{first}")
        lines += [f"{margin} {' ' if place == last else '|'} {line}" for line in rest]
    return lines or [branch.label]


def _downwards(branch: _Branch) -> list[str]:
    lines = [branch.label]
    for place, child in enumerate(branch.children, start=1):
        first, *rest = _downwards(child)
        is_last = place == len(branch.children)
        lines.append(f"  {'`' if is_last else '|'}-{first}")
        lines += [f"  {' ' if is_last else '|'} {line}" for line in rest]
    return lines
