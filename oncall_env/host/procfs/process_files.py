"""The files of /proc/PID."""

from collections.abc import Callable

from oncall_env.common.units import KB, MB
from oncall_env.host.kernel import DEFAULT_FD_LIMIT
from oncall_env.host.load import Load
from oncall_env.host.machine import Host
from oncall_env.host.memory import oom_score, virtual_size
from oncall_env.host.processes import FIRST_LEAKED_FD, Process
from oncall_env.host.procfs.attributes import cgroup, group_id, session_id, shared_memory
from oncall_env.host.procfs.system import TICKS_PER_SECOND, mounts

USUAL_SOFT_FD_LIMIT = 1024
_PAGE = 4 * KB
_FIRST_PSEUDO_TERMINAL = 34816
_STAT_FIELDS = 52
_STATES = {"R": "running", "S": "sleeping", "D": "disk sleep", "T": "stopped", "I": "idle"}
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_UNLIMITED = "unlimited"


def environment(host: Host, process: Process) -> dict[str, str]:
    """Its own variables, on top of those that every login and service is given."""
    if not process.argv:
        return {}
    user = host.accounts.users[process.user]
    given = {
        "LANG": "C.UTF-8",
        "PATH": _USUAL_PATH,
        "HOME": user.home,
        "LOGNAME": user.name,
        "USER": user.name,
    }
    return given | dict(process.env)


def _status(host: Host, process: Process) -> str:
    now, state, uid = host.clock.now, Load(host).state(process), host.accounts.uid(process.user)
    rss, shared, size = process.rss(now), shared_memory(process, now), virtual_size(process, now)
    sizes = {
        "VmPeak": size,
        "VmSize": size,
        "VmHWM": rss,
        "VmRSS": rss,
        "RssAnon": rss - shared,
        "RssFile": shared,
        "VmSwap": 0,
    }
    fields = {
        "Name": process.comm,
        "State": f"{state} ({_STATES[state]})",
        "Tgid": process.pid,
        "Pid": process.pid,
        "PPid": process.ppid,
        "TracerPid": 0,
        "Uid": "\t".join([str(uid)] * 4),
        "Gid": "\t".join([str(uid)] * 4),
        "FDSize": 1 << (FIRST_LEAKED_FD - 1 + process.leaked_sockets(now)).bit_length(),
        **{name: f"{size // KB:8} kB" for name, size in sizes.items() if process.argv},
        "Threads": process.threads,
        "Cpus_allowed_list": f"0-{host.hardware.cores - 1}",
    }
    return "".join(f"{name}:\t{value}\n" for name, value in fields.items())


def _stat(host: Host, process: Process) -> str:
    load = Load(host)
    by_position = {
        1: process.pid,
        2: f"({process.comm})",
        3: load.state(process),
        4: process.ppid,
        5: group_id(host, process),
        6: session_id(host, process),
        7: _FIRST_PSEUDO_TERMINAL if process.tty else 0,
        8: host.shell_pid if process.tty else -1,
        14: int(load.cpu_seconds(process) * TICKS_PER_SECOND),
        18: 20 + process.nice,
        19: process.nice,
        20: process.threads,
        22: (process.started - host.booted) * TICKS_PER_SECOND,
        23: virtual_size(process, load.now),
        24: process.rss(load.now) // _PAGE,
        25: 2**64 - 1,
        39: process.pid % host.hardware.cores,
    }
    return " ".join(str(by_position.get(position, 0)) for position in range(1, _STAT_FIELDS + 1)) + "\n"


def _statm(host: Host, process: Process) -> str:
    now = host.clock.now
    rss, shared = process.rss(now), shared_memory(process, now)
    sizes = (virtual_size(process, now), rss, shared, 0, 0, rss - shared, 0)
    return " ".join(str(size // _PAGE) for size in sizes) + "\n"


def _io(host: Host, process: Process) -> str:
    load = Load(host)
    running_until = process.measured if process.stopped else load.now
    written = load.write_rate(process._replace(stopped=False)) * (running_until - process.started)
    read = 2 * MB + process.pid * 37 if process.argv else 0
    return (
        f"rchar: {read}\nwchar: {written}\nsyscr: {read // _PAGE}\nsyscw: {written // 160}\n"
        f"read_bytes: {read // _PAGE * _PAGE}\nwrite_bytes: {written // _PAGE * _PAGE}\n"
        "cancelled_write_bytes: 0\n"
    )


def soft_fd_limit(process: Process) -> int:
    """Node raises its own to the hard one."""
    is_usual = process.fd_limit == DEFAULT_FD_LIMIT and process.comm != "node"
    return USUAL_SOFT_FD_LIMIT if is_usual else process.fd_limit


def _limits(host: Host, process: Process) -> str:
    tasks = host.hardware.memory // (256 * KB)
    rows = [
        ("Limit", "Soft Limit", "Hard Limit", "Units"),
        ("Max cpu time", _UNLIMITED, _UNLIMITED, "seconds"),
        ("Max file size", _UNLIMITED, _UNLIMITED, "bytes"),
        ("Max data size", _UNLIMITED, _UNLIMITED, "bytes"),
        ("Max stack size", 8 * MB, _UNLIMITED, "bytes"),
        ("Max core file size", 0, _UNLIMITED, "bytes"),
        ("Max resident set", _UNLIMITED, _UNLIMITED, "bytes"),
        ("Max processes", tasks, tasks, "processes"),
        ("Max open files", soft_fd_limit(process), process.fd_limit, "files"),
        ("Max locked memory", 8 * MB, 8 * MB, "bytes"),
        ("Max address space", _UNLIMITED, _UNLIMITED, "bytes"),
        ("Max file locks", _UNLIMITED, _UNLIMITED, "locks"),
        ("Max pending signals", tasks, tasks, "signals"),
    ]
    return "".join(f"{name:<26}{soft:<21}{hard:<21}{unit:<10}\n" for name, soft, hard, unit in rows)


FILES: dict[str, Callable[[Host, Process], str]] = {
    "cgroup": lambda host, process: f"0::{cgroup(host, process)}\n",
    "cmdline": lambda host, process: "".join(f"{word}\0" for word in process.argv),
    "comm": lambda host, process: f"{process.comm}\n",
    "environ": lambda host, process: "".join(f"{k}={v}\0" for k, v in environment(host, process).items()),
    "io": _io,
    "limits": _limits,
    "mounts": lambda host, process: mounts(host),
    "oom_score": lambda host, process: f"{oom_score(host, process)}\n",
    "oom_score_adj": lambda host, process: f"{process.oom_score_adj}\n",
    "stat": _stat,
    "statm": _statm,
    "status": _status,
}
