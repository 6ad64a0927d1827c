"""pidstat."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from oncall_env.commands.processes.selection import numbers
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import intervals, sysstat_banner
from oncall_env.common.units import KB
from oncall_env.host.load import SYSTEM_SHARE, Load
from oncall_env.host.memory import virtual_size
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.process_files import switch_rates
from oncall_env.host.procfs.threads import thread_ids, threads

_PAGE = 4 * KB


class Report(NamedTuple):
    columns: dict[str, str]  # each one's name and format
    measure: Callable[[Load, Process], list[float]]


def _cpu(load: Load, process: Process) -> list[float]:
    cpu = load.cpu(process)
    return [cpu * (1 - SYSTEM_SHARE), cpu * SYSTEM_SHARE, 0, 0, cpu, process.pid % load.host.hardware.cores]


def _memory(load: Load, process: Process) -> list[float]:
    rss, size = process.rss(load.now), virtual_size(process, load.now)
    faults = (process.rss(load.now + 1) - rss) / _PAGE + load.cpu(process) * bool(size)
    return [faults, 0, size // KB, rss // KB, 100 * rss / load.host.hardware.memory]


def _disk(load: Load, process: Process) -> list[float]:
    return [0, load.written(process) / KB, 0, 0]


_REPORTS = {
    "u": Report(
        {**dict.fromkeys(("%usr", "%system", "%guest", "%wait", "%CPU"), "7.2f"), "CPU": "5.0f"}, _cpu
    ),
    "r": Report(
        {"minflt/s": "9.2f", "majflt/s": "9.2f", "VSZ": "7.0f", "RSS": "7.0f", "%MEM": "6.2f"}, _memory
    ),
    "d": Report({**dict.fromkeys(("kB_rd/s", "kB_wr/s", "kB_ccwr/s"), "9.2f"), "iodelay": "7.0f"}, _disk),
    "w": Report({"cswch/s": "9.2f", "nvcswch/s": "9.2f"}, lambda _, process: [*switch_rates(process)]),
}


def _columns(keys: str) -> dict[str, str]:
    return {name: form for key in keys for name, form in _REPORTS[key].columns.items()}


@command("pidstat", "u r d w t h H l p= C=", reports=True)
def pidstat(run: Invocation) -> None:
    host, options = run.host, run.options
    everyone = "ALL" in options.values("p")
    pids = set() if everyone else numbers(options.values("p"), "invalid process ID '{}'")
    keys = [key for key in _REPORTS if key in options] or ["u"]
    if "h" in options:  # one table of all the reports, with no averages
        keys = ["".join(keys)]
    history: dict[str, dict[int, list[list[float]]]] = {key: {} for key in keys}
    seen: dict[int, Process] = {}
    spans = intervals(run, run.operands)
    run.print(sysstat_banner(host))
    for start, end in spans:
        load = Load(host)
        named = [
            p
            for p in every_process(host).values()
            if options.value("C") in p.comm and p.pid in (pids or [p.pid])
        ]
        for key in keys:
            _print_header(run, "# Time  " if "h" in options else start, key)
            for process in sorted(named, key=lambda process: process.pid):
                figures = [figure for part in key for figure in _REPORTS[part].measure(load, process)]
                if pids or everyone or any(figures[:-1]):  # otherwise only those that are active
                    _print_row(run, str(load.now) if "H" in options else end, key, process, figures)
                    seen[process.pid] = process
                    history[key].setdefault(process.pid, []).append(figures)
    for key in keys if run.operands and "h" not in options else ():
        _print_header(run, "Average:", key)
        for pid, rows in sorted(history[key].items()):
            _print_row(run, "Average:", key, seen[pid], [fmean(column) for column in zip(*rows, strict=True)])


def _print_header(run: Invocation, label: str, key: str) -> None:
    names = "".join(f" {name:>{form[0]}}" for name, form in _columns(key).items())
    ids = f"{'TGID':>9} {'TID':>9}" if "t" in run.options else f"{'PID':>9}"
    run.print(f"\n{label} {'UID':>8} {ids}{names}  Command")


def _print_row(run: Invocation, label: str, key: str, process: Process, figures: list[float]) -> None:
    cells = [format(figure, form) for figure, form in zip(figures, _columns(key).values(), strict=True)]
    if (label, key) == ("Average:", "u"):
        cells[-1] = f"{'-':>5}"  # no one core
    title = process.command_line if "l" in run.options else process.comm
    start, row = f"{label} {run.host.accounts.uid(process.user):8}", " ".join(cells)
    if "t" not in run.options:
        run.print(f"{start} {process.pid:9} {row}  {title}")
        return
    run.print(f"{start} {process.pid:9} {'-':>9} {row}  {title}")
    idle = " ".join(format(0, form) for form in _columns(key).values())
    for thread in threads(process, thread_ids(run.host)[process.pid]):
        is_first = thread.id == process.pid
        if is_first or "p" in run.options:
            shown = row if is_first or key == "r" else idle  # they share its memory
            run.print(f"{start} {'-':>9} {thread.id:9} {shown}  |__{thread.task.comm}")
