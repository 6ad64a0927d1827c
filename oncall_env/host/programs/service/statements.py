"""The stage of a request in which the application runs its statement in PostgreSQL."""

from typing import NoReturn

from oncall_env.host.programs.service.call import Call, RequestFailed
from oncall_env.host.programs.stores import cache, locks, logins, planner
from oncall_env.host.programs.stores.access import alter, log_in_database
from oncall_env.host.stored import Lock

_STAMPEDE = 20  # times as long, when every request misses the cache at once
_WRITES_PER_SAMPLE = 6


def insert_text(table: str) -> str:
    return f"insert into {table} (body) values ($1) returning id"


def _statement(call: Call) -> tuple[str, str, int]:
    """Its text, its parameters, and the milliseconds that it takes."""
    host, table = call.host, call.build.resource
    database = host.stored.database
    if call.request.method != "GET":
        return insert_text(table), "", 0
    if call.route == "/export":
        return f'select * from "{table}" order by body', "", host.site.workload.export_milliseconds
    if tenant := call.tenant:
        values = zip(database.listing.equal, (tenant[:40], "open"), strict=False)
        parameters = ", ".join(f"${n} = '{value}'" for n, (_, value) in enumerate(values, start=1))
        milliseconds = planner.milliseconds(host, database.listing, tenant)
        return planner.text_of(table, database.listing), parameters, milliseconds
    milliseconds = planner.milliseconds(host, database.lookup) * (_STAMPEDE if cache.is_cold(host) else 1)
    return planner.text_of(table, database.lookup), "$1 = '17', $2 = '4096'", milliseconds


def _refuse(call: Call, error: str, text: str, milliseconds: int = 0) -> NoReturn:
    if call.request.logs_errors:
        log_in_database(call.host, "ERROR", f"{error}\nSTATEMENT:  {text}")
    raise RequestFailed(f"postgres: {error}", milliseconds=milliseconds)


def run_statement(call: Call) -> int:
    host, database = call.host, call.host.stored.database
    if not database.columns:
        return 0
    settings, is_write = logins.of_service(host, call.process), call.request.method != "GET"
    text, parameters, milliseconds = _statement(call)
    deadline = milliseconds if call.route == "/export" else database.deadline
    gave_up = RequestFailed(
        f"postgres: no reply within {database.deadline} ms, the deadline of this route",
        500,
        database.deadline,
    )
    if is_write and settings.get(logins.READ_ONLY) == "on":
        _refuse(call, "cannot execute INSERT in a read-only transaction", text)
    mode = Lock.ROW_EXCLUSIVE if is_write else Lock.ACCESS_SHARE
    if locks.blockers(locks.requests(host), call.build.resource, mode):
        raise gave_up
    if 0 < (limit := int(settings.get("statement_timeout", 0))) < min(milliseconds, deadline):
        _refuse(call, "canceling statement due to statement timeout", text, limit)
    if call.route == "/export":  # `database.query` counts its time, and logs it
        return 0
    if call.request.logs_errors and 0 <= int(settings.get("log_min_duration_statement", -1)) <= milliseconds:
        duration = f"{milliseconds + host.clock.now % 41}.{host.clock.now * 53 % 1000:03}"
        detail = f"\nDETAIL:  parameters: {parameters}" * bool(parameters)
        log_in_database(host, "LOG", f"duration: {duration} ms  execute <unnamed>: {text}{detail}")
    if milliseconds > deadline:
        raise gave_up
    is_outdated = any(call.build.version in each.outdates for each in database.migrations)
    if is_write and is_outdated and call.request.is_sample:
        alter(host, spoiled=database.spoiled + _WRITES_PER_SAMPLE)
    return milliseconds


def apply_features(call: Call) -> int:
    """A build may have features that fail when a tenant has them all."""
    if call.build.clash and (tenant := call.tenant):
        in_use = {f.name for f in call.host.stored.database.features if f.is_on and f.tenant == tenant}
        if in_use.issuperset(call.build.clash):
            raise RequestFailed("cannot render the reply: a field was set twice")
    return 0
