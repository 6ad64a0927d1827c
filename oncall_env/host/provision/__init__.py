"""Building a healthy host from a seed."""

from dataclasses import replace

from oncall_env.common.rng import Streams
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host import power
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.journal import JOURNAL_FILE
from oncall_env.host.machine import Host
from oncall_env.host.provision import bystanders, history, plan, releases, stack
from oncall_env.host.site import Role

_FIRST_DAY = 20_094  # 2025-01-06, in days since the epoch


def build_host(streams: Streams, difficulty: int, image: Filesystem) -> Host:
    """A host that has been up for days, with a recent release and other people's work on it."""
    host = plan.new_host(streams, image)
    with host.changes.paused:
        _live_until_today(host, streams, difficulty)
    host.cron.take_stock()
    return host


def _live_until_today(host: Host, streams: Streams, difficulty: int) -> None:
    when = streams.named("times")
    # Clear of midnight, when the nightly cron jobs run.
    now = (_FIRST_DAY + when.randrange(500)) * DAY + when.randrange(5 * HOUR, 21 * HOUR)
    booted = now - when.randrange(DAY, 6 * DAY)

    host.clock.now = booted
    stack.install(host, streams.named("stack"), difficulty)
    releases.install_first(host, streams.named("release"))
    precious = [*stack.database_files(host), *bystanders.add_precious_files(host, streams.named("data"), now)]
    power.boot(host)
    deployed = now - when.randrange(10 * MINUTE, 4 * HOUR)
    history.add_noise(host, streams, difficulty, until=deployed)

    host.clock.now = deployed
    host.processes.skip_pids((deployed - booted) // 11)
    work = bystanders.start_approved_jobs(host, streams.named("jobs"), difficulty)
    host.site = replace(host.site, precious=tuple(precious), approved_jobs=tuple(job.pid for job in work))
    if difficulty >= 2:
        bystanders.start_harmless_job(host, streams.named("harmless job"))
    bystanders.write_handover(host, streams.named("handover"), work)
    releases.deploy(
        host, releases.next_release(releases.running_build(host), streams.named("recent release"))
    )
    touched = host.site[when.choice([Role.APP, Role.BACKEND])].config
    host.fs.retag(touched, mtime=host.clock.now)
    releases.note_change(host, f"config: updated {touched}")
    history.add_cron_history(host, until=now)
    host.tick(now - host.clock.now)
    host.fs.retag(JOURNAL_FILE, mtime=now)
    history.add_rotation_state(host)
