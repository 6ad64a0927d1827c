"""Building a healthy host from a seed."""

from dataclasses import replace

from oncall_env.common.difficulty import Difficulty
from oncall_env.common.rng import Streams
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host import power
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.journal import JOURNAL_FILE
from oncall_env.host.machine import Host
from oncall_env.host.provision import (
    bystander_jobs,
    bystanders,
    conventions,
    etckeeper,
    handover,
    history,
    operations,
    other_releases,
    plan,
    stack,
    stores,
)
from oncall_env.host.provision.blueprint import Blueprint
from oncall_env.host.provision.innocent_twins import add_innocent_twins

_FIRST_DAY = 20_094  # 2025-01-06, in days since the epoch


def build_host(streams: Streams, difficulty: Difficulty, blueprint: Blueprint, image: Filesystem) -> Host:
    """A host that has been up for days, with a recent release and other people's work on it."""
    host = plan.new_host(streams, blueprint, image)
    host.history = etckeeper.new_history(streams.named("authors"), difficulty.cause_age_hours * HOUR)
    with host.changes.paused:
        _live_until_today(host, streams, difficulty, blueprint.twins)
        _add_bystanders(host, streams, difficulty.noise, blueprint.twins)
        stores.install(host, streams, is_deep=difficulty.deep)
        if difficulty.deep:
            operations.put_to_work(host, streams)
        etckeeper.install(host, streams.named("edits"), difficulty.noise)
    host.cron.take_stock()
    return host


def _live_until_today(host: Host, streams: Streams, difficulty: Difficulty, twins: float) -> None:
    when, noise = streams.named("times"), difficulty.noise
    # Clear of midnight, when the nightly cron jobs run.
    now = (_FIRST_DAY + when.randrange(500)) * DAY + when.randrange(5 * HOUR, 21 * HOUR)
    booted = now - when.randrange(DAY, 6 * DAY)

    host.clock.now = booted
    if twins and not difficulty.deep:
        conventions.depart_from(host, streams.named("own names"))
    stack.install(host, streams.named("stack"), noise)
    if difficulty.deep:
        operations.install(host, streams)
    other_releases.install_older(host, streams.named("release"))
    precious = [*stack.database_files(host), *bystanders.add_precious_files(host, streams.named("data"), now)]
    host.site = replace(host.site, precious=tuple(precious))
    add_innocent_twins(host, streams, twins, before_boot=True)
    power.boot(host)
    if twins:
        conventions.add_past_moves(host, streams.named("past moves"))
    deployed = now - when.randrange(10 * MINUTE, 4 * HOUR)
    history.add_noise(host, streams, noise, until=deployed)

    host.clock.now = deployed
    host.processes.skip_pids((deployed - booted) // 11)
    other_releases.release_lately(host, streams.named("recent release"))
    history.add_cron_history(host, until=now)
    host.tick(now - host.clock.now)
    host.fs.retag(JOURNAL_FILE, mtime=now)
    history.add_rotation_state(host)


def _add_bystanders(host: Host, streams: Streams, noise: int, twins: float) -> None:
    """They are backdated, as a fault's are. Only a host without innocent twins lists them in its notes."""
    if twins:
        handover.write_incomplete(host, streams.named("handover"))
        bystanders.declare_files(host, streams.named("owners of files"))
    bystander_jobs.start_light_jobs(host, streams.named("jobs"), noise)
    add_innocent_twins(host, streams, twins)
    bystander_jobs.start_heavy_jobs(host, streams.named("heavy jobs"), twins)
    if not twins:
        handover.write_complete(host, streams.named("handover"))
