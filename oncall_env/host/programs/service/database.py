"""A request's use of PostgreSQL. A pool grows with the load, and shrinks again once that has passed."""

from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import Postgres, limits
from oncall_env.host.programs.postgres.limits import Statement, StatementFailed
from oncall_env.host.programs.service import cache
from oncall_env.host.programs.service.call import Call, RequestFailed, clients_of
from oncall_env.host.runtimes import Error
from oncall_env.host.workload import SECONDS_BETWEEN_PEAKS


def connections(host: Host, concurrency: int) -> int:
    """That all the pools together open under such a load."""
    return sum(
        min(config.values["database.pool"], concurrency) * config.processes
        for config in clients_of(host, "database")
    )


def longest_wait(concurrency: int, pool: int, milliseconds: float) -> int:
    """For a connection, where each request holds one for so long."""
    return round((concurrency - 1) // pool * milliseconds)


def query(call: Call) -> int:
    """The statement that the route needs."""
    table, workload = call.build.resource, call.host.site.workload
    if call.route == "/export":
        text = f'select * from "{table}" order by body'
        return run(call, Statement(text, workload.export_milliseconds, workload.export_bytes))
    if call.request.method == "GET":
        return run(call, Statement(f'select id::int from "{table}" order by id desc limit 1'))
    return run(call, Statement(f"insert into \"{table}\" (body) values ('{{}}') returning id::int"))


def run(call: Call, statement: Statement) -> int:
    """Wait for a connection and then for the answer. Returns the milliseconds, or raises RequestFailed."""
    host, values = call.host, call.config.values
    process = call.server_of(call.config.by_section.get("database"))
    if not (process and isinstance(server := process.program, Postgres)):
        return statement.milliseconds
    waited, patience = _wait_for_the_pool(call), values["database.query_timeout_ms"]
    session = limits.Session(host, process, server, call.request.logs_errors)
    try:
        session.connect(connections(host, call.concurrency), SECONDS_BETWEEN_PEAKS * call.is_at_peak)
        session.execute(statement)
    except StatementFailed as failed:
        if failed.milliseconds <= patience:
            raise RequestFailed(f"postgres: {failed}", 500, waited + failed.milliseconds) from None
    if statement.milliseconds > patience:  # the server carries on, and knows nothing of it
        error = call.build.say(Error.READ_TIMEOUT, "postgres", milliseconds=patience)
        raise RequestFailed(f"postgres: {error}", 500, waited + patience)
    return waited + statement.milliseconds


def _wait_for_the_pool(call: Call) -> int:
    pool, patience = call.config.values["database.pool"], call.config.values["database.pool_wait_ms"]
    if call.concurrency <= pool:
        return 0
    held = call.host.site.workload.query_milliseconds * cache.slowdown(call.host)
    if (waited := longest_wait(call.concurrency, pool, held)) > patience:
        error = call.build.say(Error.POOL_TIMEOUT, milliseconds=patience)
        raise RequestFailed(f"postgres: {error}", 503, patience)
    return waited
