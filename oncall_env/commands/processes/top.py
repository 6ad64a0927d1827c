"""top. With no terminal to draw on, it always prints as in batch mode."""

from collections.abc import Callable
from typing import Any

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number, numbers, user_names
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.logins import uptime_line
from oncall_env.commands.resources.sampling import samples
from oncall_env.common.units import KB, MINUTE
from oncall_env.host.load import Load
from oncall_env.host.memory import virtual_size
from oncall_env.host.processes import Process
from oncall_env.host.procfs.attributes import shared_memory
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.system import meminfo
from oncall_env.host.procfs.threads import thread_ids, threads

_HEADER = "    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND"
_USUAL_WIDTH, _WIDEST = 80, 512
_UNITS = ("k", "m", "g", "t")
_SORT_KEYS: dict[str, Callable[[Load, Process], Any]] = {
    "PID": lambda _, process: process.pid,
    "USER": lambda _, process: process.user,
    "PR": lambda _, process: process.nice,
    "NI": lambda _, process: process.nice,
    "VIRT": lambda load, process: virtual_size(process, load.now),
    "RES": lambda load, process: process.rss(load.now),
    "SHR": lambda load, process: shared_memory(process, load.now),
    "S": Load.state,
    "%CPU": Load.cpu,
    "%MEM": lambda load, process: process.rss(load.now),
    "TIME+": Load.cpu_seconds,
    "TIME": Load.cpu_seconds,
    "COMMAND": lambda _, process: process.comm,
}


@command(
    "top",
    "b|batch-mode n|iterations= d|delay= o|sort-override= p|pid= u|U|filter-only-euser|filter-any-user= "
    "c|cmdline-toggle i|idle-toggle w|width=? O|list-fields H|threads-show 1|single-cpu-toggle "
    "E|scale-summary-mem=",
    reports=True,
)
def top(run: Invocation) -> None:
    options = run.options
    if "O" in options:
        run.print("\n".join(_SORT_KEYS))
        return
    for operand in run.operands:
        if not ("w" in options and operand.isdigit()):  # the width is optional, and may stand apart
            raise UsageError(f"inappropriate '{operand}'")
    if options.value("E", "m") not in _UNITS:
        raise UsageError(f"bad memory scaling arg '{options.value('E')}'")
    order = options.value("o", "%CPU")
    key = _SORT_KEYS.get(order.lstrip("+-"))
    if key is None:
        raise UsageError(f"unrecognized field name '{order.lstrip('+-')}'")
    pids = numbers(options.values("p"), "bad pid '{}'")
    users = user_names(run.host, options.values("u"), "Invalid user")
    count = options.value("n") if "n" in options else None if "b" in options else "1"
    width = _width(run)
    for frame in samples(run, options.value("d", "3"), count):
        load = Load(run.host)
        tasks = [process for process in every_process(run.host).values() if not pids or process.pid in pids]
        if "H" in options:
            ids = thread_ids(run.host)
            tasks = [one.task._replace(pid=one.id) for each in tasks for one in threads(each, ids[each.pid])]
        run.write("\n" * bool(frame))
        _summarize(run, load, tasks)
        shown = [
            p
            for p in tasks
            if ("u" not in options or p.user in users) and ("i" not in options or load.cpu(p))
        ]
        for process in _ordered(load, shown, key, ascending=order.startswith("-")):
            row = _row(load, process, process.command_line if "c" in options else process.comm)
            run.print(row if len(row) <= width else f"{row[: width - 1]}+")


def _width(run: Invocation) -> int:
    """With no terminal to measure, it takes 80 columns unless it is told otherwise."""
    if "w" not in run.options:
        return _USUAL_WIDTH
    text = run.options.value("w") or next(iter(run.operands), str(_WIDEST))
    if not is_number(text) or not len(_HEADER) <= int(text) <= _WIDEST:
        raise UsageError(f"bad width arg '{text}', must be from {len(_HEADER)} to {_WIDEST}")
    return int(text)


def _ordered(
    load: Load, processes: list[Process], key: Callable[[Load, Process], Any], *, ascending: bool
) -> list[Process]:
    return sorted(processes, key=lambda process: key(load, process), reverse=not ascending)


def _summarize(run: Invocation, load: Load, tasks: list[Process]) -> None:
    states = [load.state(process) for process in tasks]
    running, stopped = states.count("R"), states.count("T")
    cpu = load.cpu_shares()
    unit = run.options.value("E", "m")
    sizes = {name: size / KB ** _UNITS.index(unit) for name, size in meminfo(run.host).items()}
    total, unused, available = sizes["MemTotal"], sizes["MemFree"], sizes["MemAvailable"]
    form, label = "9.0f" if unit == "k" else "9.1f", f"{unit.upper()}iB"
    run.print(
        f"top -{uptime_line(load)}\n{'Threads' if 'H' in run.options else 'Tasks'}: {len(tasks):3} total, "
        f"{running:3} running, {len(tasks) - running - stopped:3} sleeping, {stopped:3} stopped,   0 zombie"
    )
    for core in range(run.host.hardware.cores) if "1" in run.options else ["(s)"]:
        run.print(
            f"%Cpu{core:<3}:{cpu.user:5.1f} us,{cpu.system:5.1f} sy,  0.0 ni,{cpu.idle:5.1f} id,"
            f"{cpu.iowait:5.1f} wa,  0.0 hi,  0.0 si,  0.0 st"
        )
    run.print(
        f"{label} Mem :{total:{form}} total,{unused:{form}} free,{total - available:{form}} used,"
        f"{available - unused:{form}} buff/cache\n"
        f"{label} Swap:{0:{form}} total,{0:{form}} free,{0:{form}} used.{available:{form}} avail Mem"
    )
    run.print(f"\n{_HEADER}")


def _row(load: Load, process: Process, name: str) -> str:
    rss = process.rss(load.now)
    user = process.user if len(process.user) <= 8 else f"{process.user[:7]}+"
    return (
        f"{process.pid:7} {user:8} {20 + process.nice:3} {process.nice:3} "
        f"{_size(virtual_size(process, load.now), 7)} {_size(rss, 6)} "
        f"{_size(shared_memory(process, load.now), 6)} {load.state(process)} {load.cpu(process):5.1f} "
        f"{100 * rss / load.host.hardware.memory:5.1f} {_time(load.cpu_seconds(process)):>9} {name}"
    )


def _size(size: int, width: int) -> str:
    """KiB, or the first larger unit that fits."""
    kib = size // KB
    forms = (str(kib), f"{kib / KB:.1f}m", f"{kib / KB**2:.1f}g")
    return next((form for form in forms if len(form) <= width), forms[-1]).rjust(width)


def _time(seconds: float) -> str:
    minutes, hundredths = divmod(int(seconds * 100), MINUTE * 100)
    whole = f"{minutes}:{hundredths // 100:02}"
    return f"{whole}.{hundredths % 100:02}" if minutes < 1000 else whole
