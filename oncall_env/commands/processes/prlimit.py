"""prlimit, for the limit on open files."""

import re

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Verb
from oncall_env.host.procfs.process_files import soft_fd_limit

_MOST_FILES = 1_048_576  # fs.nr_open


@command("prlimit", "p|pid= n|nofile=? noheadings", reports=True)
def prlimit(run: Invocation) -> None:
    host, wanted = run.host, run.options.value("n").removeprefix("=")
    pid = run.options.integer("p", host.shell_pid)
    if run.operands:
        raise UsageError("unsupported: running a command")
    if "n" not in run.options:
        raise UsageError(f"unsupported: limits other than --nofile; read /proc/{pid}/limits")
    if pid not in host.processes:
        raise UsageError(f"failed to {'set' if wanted else 'get'} the NOFILE resource limit: No such process")
    if wanted:
        _set(run, pid, wanted)
        return
    soft, hard = str(soft_fd_limit(host.processes[pid])), str(host.processes[pid].fd_limit)
    if "noheadings" not in run.options:
        run.print(f"RESOURCE {'DESCRIPTION':24} {'SOFT':>{len(soft)}} {'HARD':>{len(hard)}} UNITS")
    run.print(f"NOFILE   max number of open files {soft:>4} {hard:>4} files")


def _set(run: Invocation, pid: int, wanted: str) -> None:
    if not (limit := re.fullmatch(r"([0-9]{1,12})(?::\1)?", wanted)):
        raise UsageError(
            f"unsupported limit '{wanted}': give one number, for both the soft and the hard limit"
        )
    if run.call.user.uid or int(limit[1]) > _MOST_FILES:
        raise UsageError("failed to set the NOFILE resource limit: Operation not permitted")
    if "p" in run.options:  # without it, prlimit changes only itself
        process = run.host.processes.update(pid, fd_limit=int(limit[1]))
        run.host.changes.record(Verb.CONFIGURE, f"the limits of {process.comm}", pid)
