"""The files of /sys: control groups, network interfaces and a few settings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from oncall_env.common.units import KB
from oncall_env.host.load import SYSTEM_SHARE, Load
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs import system
from oncall_env.host.procfs.attributes import cgroup, shared_memory
from oncall_env.host.procfs.interfaces import Interface, interfaces
from oncall_env.host.procfs.kernel_settings import TASKS_MAX

# A file's one line or more, or a directory. Each is made only when it is looked at.
Entry: TypeAlias = str | Mapping[str, "Entry"] | Callable[[], "Entry"]

CGROUPS = "/sys/fs/cgroup"
_MICROSECONDS = 1_000_000


def root(host: Host) -> Entry:
    return {
        "class": {"net": lambda: {one.name: partial(_interface, host, one) for one in interfaces(host)}},
        "devices": {"system": {"cpu": {"online": f"0-{host.hardware.cores - 1}"}}},
        "fs": {"cgroup": partial(_group, host, "/", list(host.processes))},
        "kernel": {
            "mm": {
                "transparent_hugepage": {
                    "enabled": "[always] madvise never",
                    "defrag": "always defer defer+madvise [madvise] never",
                }
            }
        },
    }


def _interface(host: Host, one: Interface) -> Entry:
    statistics = {
        f"{side}_{name}": str(value)
        for side, flow in zip(("rx", "tx"), one.totals(host), strict=True)
        for name, value in (("bytes", flow.size), ("packets", flow.packets), ("dropped", 0), ("errors", 0))
    }
    facts = {"address": one.mac, "carrier": "1", "mtu": str(one.mtu), "operstate": one.state.lower()}
    return {**facts, "statistics": statistics}


def _group(host: Host, path: str, members: list[Process]) -> Entry:
    """`members` are in it or below it. A group goes with its last process, and its counts with it."""
    below: dict[str, list[Process]] = {}
    for process in members:
        below.setdefault(cgroup(host, process).removeprefix(path).partition("/")[0], []).append(process)
    own = below.pop("", [])
    files: dict[str, Entry] = {
        "cgroup.controllers": "cpuset cpu io memory hugetlb pids rdma misc" if path == "/" else "memory pids",
        "cgroup.procs": "\n".join(str(process.pid) for process in own),
        "cpu.stat": partial(_processor_time, host, members),
        "memory.stat": partial(_memory_statistics, host, members),
        **{f"{name}.pressure": partial(_pressure, host, name) for name in ("cpu", "io", "memory")},
    }
    if path != "/":
        files |= _limits(host, path, members)
    return files | {name: partial(_group, host, f"{path}{name}/", inside) for name, inside in below.items()}


def _limits(host: Host, path: str, members: list[Process]) -> dict[str, str]:
    is_service = path.endswith(".service/")
    used = sum(process.rss(host.clock.now) for process in members)
    most = max(process.memory_max for process in members) if is_service else 0
    return {
        "memory.current": str(used),
        "memory.events": "low 0\nhigh 0\nmax 0\noom 0\noom_kill 0\noom_group_kill 0",
        "memory.high": "max",
        "memory.max": str(most or "max"),
        "memory.peak": str(used),
        "memory.swap.current": "0",
        "memory.swap.max": "max",
        "pids.current": str(sum(process.threads for process in members)),
        "pids.max": str(TASKS_MAX if is_service else "max"),
    }


def _pressure(host: Host, resource: str) -> str:
    return system.FILES[f"pressure/{resource}"](host).rstrip()


def _processor_time(host: Host, members: list[Process]) -> str:
    used = int(sum(map(Load(host).cpu_seconds, members)) * _MICROSECONDS)
    in_kernel = int(used * SYSTEM_SHARE)
    return f"usage_usec {used}\nuser_usec {used - in_kernel}\nsystem_usec {in_kernel}"


def _memory_statistics(host: Host, members: list[Process]) -> str:
    now = host.clock.now
    mapped = sum(shared_memory(process, now) for process in members)
    anonymous = sum(process.rss(now) for process in members) - mapped
    stacks = 16 * KB * sum(process.threads for process in members)
    figures = {"anon": anonymous, "file": mapped, "kernel_stack": stacks, "sock": 0, "shmem": 0}
    figures |= {"file_mapped": mapped, "file_dirty": 0, "pgfault": anonymous // (4 * KB), "pgmajfault": 0}
    return "\n".join(f"{name} {value}" for name, value in figures.items())
