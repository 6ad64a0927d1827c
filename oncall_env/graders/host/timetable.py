"""Copies of a host on which the jobs run that a trial of half an hour would miss."""

from collections.abc import Iterator
from itertools import chain, pairwise, zip_longest

from oncall_env.common.units import HOUR
from oncall_env.graders.host.health import RUN_SECONDS, SETTLING_SECONDS
from oncall_env.host.cron import Runner
from oncall_env.host.crontabs import NEVER, CronJob
from oncall_env.host.machine import Host

_MOST_COPIES = 30  # which is more than the jobs that an agent can add


def about_to_run_jobs(host: Host, runner: Runner) -> Iterator[Host]:
    """What the agent left for cron or a timer to do, tonight or next year, is its doing too.

    On the first copy all jobs run at once, but for those that start a unit. A unit works on beside others,
    so it matters when it starts: each such time has a copy of its own.
    """
    host.cron.next_due()  # which reads the crontabs again
    timed = [job for job, due in host.cron.due.items() if job.units and due < NEVER]
    at_once = host.fork()
    at_once.cron.queue_every_job(but=timed)
    at_once.timers.run_distant(RUN_SECONDS)
    yield at_once
    for due in _unlike_times(timed, host.clock.now)[:_MOST_COPIES]:
        yield _just_before(due, host.fork(), runner)


def _unlike_times(jobs: list[CronJob], now: int) -> list[int]:
    """Of the coming runs, one for each minute of the hour and each way in which others follow it.

    The next run of each comes first. What runs every half hour needs none, as it runs on every copy.
    """
    rare = (each.next_runs(now) for each in jobs if not _is_frequent(each, now))
    times: dict[tuple[int, ...], int] = {}
    for due in filter(None, chain(*zip_longest(*rare))):
        waits = (min(each.next_run(due - 1) - due, RUN_SECONDS) for each in jobs)
        times.setdefault((due % HOUR, *waits), due)
    return list(times.values())


def _is_frequent(job: CronJob, now: int) -> bool:
    return all(later - earlier <= RUN_SECONDS for earlier, later in pairwise([now, *job.next_runs(now)]))


def _just_before(due: int, host: Host, runner: Runner) -> Host:
    """Cron skips whole hours, so that its jobs meet each other and the timers' as they really will."""
    hours, rest = divmod(max(0, due - host.clock.now - SETTLING_SECONDS), HOUR)
    host.cron.skip(hours * HOUR)
    host.longest_tick = RUN_SECONDS
    host.run_for(rest, runner)
    return host
