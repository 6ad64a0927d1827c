"""A request's use of Redis."""

from oncall_env.host.machine import Host
from oncall_env.host.programs.redis import Redis, limits
from oncall_env.host.programs.service.call import Call, RequestFailed, clients_of
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role
from oncall_env.host.workload import SECONDS_BETWEEN_PEAKS


def connections(host: Host, concurrency: int) -> int:
    """Each request in flight has one, and each client one more for its health check."""
    return concurrency + len(clients_of(host, "cache"))


def use(call: Call) -> int:
    """It takes no time that counts."""
    dependency, host = call.config.by_section.get("cache"), call.host
    process = call.server_of(dependency)
    if not (dependency and process and isinstance(server := process.program, Redis)):
        return 0
    if connections(host, call.concurrency) > int(server.setting("maxclients")):
        raise RequestFailed(f"redis: {limits.TOO_MANY_CLIENTS}")
    if call.is_at_peak and 0 < int(server.setting("timeout")) < SECONDS_BETWEEN_PEAKS:
        closed = call.build.runtime.say(Error.RESET, "redis", host=dependency.host, port=dependency.port)
        raise RequestFailed(f"redis: {closed}")
    if call.request.method != "GET" and limits.is_out_of_memory(host, process, server):
        raise RequestFailed(f"redis: {limits.OUT_OF_MEMORY}")
    return 0


def slowdown(host: Host) -> float:
    """How many times as long a request holds the database, for what it misses in the cache."""
    process = host.systemd.main_process(host.site[Role.CACHE].unit)
    if process and isinstance(server := process.program, Redis):
        return 1 / limits.share_of_hot_keys(host, process, server)
    return 1
