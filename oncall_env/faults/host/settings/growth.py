"""Loads that have grown since a host's limits were set."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.settings.files import sheet_of, store, take_up
from oncall_env.faults.host.settings.sheets import Sheet
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.provision.tuning import service_limits, with_room
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role


class _Load(NamedTuple):
    """A field of the workload, with the most that it grows to, and the limits that it meets."""

    field: str
    most: int
    keys: tuple[str | Limit, ...]


_AT_THE_PEAK = (
    "server.max_in_flight",
    "database.pool",
    "database.pool_wait_ms",
    "max_connections",
    "maxclients",
)
_LOADS = (
    _Load("upload_size", 200 * MB, ("server.max_body_kb", Limit.BODY_SIZE)),
    _Load(
        "export_milliseconds", 55_000, ("database.query_timeout_ms", "statement_timeout", Limit.READ_TIMEOUT)
    ),
    _Load("backend_milliseconds", 1700, tuple(f"upstream{n}.timeout_ms" for n in ("", 2, 3))),
    _Load(
        "peak_concurrency",
        600,
        (*_AT_THE_PEAK, Limit.SITE_CONNECTIONS, Limit.UPSTREAM_CONNECTIONS, Limit.WORKER_CONNECTIONS),
    ),
)


def outgrow(host: Host, draw: Draw, role: Role, key: str | Limit, limit: int) -> None:
    """Grow the load past one limit, and raise the others as its owners did. Raises Unfit."""
    load = next(each for each in _LOADS if key in each.keys)
    if key in ("database.pool", "max_connections"):  # which serve more requests than they count
        limit = round(host.site.workload.peak_concurrency * 1.8)
    amount = round(limit * (KB if key == "server.max_body_kb" else 1) * draw.uniform(1.05, 1.7))
    if amount > load.most:
        raise Unfit
    _grow(host, **{load.field: amount})
    for other in (Role.DATABASE, Role.CACHE, *host.site.own):
        old = new = sheet_of(host, other)
        raised = {
            name: value
            for name, value in _suitable_limits(host, draw, other, old).items()
            if name in load.keys and (other, name) != (role, key) and 0 < old.number(name) < value
        }
        for name, value in raised.items():
            new = new.with_value(name, new.spelled(name, value))
        if raised:
            store(host, old, new)
            take_up(host, other, new, next(iter(raised)))
    _raise_the_proxys(host, draw, [each for each in load.keys if isinstance(each, Limit) and each != key])


def _suitable_limits(host: Host, draw: Draw, role: Role, settings: Sheet) -> dict[str, int]:
    """For the load as it is now."""
    workload = host.site.workload
    if role is Role.CACHE:
        return {"maxclients": with_room(draw, workload.peak_concurrency + 2)}
    if role is not Role.DATABASE:
        return service_limits(host, role)
    pools = sum(service_limits(host, each).get("database.pool", 0) for each in host.site.own)
    return {
        "max_connections": with_room(draw, pools + settings.number("superuser_reserved_connections"), 1.35),
        "statement_timeout": with_room(draw, workload.export_milliseconds),
    }


def _raise_the_proxys(host: Host, draw: Draw, limits: list[Limit]) -> None:
    proxy, process = proxy_of(host.site), host.systemd.main_process(host.site[Role.PROXY].unit)
    for limit in (each for each in limits if each in proxy.limits):
        if process and (proxy.limit(host, limit) or math.inf) < limit.needed(host.site):
            proxy.set_limit(host, limit, limit.healthy(host.site, draw))
            host.processes.signal(process.pid, Signal.HUP)


def fill_the_cache(host: Host, draw: Draw, settings: Sheet) -> None:
    """A little beyond its bound, which does no harm while it evicts. Raises Unfit if it does not."""
    if settings.meaning("maxmemory-policy") == "noeviction":
        raise Unfit
    size = round(settings.number("maxmemory") * draw.uniform(1.1, 1.7))
    if host.site.workload.cache_bytes < settings.number("maxmemory") * 1.1:
        _grow(host, cache_bytes=size)


def _grow(host: Host, **fields: Any) -> None:
    host.site = replace(host.site, workload=host.site.workload._replace(**fields))
