"""Installing what only a deep host has: flags, batch jobs, a config agent, a runbook and notes."""

from oncall_env.common.rng import Streams
from oncall_env.common.units import MINUTE
from oncall_env.host.machine import Host
from oncall_env.host.provision.operations import agent, connections, flags, jobs, notes, runbook


def install(host: Host, streams: Streams) -> None:
    """Before the first boot."""
    flags.install(host, streams.named("flags"))
    jobs.install(host, streams.named("batch jobs"))
    connections.install(host, streams.named("connections"))
    agent.install(host, streams.named("config agent"))


def put_to_work(host: Host, streams: Streams) -> None:
    """Once the host is finished. It runs until each timer has elapsed, so that the logs show it."""
    agent.write_source(host, streams.named("agent's source"))
    runbook.write(host, streams.named("runbook"))
    notes.write(host, streams.named("notes"))
    jobs.add_history(host)
    host.cron.take_stock()
    host.advance(jobs.PERIOD + 2 * MINUTE)
    host.cron.queue.clear()  # there is no shell yet to run its jobs
