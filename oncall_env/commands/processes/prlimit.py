"""prlimit, which shows every limit and sets that on open files."""

import re

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Verb
from oncall_env.host.procfs.kernel_settings import MOST_OPEN_FILES
from oncall_env.host.procfs.process_files import limit_text, limits

_RESOURCES = {  # by option: the kernel's name for it, its description and its unit
    "v|as": ("address space", "address space limit", "bytes"),
    "c|core": ("core file size", "max core file size", "bytes"),
    "t|cpu": ("cpu time", "CPU time", "seconds"),
    "d|data": ("data size", "max data size", "bytes"),
    "f|fsize": ("file size", "max file size", "bytes"),
    "x|locks": ("file locks", "max number of file locks held", "locks"),
    "l|memlock": ("locked memory", "max locked-in-memory address space", "bytes"),
    "q|msgqueue": ("msgqueue size", "max bytes in POSIX mqueues", "bytes"),
    "e|nice": ("nice priority", "max nice prio allowed to raise", ""),
    "n|nofile": ("open files", "max number of open files", "files"),
    "u|nproc": ("processes", "max number of processes", "processes"),
    "m|rss": ("resident set", "max resident set size", "bytes"),
    "r|rtprio": ("realtime priority", "max real-time priority", ""),
    "y|rttime": ("realtime timeout", "timeout for real-time tasks", "microsecs"),
    "i|sigpending": ("pending signals", "max number of pending signals", "signals"),
    "s|stack": ("stack size", "max stack size", "bytes"),
}


@command("prlimit", f"p|pid= noheadings {'=? '.join(_RESOURCES)}=?", reports=True)
def prlimit(run: Invocation) -> None:
    host, options, wanted = run.host, run.options, run.options.value("n").removeprefix("=")
    pid = options.integer("p", host.shell_pid)
    asked = [option for key, _ in options.given for option in _RESOURCES if option[0] == key]
    if run.operands:
        raise UsageError("unsupported: running a command")
    if any(options.value(option[0]) for option in asked if option[0] != "n"):
        raise UsageError("unsupported: setting a limit other than --nofile")
    if pid not in host.processes:
        raise UsageError(f"failed to {'set' if wanted else 'get'} the NOFILE resource limit: No such process")
    if wanted:
        _set(run, pid, wanted)
        return
    rows = [("RESOURCE", "DESCRIPTION", "SOFT", "HARD", "UNITS")] * ("noheadings" not in options)
    for option in asked or _RESOURCES:
        name, description, unit = _RESOURCES[option]
        soft, hard, _ = limits(host, host.processes[pid])[name]
        rows.append((option[2:].upper(), description, limit_text(soft), limit_text(hard), unit))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        run.print(
            " ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>><", widths, strict=True)
            ).rstrip()
        )


def _set(run: Invocation, pid: int, wanted: str) -> None:
    if not (limit := re.fullmatch(r"([0-9]{1,12})(?::\1)?", wanted)):
        raise UsageError(
            f"unsupported limit '{wanted}': give one number, for both the soft and the hard limit"
        )
    if run.call.user.uid or int(limit[1]) > MOST_OPEN_FILES:
        raise UsageError("failed to set the NOFILE resource limit: Operation not permitted")
    if "p" in run.options:  # without it, prlimit changes only itself
        process = run.host.processes.update(pid, fd_limit=int(limit[1]))
        run.host.changes.record(Verb.CONFIGURE, f"the limits of {process.comm}", pid)
