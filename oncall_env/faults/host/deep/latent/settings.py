"""Settings that are wrong only in their files. The rows are those of the settings faults."""

from dataclasses import replace
from functools import partial

from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.deep.latent.cause import before_the_boot, note_a_rough_boot, one_of, unread
from oncall_env.faults.host.settings import proxies, spoiling, table
from oncall_env.faults.host.settings.files import sheet_of, store
from oncall_env.faults.host.settings.sheets import Sheet
from oncall_env.faults.host.settings.table import Row, Way
from oncall_env.faults.host.settings.wrong_values import Target, Unfit
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.service import demand
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.provision.operations import agent
from oncall_env.host.site import BACKENDS, Role
from oncall_env.host.workload import SECONDS_BETWEEN_PEAKS

# Those whose need a host shows while it still serves
LIMITS = {
    "postgresql": ("statement_timeout", "temp_file_limit", "max_connections", "idle_session_timeout"),
    "redis": ("maxclients", "timeout"),
    "service": ("server.max_in_flight", "upstream.timeout_ms"),
}
PROXY_LIMITS = (Limit.READ_TIMEOUT, Limit.SITE_CONNECTIONS, Limit.UPSTREAM_CONNECTIONS)
_ONLY_REFUSED = ("shared_buffers", "work_mem", "maxmemory", "maxmemory-policy")
_PROGRAMS = {Role.DATABASE: "postgresql", Role.CACHE: "redis"}
_SHARE_REFUSED = 0.25


def need_of(host: Host, sheet: Sheet, key: str) -> int:
    """The least value of a limit that serves everyone."""
    if key in ("timeout", "idle_session_timeout"):
        return SECONDS_BETWEEN_PEAKS * (1 if key == "timeout" else 1000)
    need = demand.of_host(host)[key.replace("2.", ".").replace("3.", ".")]
    if key == "temp_file_limit" and need <= sheet.number("work_mem"):
        return 0
    return need + (sheet.number("superuser_reserved_connections") if key == "max_connections" else 0)


def _would_serve(host: Host, sheet: Sheet, key: str) -> bool:
    if sheet.meaning(key) is None or any(name not in sheet.known_keys for name in sheet.values):
        return False
    return key in _ONLY_REFUSED or not 0 < sheet.number(key) < need_of(host, sheet, key)


def _is_mended(role: Role, key: str, host: Host) -> bool:
    try:
        return _would_serve(host, sheet_of(host, role), key)
    except (InvalidSetting, OSError, ValueError, TypeError, RecursionError):
        return False


def _is_edited_already(target: Target) -> bool:
    """By a harmless edit that nothing has read. Then the value in force would not be the one to put back."""
    process = target.host.systemd.main_process(target.host.site[target.role].unit)
    server = process and process.program
    return isinstance(server, Postgres | Redis) and server.setting(target.key) != target.sheet.meaning(
        target.key
    )


def _draw_edit(host: Host, draw: Draw, role: Role, ways: tuple[Way, ...]) -> tuple[Row, Target, Sheet]:
    """One that the program would refuse, or fail requests with. Raises Unfit."""
    program, sheet = _PROGRAMS.get(role, "service"), sheet_of(host, role)
    keys = (*LIMITS[program], *_ONLY_REFUSED * (Way.INVALID in ways))
    rows = [
        row
        for task in ("unfit_limit", "refused_setting")
        for row in table.rows_of(task, draw.split)
        if row.program == program and row.key in keys and row.way in ways
    ]
    for row in draw.sample(rows, len(rows)):
        # A backend may call another, in a section with a number.
        known = [key for key in sheet.values if key.replace("2.", ".").replace("3.", ".") == row.key]
        if not known and program == "service":
            continue
        target = Target(host, draw, role, sheet, draw.choice(known or [row.key]))
        if _is_edited_already(target):
            continue
        try:
            spoiled = spoiling.spoiled_sheet(target, row)
        except Unfit:
            continue
        if not _would_serve(host, spoiled, target.key):
            return row, target, spoiled
    raise Unfit


def _injection(row: Row, target: Target, spoiled: Sheet, kind: str) -> Injection:
    service = target.host.site[target.role]
    return Injection(
        service.name,
        (Fact(f"what the files of {service.name} said", spoiling.changes_in(target.sheet, spoiled)),),
        (partial(_is_mended, target.role, target.key),),
        frozenset({service.unit}),
        name=f"{kind}.{row.name}",
    )


def unread_edit(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """Whoever was paged first edited a setting, and never had the program read it."""
    role = one_of(draw, [*free, *[Role.DATABASE] * (Role.DATABASE in free)], *_PROGRAMS, *BACKENDS)
    # A service passes over a key that it does not know.
    refused = (Way.INVALID, Way.MISTYPED) if role in _PROGRAMS else (Way.INVALID,)
    ways = refused if draw.random() < _SHARE_REFUSED else (Way.TOO_LOW, Way.OVERRIDDEN)
    row, target, spoiled = _draw_edit(host, draw, role, ways)
    with unread(host, draw, role):
        store(host, target.sheet, spoiled)
    return _injection(row, target, spoiled, "unread_edit")


def set_in_redis(host: Host, key: str, in_force: int, loaded: int | None = None) -> None:
    """As CONFIG SET does."""
    process = host.systemd.main_process(host.site[Role.CACHE].unit)
    assert process
    cache = process.program
    assert isinstance(cache, Redis)
    if loaded is not None:
        cache = replace(cache, loaded={**cache.loaded, key: str(loaded)})
    host.processes.update(
        process.pid, program=replace(cache, overrides={**cache.overrides, key: str(in_force)})
    )


def unsaved_setting(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """An old edit struck at the last boot, and was mended with CONFIG SET alone."""
    row, target, spoiled = _draw_edit(host, draw, one_of(draw, free, Role.CACHE), (Way.TOO_LOW,))
    with before_the_boot(host, draw):
        store(host, target.sheet, spoiled)
    set_in_redis(host, row.key, target.sheet.number(row.key), spoiled.number(row.key))
    note_a_rough_boot(host, draw)
    return _injection(row, target, spoiled, "unsaved_repair")


def _has_room(limit: Limit, host: Host) -> bool:
    value = proxy_of(host.site).limit(host, limit)
    return value is None or value >= limit.needed(host.site)


def unread_proxy_edit(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """Whoever was paged first lowered one of the proxy's limits, and never reloaded it."""
    role, proxy = one_of(draw, free, Role.PROXY), proxy_of(host.site)
    rows = [
        (row, limit)
        for row in table.rows_of("unfit_limit", draw.split)
        if (row.program, row.way) == (proxy.name, Way.TOO_LOW)
        and (limit := Limit[row.value.upper()]) in PROXY_LIMITS
        and proxy.limit(host, limit)
    ]
    # The config agent would undo the edit.
    if not rows or agent.template_for(host, proxy.site_file(host)):
        raise Unfit
    row, limit = draw.choice(rows)
    if (value := proxies.too_low(host, limit, draw)) >= limit.needed(host.site):
        raise Unfit
    with unread(host, draw, role):
        proxy.set_limit(host, limit, value)
    key = proxy.limits[limit]
    return Injection(
        proxy.name,
        (Fact(f"what the files of {proxy.name} said", key.before + key.spell(value)),),
        (partial(_has_room, limit),),
        frozenset({proxy.service.unit}),
        name=f"unread_edit.{row.name}",
    )
