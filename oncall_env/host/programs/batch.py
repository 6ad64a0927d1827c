"""batchrun, which runs the scheduled jobs. While one runs, it takes some of the disk and the processors."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

from oncall_env.common.units import MB
from oncall_env.host.crontabs import NEVER
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.operations import BatchJob
from oncall_env.host.processes import Exit, Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.unit_timers import intervals, next_in_calendar
from oncall_env.host.unit_values import memory_size

EXECUTABLE = "/usr/lib/batchrun/batchrun"
ATTACHMENT = "att-"  # how the name of one starts, in the spool
DISK_BANDWIDTH = 125 * MB
_MOST_WORKERS = 64
_MOST_RUNS = 60  # that are planned ahead
_LOW_WEIGHT = 50  # of IOWeight, whose default is 100
_YIELDING_SPEED = 0.6  # of a job that lets all others use the disk first
_SETTING = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(\S+)[ \t]*(?:#.*)?$", re.MULTILINE)


@dataclass(frozen=True)
class BatchRun(Program):
    """One run of a job, by the settings that it had at its start."""

    job: BatchJob
    workers: int
    speed: float  # as a share of what its workers could do
    yields: bool
    source: str
    wakes_at: int = NEVER

    @property
    def seconds(self) -> int:
        return math.ceil(self.job.work / (self.workers * self.speed))

    @property
    def disk_share(self) -> float:
        return self.workers * self.speed * self.job.disk

    @property
    def first_line(self) -> str:
        return f"started workers={self.workers}" + f" source={self.source}" * bool(self.job.store)

    @property
    def last_line(self) -> str:
        return f"finished in {self.seconds}s"

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if host.clock.now < self.wakes_at:
            return
        if moved := self._move_files(host):
            host.stderr(process, f"moved {moved} files to {self.job.store}")
        host.stderr(process, self.last_line)
        host.processes.exit(process.pid, Exit())

    def _move_files(self, host: Host) -> int:
        """Only attachments, so that a wrong source does no damage."""
        moved = 0
        with suppress(OSError):
            for name, node in host.fs.listdir(self.source) if self.job.store and self.source else ():
                if node.kind is FileType.FILE and name.startswith(ATTACHMENT):
                    host.fs.rename(f"{self.source}/{name}", f"{self.job.store}/{name}")
                    moved += 1
        return moved


def settings_of(host: Host, job: BatchJob) -> dict[str, str]:
    """Its config's `key = value` lines."""
    node = host.fs.find(job.config)
    return dict(_SETTING.findall(node.settings.decode(errors="replace"))) if node else {}


def next_run(host: Host, job: BatchJob) -> BatchRun:
    """As its config and its unit would have it now. Raises Crash."""
    settings, unit = settings_of(host, job), host.systemd.unit(job.unit)
    workers = settings.get("workers", "")
    if not (unit and re.fullmatch(r"[1-9][0-9]?", workers) and int(workers) <= _MOST_WORKERS):
        raise Crash(f"batchrun: {job.config}: workers must be from 1 to {_MOST_WORKERS}", status=2)
    yields = unit.get("IOSchedulingClass") in ("idle", "3") or unit.number("IOWeight", 100) <= _LOW_WEIGHT
    speeds = [_YIELDING_SPEED if yields else 1.0]
    if cap := memory_size(unit.get("IOWriteBandwidthMax").rpartition(" ")[2], 0):
        speeds.append(cap / (int(workers) * job.disk * DISK_BANDWIDTH))
    if quota := re.fullmatch(r"([1-9][0-9]{0,3})%", unit.get("CPUQuota")):
        speeds.append(int(quota[1]) / (int(workers) * job.cpu))
    return BatchRun(job, int(workers), min(speeds), yields, settings.get("source", ""))


def start(host: Host, process: Process) -> None:
    job = next((each for each in host.site.operations.jobs if process.argv[1:] == (each.config,)), None)
    if job is None:
        raise Crash("usage: batchrun CONFIG, with the config of an installed job", status=2)
    run = next_run(host, job)
    run = BatchRun(job, run.workers, run.speed, run.yields, run.source, host.clock.now + run.seconds)
    cpu = run.workers * run.speed * job.cpu
    host.stderr(process, run.first_line)
    host.processes.update(
        process.pid, program=run, cpu=cpu, threads=run.workers + 1, base_rss=(20 + 4 * run.workers) * MB
    )


def running(host: Host) -> list[BatchRun]:
    """Those that are at work."""
    processes = (host.systemd.main_process(job.unit) for job in host.site.operations.jobs)
    return [
        each.program for each in processes if each and isinstance(each.program, BatchRun) and not each.stopped
    ]


def keeps_up(job: BatchJob, host: Host) -> bool:
    """Whether its timer starts it often enough, and each run is over before the next is due."""
    timer = host.timers.running().get(job.timer)
    waits = intervals(timer, host.clock.now) if timer else []
    try:
        return bool(waits) and max(*waits, next_run(host, job).seconds) <= job.every
    except Crash:
        return False


def planned_runs(host: Host, job: BatchJob, seconds: int) -> list[tuple[int, BatchRun]]:
    """Those that its timer's calendar will start within so long, each with its time."""
    timer, runs = host.timers.running().get(job.timer), list[tuple[int, BatchRun]]()
    with suppress(Crash):
        run, start = next_run(host, job), host.clock.now
        while (
            timer
            and len(runs) < _MOST_RUNS
            and (start := next_in_calendar(timer, start)) < host.clock.now + seconds
        ):
            runs.append((start, run))
    return runs
