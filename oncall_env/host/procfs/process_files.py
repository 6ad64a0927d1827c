"""The files of /proc/PID."""

from collections.abc import Callable

from oncall_env.common.units import KB, MB
from oncall_env.host.kernel import DEFAULT_FD_LIMIT
from oncall_env.host.load import Load
from oncall_env.host.machine import Host
from oncall_env.host.memory import oom_score, virtual_size
from oncall_env.host.processes import FIRST_LEAKED_FD, Process
from oncall_env.host.procfs.attributes import cgroup, group_id, session_id, shared_memory
from oncall_env.host.procfs.disks import mount_details, mounts
from oncall_env.host.procfs.kernel_settings import most_threads
from oncall_env.host.procfs.mappings import in_detail, mappings, rolled_up
from oncall_env.host.procfs.system import TICKS_PER_SECOND

USUAL_SOFT_FD_LIMIT = 1024
_PAGE = 4 * KB
_FIRST_PSEUDO_TERMINAL = 34816
_ALL_CAPABILITIES = 2**41 - 1
_STAT_FIELDS = 52
_STATES = {"R": "running", "S": "sleeping", "D": "disk sleep", "T": "stopped", "I": "idle"}
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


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
    return dict(process.env) if "INVOCATION_ID" in process.env else given | dict(process.env)


def switch_rates(process: Process) -> tuple[float, float]:
    """How often a second it gives up the processor, and has it taken away."""
    return (0, 0) if process.stopped else (0.02 + min(process.cpu, 10) * 4, process.cpu * 0.3)


def page_faults(process: Process, now: int) -> tuple[int, int]:
    """Minor and major ones, since it started."""
    return process.rss(now) // _PAGE * 2, shared_memory(process, now) // MB


def wait_channel(load: Load, process: Process) -> str:
    """Where in the kernel it sleeps; empty while it runs."""
    waits = {"R": "", "D": "folio_wait_bit_common", "T": "do_signal_stop"}
    return waits.get(load.state(process), "do_epoll_wait" if process.argv else "kthread")


def _status(host: Host, process: Process) -> str:
    now, state, uid = host.clock.now, Load(host).state(process), host.accounts.uid(process.user)
    rss, shared, size = process.rss(now), shared_memory(process, now), virtual_size(process, now)
    user = host.accounts.users[process.user]
    (waits, preemptions), seconds = switch_rates(process), now - process.started
    sizes = {
        "VmPeak": size,
        "VmSize": size,
        "VmHWM": rss,
        "VmRSS": rss,
        "RssAnon": rss - shared,
        "RssFile": shared,
        "RssShmem": 0,
        "VmData": size - shared,
        "VmStk": 132 * KB,
        "VmSwap": 0,
    }
    fields = {
        "Name": process.comm,
        "Umask": "0022",
        "State": f"{state} ({_STATES[state]})",
        "Tgid": process.pid,
        "Pid": process.pid,
        "PPid": process.ppid,
        "TracerPid": 0,
        "Uid": "\t".join([str(uid)] * 4),
        "Gid": "\t".join([str(uid)] * 4),
        "FDSize": 1 << (FIRST_LEAKED_FD - 1 + process.leaked_sockets(now)).bit_length(),
        "Groups": "".join(f"{host.accounts.gid(name)} " for name in (user.name, *user.other_groups)),
        **{name: f"{size // KB:8} kB" for name, size in sizes.items() if process.argv},
        "Threads": process.threads,
        "SigQ": f"{int(bool(process.pending_signal))}/{most_threads(host) // 2}",
        "SigPnd": f"{0:016x}",
        "ShdPnd": f"{1 << process.pending_signal >> 1:016x}",
        "SigBlk": f"{0:016x}",
        **dict.fromkeys(("CapPrm", "CapEff"), f"{0 if uid else _ALL_CAPABILITIES:016x}"),
        "CapBnd": f"{_ALL_CAPABILITIES:016x}",
        "Cpus_allowed_list": f"0-{host.hardware.cores - 1}",
        "voluntary_ctxt_switches": int(waits * seconds),
        "nonvoluntary_ctxt_switches": int(preemptions * seconds),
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
        10: page_faults(process, load.now)[0],
        12: page_faults(process, load.now)[1],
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


def limits(host: Host, process: Process) -> dict[str, tuple[int | None, int | None, str]]:
    """The soft and the hard value of each, or None for no limit, and their unit."""
    tasks = most_threads(host) // 2
    return {
        "cpu time": (None, None, "seconds"),
        "file size": (None, None, "bytes"),
        "data size": (None, None, "bytes"),
        "stack size": (8 * MB, None, "bytes"),
        "core file size": (0, None, "bytes"),
        "resident set": (None, None, "bytes"),
        "processes": (tasks, tasks, "processes"),
        "open files": (soft_fd_limit(process), process.fd_limit, "files"),
        "locked memory": (8 * MB, 8 * MB, "bytes"),
        "address space": (None, None, "bytes"),
        "file locks": (None, None, "locks"),
        "pending signals": (tasks, tasks, "signals"),
        "msgqueue size": (819_200, 819_200, "bytes"),
        "nice priority": (0, 0, ""),
        "realtime priority": (0, 0, ""),
        "realtime timeout": (None, None, "us"),
    }


def limit_text(value: int | None) -> str:
    return "unlimited" if value is None else str(value)


def _limits(host: Host, process: Process) -> str:
    rows = [("Limit", "Soft Limit", "Hard Limit", "Units")]
    for name, (soft, hard, unit) in limits(host, process).items():
        rows.append((f"Max {name}", limit_text(soft), limit_text(hard), unit))
    return "".join(
        f"{name:<26}{soft:<21}{hard:<21}{unit and f'{unit:<10}'}\n" for name, soft, hard, unit in rows
    )


FILES: dict[str, Callable[[Host, Process], str]] = {
    "cgroup": lambda host, process: f"0::{cgroup(host, process)}\n",
    "cmdline": lambda host, process: "".join(f"{word}\0" for word in process.argv),
    "comm": lambda host, process: f"{process.comm}\n",
    "environ": lambda host, process: "".join(f"{k}={v}\0" for k, v in environment(host, process).items()),
    "io": _io,
    "limits": _limits,
    "maps": lambda host, process: "".join(part.line() for part in mappings(process, host.clock.now)),
    "mountinfo": lambda host, process: mount_details(host),
    "mounts": lambda host, process: mounts(host),
    "oom_score": lambda host, process: f"{oom_score(host, process)}\n",
    "oom_score_adj": lambda host, process: f"{process.oom_score_adj}\n",
    "smaps": lambda host, process: in_detail(mappings(process, host.clock.now)),
    "smaps_rollup": lambda host, process: rolled_up(mappings(process, host.clock.now)),
    "stat": _stat,
    "statm": _statm,
    "status": _status,
    "wchan": lambda host, process: wait_channel(Load(host), process) or "0",
}
