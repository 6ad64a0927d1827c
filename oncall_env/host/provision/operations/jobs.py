"""Installing the batch jobs. Three write much, in turns; one computes; one empties the spool."""

from collections.abc import Iterator
from functools import partial

from oncall_env.common.names import joined
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import MB, MINUTE
from oncall_env.host.inodes import Deferred
from oncall_env.host.journal import JournalEntry
from oncall_env.host.layout import Directory, Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.operations import BatchJob
from oncall_env.host.programs import batch
from oncall_env.host.programs.service import flags
from oncall_env.host.provision.image import binary
from oncall_env.host.provision.operations.records import oblige, plant_old, record
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS, TIMERS_TARGET
from oncall_env.host.unit_timers import intervals, last_in_calendar

PERIOD = 30 * MINUTE  # after which the timetable repeats, so that a trial sees all of it
NAMES = joined(
    words("ledger usage search fraud stock audit price churn tax", "quota credit route"),
    "-rollup -snapshot -feed -digest -refresh -extract -tally -mirror",
)
STORES = words("attachments blobs files objects uploads documents", "vault media")


def calendar(first: int, every: int) -> str:
    """For a run at that minute of the hour, and every so many seconds."""
    step = every // MINUTE
    return f"*:{first % step:02}/{step}"


def timer_files(name: str, description: str, when: str) -> dict[str, Layout]:
    """An enabled timer."""
    path = f"{ADMIN_UNITS}/{name}.timer"
    text = f"[Unit]\nDescription={description}\n\n[Timer]\nOnCalendar={when}\n\n"
    text += f"[Install]\nWantedBy={TIMERS_TARGET}\n"
    return {path: text, f"{ADMIN_UNITS}/{TIMERS_TARGET}.wants/{name}.timer": Symlink(path)}


def promise(every: int) -> str:
    """As a job's config states how often it is needed."""
    return f"a finished run at least every {every // MINUTE} minutes"


def install(host: Host, draw: Draw) -> None:
    """In `site.operations.jobs` they keep this order, which nothing on the host shows."""
    names, start = draw.sample(NAMES.of(draw.split), 5), draw.randrange(30)
    store = f"{host.site.data_mount}/{draw.pick(STORES)}"
    cores = 100 * host.hardware.cores
    plans = (  # the first minute, the seconds of a run, the share of the disk, the percent of a core
        (start, draw.randrange(350, 410), draw.uniform(0.62, 0.70), draw.uniform(20, 60)),
        (
            start + 14 + draw.randrange(3),
            draw.randrange(350, 410),
            draw.uniform(0.62, 0.70),
            draw.uniform(20, 60),
        ),
        (start + 8, draw.randrange(270, 300), draw.uniform(0.5, 0.62), draw.uniform(20, 60)),
        (start + draw.choice([0, 15]), draw.randrange(330, 500), 0.02, cores * draw.uniform(0.3, 0.45)),
        (draw.randrange(30), draw.randrange(20, 50), 0.01, 4.0),
    )
    files: dict[str, Layout] = {
        batch.EXECUTABLE: binary(9 * MB, 0o755),
        store: Directory({}, 0o750, host.site[Role.APP].user),
    }
    jobs = []
    for name, (first, seconds, disk, cpu) in zip(names, plans, strict=True):
        workers = draw.randrange(8, 17)
        # The shortest may run twice as often, so that a short period marks no job as the one at fault.
        every = PERIOD // draw.choice([1, 2, 2]) if name == names[-1] else PERIOD
        job = BatchJob(
            name, every, seconds * workers, disk / workers, cpu / workers, store * (name == names[-1])
        )
        jobs.append(job)
        files |= _files(host, job, draw.choice(host.site.teams), workers, first)
    plant_old(host, dict(sorted(files.items())))
    record(host, jobs=tuple(jobs))
    for index, job in enumerate(jobs):
        oblige(host, f"{job.name} would not finish as often as its owners need it", partial(_keeps_up, index))
    oblige(host, "Nothing would store the attachments that the application spools", empties_the_spool)


def _files(host: Host, job: BatchJob, team: str, workers: int, first: int) -> dict[str, Layout]:
    config = f"# {job.name}, owned by {team}, who need {promise(job.every)}.\nworkers = {workers}\n"
    if job.store:
        config += (
            f"# Moves each accepted attachment to {job.store}. Until then there is no other copy.\n"
            f"source = {flags.settings_for(host)[flags.SPOOL]}\n"
        )
    description = f"Batch job {job.name} ({team})"
    return {
        job.config: config,
        f"{ADMIN_UNITS}/{job.unit}": (
            f"[Unit]\nDescription={description}\n\n[Service]\nUser={host.site[Role.APP].user}\n"
            f"ExecStart={batch.EXECUTABLE} {job.config}\nSyslogIdentifier={job.name}\n"
        ),
        **timer_files(job.name, description, calendar(first, job.every)),
    }


def _keeps_up(index: int, host: Host) -> bool:
    return batch.keeps_up(host.site.operations.jobs[index], host)


def empties_the_spool(host: Host) -> bool:
    """Whether the job that stores attachments looks where the application puts them."""
    source = host.fs.find(batch.settings_of(host, host.site.operations.jobs[-1]).get("source", "\0"))
    return source is not None and source == flags.spool_of(host)


def add_history(host: Host) -> None:
    """The runs since the boot, which were not simulated."""
    now, pid = host.clock.now, host.processes.last_pid
    for job in host.site.operations.jobs:
        timer, run = host.systemd.loaded[job.timer], batch.next_run(host, job)
        starts = range(last_in_calendar(timer, 0, now), host.booted, -intervals(timer, now)[0])
        host.journal.history[job.unit] = Deferred(past_runs, run, starts, now, pid)


def past_runs(run: batch.BatchRun, starts: range, now: int, pid: int) -> list[JournalEntry]:
    def entries(start: int) -> Iterator[JournalEntry]:
        entry = JournalEntry(
            start, run.job.unit, run.job.name, max(300, pid - (now - start) // 11), run.first_line
        )
        yield from (entry, entry._replace(time=start + run.seconds, message=run.last_line))

    return [entry for start in reversed(starts) if start + run.seconds <= now for entry in entries(start)]
