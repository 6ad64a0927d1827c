"""The columns that ps can print and sort by."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, KB, MINUTE
from oncall_env.host.load import Load
from oncall_env.host.memory import oom_score, virtual_size
from oncall_env.host.processes import Process
from oncall_env.host.procfs.attributes import cgroup, group_id, session_id, shared_memory
from oncall_env.host.procfs.process_files import page_faults, wait_channel

_PID_WIDTH = 7
_PAGE = 4 * KB


class Column(NamedTuple):
    header: str
    width: int
    value: Callable[[Load, Process], Any]  # what it sorts by
    show: Callable[[Any], str] = str
    left: bool = False
    cut: str | None = None  # if set, a value too wide for any but the last column is cut, and ends in this
    names_command: bool = False  # and so is indented in a forest
    names_thread: bool = False  # and so shows a thread's number where threads are listed


_Start: TypeAlias = tuple[int, int]  # when it started, and the time now


def _stat(load: Load, process: Process) -> str:
    flags = load.state(process)
    if process.nice:
        flags += "<" if process.nice < 0 else "N"
    if session_id(load.host, process) == process.pid:
        flags += "s"
    return flags + "l" if process.threads > 1 else flags


def _lifetime_cpu(load: Load, process: Process) -> float:
    if not process.stopped:
        return process.cpu
    return process.cpu * (process.measured - process.started) / max(1, load.now - process.started)


def _tenths(percent: float) -> str:
    """ps rounds down, and drops the decimal from 100 up."""
    tenths = int(percent * 10)
    return f"{tenths // 10}.{tenths % 10}" if percent < 100 else str(int(percent))


def _clock(seconds: int) -> str:
    days = f"{seconds // DAY}-" if seconds >= DAY else ""
    return f"{days}{seconds % DAY // HOUR:02}:{seconds % HOUR // MINUTE:02}:{seconds % MINUTE:02}"


def _elapsed(seconds: int) -> str:
    return _clock(seconds).removeprefix("00:")


def _minutes(seconds: int) -> str:
    return f"{seconds // MINUTE}:{seconds % MINUTE:02}"


@lru_cache(maxsize=64)  # most processes started at the same few moments
def _start_day_or_minute(start: _Start) -> str:
    time, now = start
    return format_time(time, "%H:%M" if time // DAY == now // DAY else "%b%d")


def _start_within_a_day(pattern: str) -> Callable[[_Start], str]:
    def show(start: _Start) -> str:
        time, now = start
        return format_time(time, pattern if now - time <= DAY else "%b %d")

    return show


def _full_date(time: int) -> str:
    return format_time(time, f"%a %b {int(format_time(time, '%d')):2} %H:%M:%S %Y")


def _start(load: Load, process: Process) -> _Start:
    return process.started, load.now


def _cpu_time(load: Load, process: Process) -> int:
    return int(load.cpu_seconds(process))


def _slice(load: Load, process: Process) -> str:
    return cgroup(load.host, process).split("/")[-2] or "-.slice"


def _private_size(load: Load, process: Process, shared_share: float) -> int:
    return int(process.rss(load.now) - shared_memory(process, load.now) * (1 - shared_share)) // KB


_PID = Column("PID", _PID_WIDTH, lambda _, p: p.pid)
_USER = Column("USER", 8, lambda _, p: p.user, left=True, cut="+")
_UID = Column("UID", 5, lambda load, p: load.host.accounts.uid(p.user))
_ARGS = Column("COMMAND", 27, lambda _, p: p.command_line, left=True, cut="", names_command=True)
_COMM = Column("COMMAND", 15, lambda _, p: p.comm, left=True, cut="", names_command=True)
_RSS = Column("RSS", 5, lambda load, p: p.rss(load.now) // KB)
_TTY = Column("TT", 8, lambda _, p: p.tty or "?", left=True)
_GROUP = Column("PGID", _PID_WIDTH, lambda load, p: group_id(load.host, p))
_SESSION = Column("SID", _PID_WIDTH, lambda load, p: session_id(load.host, p))
_THREADS = Column("NLWP", 4, lambda _, p: p.threads)

_BY_NAMES = {
    "pid": _PID,
    "tgid": _PID._replace(header="TGID"),
    **{name: _PID._replace(header=name.upper(), names_thread=True) for name in ("tid", "lwp", "spid")},
    "ppid": Column("PPID", _PID_WIDTH, lambda _, p: p.ppid),
    "pgid": _GROUP,
    "pgrp": _GROUP._replace(header="PGRP"),
    "sid": _SESSION,
    "sess session": _SESSION._replace(header="SESS"),
    "tpgid": Column("TPGID", _PID_WIDTH, lambda load, p: load.host.shell_pid if p.tty else -1),
    "user uname": _USER,
    **{
        name: _USER._replace(header=name.upper())
        for name in ("euser", "ruser", "suser", "fuser", "group", "egroup", "rgroup")
    },
    **{name: _UID._replace(header=name.upper()) for name in ("uid", "euid", "ruid", "gid", "egid", "rgid")},
    "%cpu pcpu": Column("%CPU", 4, _lifetime_cpu, _tenths),
    "c": Column("C", 2, lambda load, p: min(99, int(_lifetime_cpu(load, p)))),
    "%mem pmem": Column(
        "%MEM", 4, lambda load, p: 100 * p.rss(load.now) / load.host.hardware.memory, _tenths
    ),
    "rss rssize": _RSS,
    "pss": Column("PSS", 5, lambda load, p: _private_size(load, p, 0.5)),
    "uss": Column("USS", 5, lambda load, p: _private_size(load, p, 0)),
    "trs": Column("TRS", 4, lambda load, p: shared_memory(p, load.now) // KB),
    "drs": Column("DRS", 5, lambda load, p: (virtual_size(p, load.now) - shared_memory(p, load.now)) // KB),
    "min_flt minflt": Column("MINFL", 6, lambda load, p: page_faults(p, load.now)[0]),
    "maj_flt majflt": Column("MAJFL", 6, lambda load, p: page_faults(p, load.now)[1]),
    "cp": Column("CP", 3, lambda load, p: min(999, int(10 * _lifetime_cpu(load, p)))),
    "policy": Column("POL", 3, lambda _, p: "TS", left=True),
    "rtprio": Column("RTPRIO", 6, lambda _, p: "-"),
    "label": Column("LABEL", 31, lambda _, p: "unconfined", left=True),
    "fname": Column("COMMAND", 8, lambda _, p: p.comm[:8], left=True),
    "slice": Column("SLICE", 31, _slice, left=True, cut=""),
    "rsz": _RSS._replace(header="RSZ"),
    "vsz vsize": Column("VSZ", 6, lambda load, p: virtual_size(p, load.now) // KB),
    "sz": Column("SZ", 5, lambda load, p: virtual_size(p, load.now) // _PAGE),
    "size": Column("SIZE", 5, lambda load, p: p.rss(load.now) * 9 // 8 // KB),
    "tty tt": _TTY,
    "tname": _TTY._replace(header="TTY"),
    "stat": Column("STAT", 4, _stat, left=True),
    "s state": Column("S", 1, Load.state, left=True),
    "f flag flags": Column("F", 1, lambda _, p: 4 if p.argv else 1),
    "ni nice": Column("NI", 3, lambda _, p: p.nice),
    "pri": Column("PRI", 3, lambda _, p: 19 - p.nice),
    "opri": Column("PRI", 3, lambda _, p: 80 + p.nice),
    "priority": Column("PRI", 3, lambda _, p: 20 + p.nice),
    "cls class": Column("CLS", 3, lambda _, p: "TS"),
    "psr": Column("PSR", 3, lambda load, p: p.pid % load.host.hardware.cores),
    "addr": Column("ADDR", 4, lambda _, p: "-"),
    "nlwp": _THREADS,
    "thcount": _THREADS._replace(header="THCNT", width=5),
    "wchan": Column("WCHAN", 6, lambda load, p: wait_channel(load, p) or "-", left=True, cut=""),
    "time cputime": Column("TIME", 8, _cpu_time, _clock),
    "times cputimes": Column("TIME", 8, _cpu_time),
    "bsdtime": Column("TIME", 6, _cpu_time, _minutes),
    "etime": Column("ELAPSED", 11, lambda load, p: load.now - p.started, _elapsed),
    "etimes": Column("ELAPSED", 7, lambda load, p: load.now - p.started),
    "lstart": Column("STARTED", 24, lambda _, p: p.started, _full_date),
    "start": Column("STARTED", 8, _start, _start_within_a_day("%H:%M:%S")),
    "bsdstart": Column("START", 6, _start, _start_within_a_day("%H:%M")),
    "start_time": Column("START", 5, _start, _start_day_or_minute),
    "stime": Column("STIME", 5, _start, _start_day_or_minute),
    "args command": _ARGS,
    "cmd": _ARGS._replace(header="CMD"),
    "comm ucomm": _COMM,
    "ucmd": _COMM._replace(header="CMD"),
    "exe": Column("EXE", 27, lambda _, p: p.exe or "-", left=True, cut=""),
    "unit": Column("UNIT", 31, lambda _, p: p.unit or "-", left=True, cut=""),
    "cgroup": Column(
        "CGROUP", 27, lambda load, p: f"0::{cgroup(load.host, p)}" if p.unit else "-", left=True, cut=""
    ),
    "oom": Column("OOM", 4, lambda load, p: oom_score(load.host, p)),
    "oomadj": Column("OOMADJ", 6, lambda _, p: p.oom_score_adj),
}
COLUMNS = {name: column for names, column in _BY_NAMES.items() for name in names.split()}
