"""Memory accounting and the OOM killer. The host has no swap."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from oncall_env.common.units import KB, MB
from oncall_env.host.journal import Priority
from oncall_env.host.processes import Exit, Process
from oncall_env.host.signals import Signal

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

KERNEL_MEMORY = 160 * MB
NEVER_KILL = -1000
# With less than this share left, the page cache is evicted as fast as it is read, and everything is slow.
THRASHING_SHARE = 0.025


class Usage(NamedTuple):
    total: int
    used: int

    @property
    def available(self) -> int:
        return max(0, self.total - self.used)

    @property
    def cache(self) -> int:
        return self.available * 7 // 10

    @property
    def free(self) -> int:
        return self.available - self.cache

    @property
    def thrashing(self) -> bool:
        return self.available < self.total * THRASHING_SHARE


def usage(host: Host) -> Usage:
    """The host's memory now, in bytes: all that it has, and what the kernel and the processes use."""
    now = host.clock.now
    resident = sum([p.rss(now) if p.growth else p.base_rss for p in host.processes.table.values()])
    return Usage(host.hardware.memory, KERNEL_MEMORY + resident)


def virtual_size(process: Process, now: int) -> int:
    """A process's VSZ in bytes, estimated from its resident size and its threads."""
    return process.rss(now) * 5 // 4 + (8 + 72 * (process.threads - 1)) * MB if process.argv else 0


def oom_score(host: Host, process: Process) -> int:
    """As in /proc/PID/oom_score. The highest is killed first, and 0 never."""
    if process.oom_score_adj == NEVER_KILL or not process.argv:
        return 0
    share = process.rss(host.clock.now) * 1000 // host.hardware.memory
    return max(1, (1000 + share + process.oom_score_adj) * 2 // 3)


def growing(host: Host) -> list[Process]:
    """The processes whose memory is still rising."""
    now = host.clock.now
    return [
        p for p in host.processes.table.values() if p.growth and not p.stopped and p.rss(now) != p.ceiling
    ]


def seconds_to_next_limit(host: Host) -> int | None:
    """When growth at today's rates first reaches some limit."""
    growers = growing(host)
    if not growers:
        return None
    now, available = host.clock.now, usage(host).available
    waits = [
        (limit - process.rss(now)) // process.growth
        for process in growers
        for limit in (process.heap_limit, process.memory_max)
        if limit and not 0 < process.ceiling <= limit
    ]
    if not all(p.ceiling for p in growers) or sum(p.ceiling - p.rss(now) for p in growers) > available:
        waits.append(available // sum(process.growth for process in growers))
    return max(0, min(waits)) + 1 if waits else None


def enforce_limits(host: Host) -> None:
    now = host.clock.now
    for process in [p for p in host.processes.table.values() if p.heap_limit or p.memory_max]:
        if process.pid not in host.processes:
            continue
        if 0 < process.memory_max < process.rss(now):
            _kill(host, process, "Memory cgroup out of memory", "CONSTRAINT_MEMCG")
        elif 0 < process.heap_limit < process.rss(now):
            host.stderr(process, process.program.out_of_heap)
            host.processes.exit(process.pid, Exit(signal=Signal.ABRT))
    while usage(host).used > host.hardware.memory:
        victim = max(host.processes, key=lambda process: oom_score(host, process))
        if not oom_score(host, victim):
            return
        _kill(host, victim, "Out of memory", "CONSTRAINT_NONE")


def _kill(host: Host, victim: Process, why: str, constraint: str) -> None:
    now, uid = host.clock.now, host.accounts.uid(victim.user)
    host.printk(
        f"{victim.comm} invoked oom-killer: gfp_mask=0x140cca(GFP_HIGHUSER_MOVABLE|__GFP_COMP), order=0, "
        f"oom_score_adj={victim.oom_score_adj}",
        Priority.WARNING,
    )
    host.printk(
        f"oom-kill:constraint={constraint},nodemask=(null),task_memcg=/system.slice/{victim.unit},"
        f"task={victim.comm},pid={victim.pid},uid={uid}"
    )
    host.printk(
        f"{why}: Killed process {victim.pid} ({victim.comm}) total-vm:{virtual_size(victim, now) // KB}kB, "
        f"anon-rss:{victim.rss(now) // KB}kB, file-rss:0kB, shmem-rss:0kB, UID:{uid} "
        f"oom_score_adj:{victim.oom_score_adj}",
        Priority.ERR,
    )
    host.processes.exit(victim.pid, Exit(signal=Signal.KILL, by_oom_killer=True))
