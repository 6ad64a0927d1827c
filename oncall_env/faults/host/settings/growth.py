"""Loads that have grown since a host's limits were set."""

import math
from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import KB
from oncall_env.faults.host.settings.files import sheet_of, store, take_up
from oncall_env.faults.host.settings.sheets import Sheet
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.provision.tuning import with_room
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role


class _Load(NamedTuple):
    """A field of the workload, and the limits that it meets."""

    field: str
    most: int
    units: dict[str, int]  # of each key, in the field's own
    at_the_proxy: Limit | None = None


_LOADS = (
    _Load("upload_size", 200_000 * KB, {"server.max_body_kb": KB}, Limit.BODY_SIZE),
    _Load(
        "export_milliseconds",
        55_000,
        {"database.query_timeout_ms": 1, "statement_timeout": 1},
        Limit.READ_TIMEOUT,
    ),
    _Load("backend_milliseconds", 1700, {f"upstream{n}.timeout_ms": 1 for n in ("", 2, 3)}),
)


def outgrow(host: Host, draw: Draw, role: Role, key: str | Limit, limit: int) -> None:
    """Grow the load past one limit, and raise the others as its owners did. Raises Unfit."""
    load = next(each for each in _LOADS if key in (*each.units, each.at_the_proxy))
    amount = round(limit * load.units.get(str(key), 1) * draw.uniform(1.05, 1.7))
    if amount > load.most:
        raise Unfit
    _grow(host, **{load.field: amount})
    for other in (*host.site.own, Role.DATABASE):
        old = new = sheet_of(host, other)
        for name in (each for each in old.values if each in load.units and (other, each) != (role, key)):
            if old.number(name) < (need := math.ceil(amount / load.units[name])) * 1.1:
                new = new.with_value(name, new.spelled(name, with_room(draw, need)))
        if new != old:
            store(host, old, new)
            take_up(host, other, new, "statement_timeout")
    if load.at_the_proxy and role is not Role.PROXY:
        _raise_the_proxys(host, draw, load.at_the_proxy)


def _raise_the_proxys(host: Host, draw: Draw, limit: Limit) -> None:
    proxy, process = proxy_of(host.site), host.systemd.main_process(host.site[Role.PROXY].unit)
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


def _grow(host: Host, **fields: int) -> None:
    host.site = replace(host.site, workload=host.site.workload._replace(**fields))  # type: ignore[arg-type]
