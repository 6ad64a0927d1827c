"""What users' traffic needs of each limit, and what of that a service measures."""

from oncall_env.common.units import KB
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import cache, connections, database
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.workload import Workload

LONGEST_QUEUE = 3  # of requests that wait for one connection, in a pool of a sound size
_PAGE = 8 * KB


def of_workload(workload: Workload) -> dict[str, int]:
    """By the setting's name, in its own unit."""
    return {
        "server.max_body_kb": -(-workload.upload_size // KB),
        "server.max_in_flight": workload.peak_concurrency,
        "database.pool": workload.peak_concurrency,
        "database.pool_wait_ms": workload.query_milliseconds * LONGEST_QUEUE,
        "database.query_timeout_ms": workload.export_milliseconds,
        "upstream.timeout_ms": workload.backend_milliseconds,
        "statement_timeout": workload.export_milliseconds,
        "temp_file_limit": -(-workload.export_bytes // KB),
        "maxmemory": workload.cache_bytes,
    }


def of_host(host: Host) -> dict[str, int]:
    """With those that depend on the machine, and on the clients that run."""
    peak = host.site.workload.peak_concurrency
    return of_workload(host.site.workload) | {
        "max_connections": database.connections(host, peak),
        "maxclients": cache.connections(host, peak),
        "shared_buffers": host.hardware.memory // 12 // _PAGE,
    }


def measurements(host: Host, service: ConfiguredProgram) -> dict[str, int]:
    """Of the last minute, for a service's log and in its own words."""
    workload, build = host.site.workload, service.build
    if not service.config.listen:
        return {}
    if build.resource:
        held = round(workload.query_milliseconds * cache.slowdown(host))
        figures = {"peak_in_flight": workload.peak_concurrency, "db_hold_ms": held}
    else:
        peak = workload.peak_concurrency * connections.copies(host, service.config.values)
        figures = {"peak_in_flight": peak, "slowest_ms": workload.backend_milliseconds}
    if not build.dialect:
        return figures
    figures |= {"mean_in_flight": workload.usual_concurrency, "fastest_ms": 1 + host.clock.now % 7}
    return dict(sorted((build.word(name), figure) for name, figure in figures.items()))
