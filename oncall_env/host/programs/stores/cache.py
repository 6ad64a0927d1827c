"""What jobs do in Redis: they fill its memory, add to the queue, or empty the application's cache."""

from oncall_env.common.rng import stable_hash
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.redis.limits import OUT_OF_MEMORY, room
from oncall_env.host.programs.stores import queue
from oncall_env.host.programs.stores.access import job_name, job_running, log_in_job, process_of, store
from oncall_env.host.site import Role
from oncall_env.host.stored import Blob, CacheClient

WARM_UP_SECONDS = 55
_SECONDS_PER_BLOB = 5
_MOST_BLOBS = 600


def _evicts_any_key(server: Redis) -> bool:
    return server.setting("maxmemory-policy").startswith("allkeys")


def is_full(host: Host) -> bool:
    """Whether Redis refuses what would take more memory."""
    process = process_of(host, Role.CACHE) if host.stored.blobs else None
    server = process.program if process else None
    return isinstance(server, Redis) and room(host, server) <= 0 and not _evicts_any_key(server)


def is_cold(host: Host) -> bool:
    """Whether the cache was emptied so lately that nearly every request goes to the database."""
    process = process_of(host, Role.CACHE)
    if not (process and isinstance(process.program, Redis)):
        return False
    return (
        host.clock.now - max(process.started, process.program.flushed, host.stored.purged) <= WARM_UP_SECONDS
    )


def add_blobs(host: Host, client: CacheClient, count: int, when: int) -> list[str]:
    """Returns their keys."""
    keys = [f"{client.prefix}:{stable_hash(client.prefix, when, n) % 16**8:08x}" for n in range(count)]
    store(
        host,
        blobs=host.stored.live_blobs(host.clock.now)
        | dict.fromkeys(keys, Blob(client.size, job_name(client.script), when)),
    )
    return keys


def _write(host: Host, server: Redis, job: Process, client: CacheClient, seconds: int) -> None:
    count = min(round(seconds / _SECONDS_PER_BLOB), _MOST_BLOBS)
    if not _evicts_any_key(server):
        count = min(count, -(-room(host, server) // client.size), _MOST_BLOBS - len(host.stored.blobs))
    if count > 0:
        add_blobs(host, client, count, host.clock.now)
    elif is_full(host):
        log_in_job(host, job, client.script, f"redis error, will retry: {OUT_OF_MEMORY}")


def _evict(host: Host, server: Redis) -> None:
    """Jobs' keys are used less than the cache's, so they go first. Redis samples them, so in no order."""
    short, kept = host.site.workload.cache_bytes - room(host, server), {}
    for key, blob in sorted(host.stored.blobs.items(), key=lambda item: item[0].partition(":")[2]):
        if short > 0:
            short -= blob.size
        else:
            kept[key] = blob
    store(host, blobs=kept)


def _purge(host: Host, job: Process, client: CacheClient) -> int:
    """Returns when it next does."""
    last = host.clock.now - (host.clock.now - job.started) % client.purges_every
    if last > host.stored.purged:
        store(host, purged=last)
        log_in_job(host, job, client.script, f"batch committed, invalidated {host.site.resource}:*")
    return last + client.purges_every


def _enqueue(host: Host, job: Process, client: CacheClient, seconds: int) -> int:
    """Returns when it next does."""
    last = host.clock.now - (host.clock.now - job.started) % client.enqueues_every
    if last > max(job.started, host.clock.now - seconds) and host.stored.queue:
        (number,) = queue.add_jobs(host, host.stored.queue, 1, client.amount)
        log_in_job(host, job, client.script, f"queued job {number}")
    return last + client.enqueues_every


def tick(host: Host, seconds: int) -> list[int]:
    """Returns the times at which jobs next act, and at which the cache is warm again."""
    process, times = process_of(host, Role.CACHE), []
    if not (process and isinstance(server := process.program, Redis)):
        return []
    for client in host.stored.cache_clients:
        job = job_running(host, client.script)
        if job and not job.stopped and client.purges_every:
            times.append(_purge(host, job, client))
        elif job and not job.stopped and client.enqueues_every:
            times.append(_enqueue(host, job, client, seconds))
        elif job and not job.stopped:
            _write(host, server, job, client, seconds)
    if _evicts_any_key(server) and host.stored.blobs:
        _evict(host, server)
    return [*times, host.stored.purged + WARM_UP_SECONDS]
