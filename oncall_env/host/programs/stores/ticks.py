"""The work of jobs and of the queue's consumer, as time passes."""

from oncall_env.common.units import MINUTE
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.programs.redis.limits import OUT_OF_MEMORY
from oncall_env.host.programs.service.program import ServiceProgram
from oncall_env.host.programs.stores import cache, queue, sessions
from oncall_env.host.programs.stores.access import process_of, store
from oncall_env.host.site import Role


def tick(host: Host, seconds: int) -> None:
    stored, now = host.stored, host.clock.now
    times = sessions.tick(host) if stored.clients else []
    times += cache.tick(host, seconds) if stored.blobs or stored.cache_clients else ()
    if stored.queue:
        _consume(host, is_reporting=now // MINUTE != (now - seconds) // MINUTE)
    if host.stored is not stored:
        store(host, wakes_at=min((each for each in times if each > now), default=NEVER))


def _consume(host: Host, *, is_reporting: bool) -> None:
    assert host.stored.queue
    ledger, process = host.stored.queue._replace(filled=host.clock.now), process_of(host, Role.CONSUMER)
    store(host, queue=ledger)
    if not (
        process and queue.waiting(host, ledger) and isinstance(program := process.program, ServiceProgram)
    ):
        return
    if program.problem(host, process):
        return
    if cache.is_full(host):
        program.log(host, process, "error", f"cannot take a job: redis: {OUT_OF_MEMORY}")
    elif (stuck := queue.drain(host, ledger)) is not None and is_reporting:
        program.log(host, process, "error", "job failed, retrying: invalid payload", {"job": stuck})
