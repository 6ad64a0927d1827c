"""What Redis holds of the application's working set, and when it refuses to take more."""

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.redis import Redis

LIFETIME = 300  # of a cached key, in seconds
TOO_MANY_CLIENTS = "ERR max number of clients reached"
OUT_OF_MEMORY = "OOM command not allowed when used memory > 'maxmemory'."
_HOT_SHARE = 0.5  # of the working set. Evicting the rest costs nothing.
_LEAST_HELD = 0.05  # of the hot keys, since the database needs only so long to answer everything


def wanted_bytes(host: Host, process: Process, server: Redis) -> int:
    """What the application has stored within a key's lifetime."""
    seconds = min(LIFETIME, host.clock.now - max(process.started, server.flushed, host.stored.purged))
    return host.site.workload.cache_bytes * seconds // LIFETIME


def room(host: Host, server: Redis) -> int:
    """The bytes that jobs' keys leave for the cache."""
    taken = sum(blob.size for blob in host.stored.live_blobs(host.clock.now).values())
    return (int(server.setting("maxmemory")) or host.hardware.memory) - taken


def held_bytes(host: Host, process: Process, server: Redis) -> int:
    """As much of that as fits."""
    return min(wanted_bytes(host, process, server), max(0, room(host, server)))


def evicts(server: Redis) -> bool:
    """Every key of the application's expires, so a `volatile` policy does as well as any."""
    return server.setting("maxmemory-policy") != "noeviction"


def is_out_of_memory(host: Host, process: Process, server: Redis) -> bool:
    """Whether it is full, and may not make room."""
    return not evicts(server) and held_bytes(host, process, server) < wanted_bytes(host, process, server)


def share_of_hot_keys(host: Host, process: Process, server: Redis) -> float:
    """That it holds, of those that have been asked for."""
    hot = wanted_bytes(host, process, server) * _HOT_SHARE
    return max(_LEAST_HELD, min(1, held_bytes(host, process, server) / hot)) if hot else 1
