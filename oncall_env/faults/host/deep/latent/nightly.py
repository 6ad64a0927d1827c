"""Extra runs of batch jobs at night. Those that write much make users' writes fail, night after night."""

from collections.abc import Sequence
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.names import joined
from oncall_env.common.rng import Draw, stream, words
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.deep.latent.cause import before_the_boot
from oncall_env.host import cron
from oncall_env.host.crontabs import parse_line
from oncall_env.host.inodes import Deferred
from oncall_env.host.journal import JournalEntry
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.operations import BatchJob
from oncall_env.host.program import Crash
from oncall_env.host.programs import batch
from oncall_env.host.programs.service import contention
from oncall_env.host.programs.service.phrases import FAILED
from oncall_env.host.provision import releases
from oncall_env.host.provision.operations.jobs import past_runs
from oncall_env.host.site import Role

_NAMES = joined(words("batch jobs nightly", "reports"), "-catchup -extra -rerun -topup -second-pass")
_COMMENTS = (
    "An extra run, in case one was missed. The timers start the regular ones.",
    "From before these had timers.",
    "Once more for the morning's reports, to be on the safe side.",
)


def _schedule(host: Host, draw: Draw, jobs: Sequence[BatchJob], hour: int) -> tuple[str, range]:
    """Returns the crontab's name, and the times of its runs since the boot, which the journal is given."""
    while host.fs.find(path := f"/etc/cron.d/{(name := draw.pick(_NAMES))}"):
        pass
    minute, now = draw.randrange(45), host.clock.now
    while any(_is_running(host, job, minute) for job in jobs):  # or the start would do nothing
        minute = (minute + 1) % 60
    line = f"{minute} {hour} * * * root systemctl start {' '.join(job.name for job in jobs)}"
    with before_the_boot(host, draw):
        plant(host.fs, path, f"# {draw.choice(_COMMENTS)}\n{line}\n")
    starts = range(now - now % DAY + hour * HOUR + minute * MINUTE, host.booted, -DAY)
    entry, pid = parse_line(line, None), host.processes.last_pid
    assert entry
    for start in starts:
        _remember(host, cron.entries_of(entry, 0, start, max(300, pid - (now - start) // 11)))
    history = host.journal.history
    for index, job in enumerate(jobs, 2):
        extra = past_runs(batch.next_run(host, job), starts, now, pid + index)
        history[job.unit] = Deferred(_one_at_a_time, history[job.unit], extra)
    return name, starts


def _is_running(host: Host, job: BatchJob, minute: int) -> bool:
    """By its timer, at that minute of any hour."""
    return (minute * MINUTE - host.timers.due[job.timer]) % job.every < batch.next_run(host, job).seconds


def _one_at_a_time(past: Deferred[list[JournalEntry]], extra: list[JournalEntry]) -> list[JournalEntry]:
    """systemd does not start a unit that is still running. Each run has a first and a last entry."""
    entries, kept = _joined(past, extra), list[JournalEntry]()
    for first, last in sorted(zip(entries[::2], entries[1::2], strict=True), key=lambda run: run[0].time):
        if not kept or kept[-1].time <= first.time:
            kept += first, last
    return kept


def _remember(host: Host, entries: list[JournalEntry]) -> None:
    """They are of one unit."""
    if entries:
        history, unit = host.journal.history, entries[0].unit
        history[unit] = Deferred(_joined, history.get(unit), entries)


def _joined(past: Deferred[list[JournalEntry]] | None, more: list[JournalEntry]) -> list[JournalEntry]:
    return [*(past.get() if past else ()), *more]


def _hours(host: Host) -> list[int]:
    """Of the harmless run and of the harmful one."""
    return stream(host.seed, "extra runs").sample(range(1, 4), 2)


def add_harmless_run(host: Host, draw: Draw) -> None:
    """Of the jobs that hardly write."""
    _schedule(host, draw, draw.sample(host.site.operations.jobs[3:], 2), _hours(host)[0])


def _fit_on_the_disk(jobs: Sequence[BatchJob], host: Host) -> bool:
    """Whether the runs that cron starts do. The trial shows whether they meet those of the timers."""
    host.cron.next_due()  # which reads the crontabs again
    try:
        runs = [batch.next_run(host, job) for job in jobs]
    except Crash:
        return False
    planned = {
        (start, run)
        for run in runs
        for each in host.cron.due
        if run.job.name in each.command and not (run.yields or each.runs_in_parts)
        for start in each.next_runs(host.clock.now)
    }
    return all(
        sum({run.job: run.disk_share for at, run in planned if at <= moment < at + run.seconds}.values()) <= 1
        for moment, _ in planned
    )


def crowded_night(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """Cron starts two jobs at once that the timers keep apart."""
    jobs, app = draw.sample(host.site.operations.jobs[:2], 2), host.site[Role.APP]
    name, starts = _schedule(host, draw, jobs, _hours(host)[1])
    seconds, style = (
        min(batch.next_run(host, job).seconds for job in jobs),
        releases.running_build(host).style,
    )
    first = next(each for each in host.journal.written if each.unit == app.unit and each.pid > 1)
    failure = f"{releases.running_build(host).word(FAILED)}: {contention.TIMED_OUT}"
    times = [start + offset for start in starts for offset in range(draw.randrange(5, 30), seconds, MINUTE)]
    _remember(host, [first._replace(time=t, message=style.line(t, "error", failure, None)) for t in times])
    return Injection(
        name,
        (Fact("what cron started at night", f"systemctl start {jobs[0].name}"),),
        (partial(_fit_on_the_disk, jobs),),
        frozenset(job.unit for job in jobs),
        frozenset(job.name for job in jobs),
        frozenset({Cause.OVERLOAD}),
        "crowded_night",
    )
