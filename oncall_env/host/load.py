"""CPU use, load average and disk traffic, all derived from what is running."""

import math
from typing import NamedTuple

from oncall_env.common.rng import stable_hash
from oncall_env.common.units import KB, MB, MINUTE
from oncall_env.host import memory
from oncall_env.host.inodes import Volume
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.batch import DISK_BANDWIDTH, BatchRun
from oncall_env.host.programs.jobs import Job

_BUSY = 50  # a process that uses this much of a core is usually seen running
_RECLAIMER, _RECLAIMER_CPU = "kswapd0", 62.0
_STARTUP_SECONDS = 0.04
SYSTEM_SHARE = 0.08
_SWAY = 0.06
_ORDINARY_LOG_RATE = 200
_REREAD_RATE = 118 * MB  # of evicted program text, while the host thrashes
_REQUEST_SIZE = 32 * KB
# Each average's time constant, and how much of a spell of thrashing it has taken in.
_AVERAGES = ((MINUTE, 1.0), (5 * MINUTE, 0.8), (15 * MINUTE, 0.45))


class CpuShares(NamedTuple):
    """Percentages of all cores."""

    user: float
    system: float
    iowait: float

    @property
    def idle(self) -> float:
        return max(0.0, 100 - self.user - self.system - self.iowait)


class DiskTraffic(NamedTuple):
    """Bytes per second."""

    read: int
    written: int

    @property
    def reads(self) -> float:
        return self.read / _REQUEST_SIZE

    @property
    def writes(self) -> float:
        return self.written / _REQUEST_SIZE

    @property
    def utilization(self) -> float:
        return min(100.0, 100 * (self.read + self.written) / DISK_BANDWIDTH)


class Load:
    """How busy a host is at one moment."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.now = host.clock.now
        self.thrashing = memory.usage(host).thrashing

    def cpu(self, process: Process) -> float:
        """Percent of one core, right now."""
        if self.thrashing and not process.argv and process.comm == _RECLAIMER:
            return _RECLAIMER_CPU
        return 0.0 if process.stopped else process.cpu

    def sway(self, period: int = 1) -> float:
        """A factor near 1, since no two spells of so many seconds are equally busy."""
        draw = stable_hash(self.host.seed, "load", period, self.now // max(1, period // 12))
        return 1 + _SWAY * (draw % 2001 / 1000 - 1) / math.pow(period, 0.1)

    def cpu_seconds(self, process: Process) -> float:
        running_until = process.measured if process.stopped else self.now
        return _STARTUP_SECONDS + process.cpu * (running_until - process.started) / 100

    def state(self, process: Process) -> str:
        """The scheduler's letter for it."""
        if process.stopped:
            return "T"
        if self.cpu(process) >= _BUSY:
            return "R"
        if self.thrashing and process.cpu >= 1:
            return "D"
        return "I" if not process.argv and process.comm.startswith("rcu") else "S"

    def count(self, state: str) -> int:
        return sum(self.state(process) == state for process in self.host.processes)

    def cpu_shares(self) -> CpuShares:
        cores = self.host.hardware.cores
        busy = min(100.0, self.sway() * sum(map(self.cpu, self.host.processes)) / cores)
        in_kernel = min(busy, _RECLAIMER_CPU / cores) if self.thrashing else 0.0
        system = in_kernel + (busy - in_kernel) * SYSTEM_SHARE
        waiting = max(traffic.utilization for traffic in self.disks().values())
        return CpuShares(busy - system, system, (100 - busy) * waiting / 100 * 0.9)

    def averages(self) -> list[float]:
        """Over 1, 5 and 15 minutes. A process counts for more the longer it has run."""
        stalled = self.count("D") + self.host.hardware.cores if self.thrashing else 0
        busy = [(self.cpu(p) / 100, self.now - p.started) for p in self.host.processes]
        return [
            self.sway(period) * sum(demand * (1 - math.exp(-age / period)) for demand, age in busy)
            + stalled * share
            for period, share in _AVERAGES
        ]

    def write_rate(self, process: Process) -> int:
        """Bytes per second that it tries to log."""
        if process.stopped or not process.log:
            return 0
        return process.program.log_rate if isinstance(process.program, Job) else _ORDINARY_LOG_RATE

    def written(self, process: Process) -> int:
        """Bytes per second that reach its disk, which is none while that is full."""
        if isinstance(run := process.program, BatchRun) and not process.stopped:
            return int(run.disk_share * DISK_BANDWIDTH)
        if not process.log:
            return 0
        volume = self.host.fs.inodes[process.log.inode].volume
        has_room = self.host.fs.available(volume, privileged=process.user == "root")
        return self.write_rate(process) if has_room else 0

    def disks(self) -> dict[Volume, DiskTraffic]:
        fs = self.host.fs
        written = dict.fromkeys(fs.volumes, 0)
        for process in self.host.processes:
            if process.log:
                written[fs.inodes[process.log.inode].volume] += self.written(process)
            elif isinstance(process.program, BatchRun) and (data := fs.find(self.host.site.data_mount)):
                written[data.volume] += self.written(process)
        reread = _REREAD_RATE if self.thrashing else 0
        return {
            volume: DiskTraffic(reread if volume.root == fs.root else 0, int(written[name] * self.sway()))
            for name, volume in fs.volumes.items()
            if volume.survives_reboot
        }


class LoadSinceBoot(Load):
    """The mean, in which a process counts for as long as it has run."""

    def cpu(self, process: Process) -> float:
        return super().cpu(process) * (self.now - process.started + 1) / (self.now - self.host.booted + 1)

    def sway(self, period: int = 1) -> float:
        return 1.0
