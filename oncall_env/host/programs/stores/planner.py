"""Which index a query of the application's table uses, and how long it takes."""

import math
from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.units import MINUTE
from oncall_env.host.machine import Host
from oncall_env.host.stored import Database, Index, Query

ROWS = 11_000_000
AUTOVACUUM = "autovacuum_enabled"
DEATHS_PER_SECOND = 40  # of rows, since each update leaves one behind
_MILLISECONDS_BY_INDEX, _MILLISECONDS_IN_ORDER, _MILLISECONDS_IF_DEAD = 0.003, 0.001, 0.0005  # for a row
_UNSEEN_SHARE = 1e-6  # that the planner expects of a value which its statistics lack


class Plan(NamedTuple):
    using: Index | None
    keys: tuple[str, ...]  # the columns that the index is searched by
    is_ordered: bool  # so that it needs no sort, and can stop at the limit
    read: int  # rows
    found: int

    @property
    def milliseconds(self) -> float:
        return self.read * (_MILLISECONDS_BY_INDEX if self.using else _MILLISECONDS_IN_ORDER)


def has_autovacuum(database: Database) -> bool:
    return database.options.get(AUTOVACUUM) != "false"


def horizon(host: Host) -> int:
    """When the oldest transaction began that may still need dead rows."""
    sessions = host.stored.open_sessions(host.processes.table)
    running = (each.since for each in sessions if each.client.holds == "active")
    return min([host.clock.now, *running, *(each.time for each in host.stored.database.prepared)])


def dead_rows(host: Host) -> int:
    database = host.stored.database
    if not database.columns:  # its rows are only ever added
        return 0
    by_itself = horizon(host) - host.clock.now % MINUTE if has_autovacuum(database) else 0
    return (host.clock.now - max(database.vacuumed_to, by_itself)) * DEATHS_PER_SECOND


def has_stale_statistics(database: Database) -> bool:
    return bool(database.loaded) and not has_autovacuum(database)


def _shares(database: Database, query: Query, of_tenant: float) -> tuple[float, ...]:
    """Of the rows that each of the query's conditions keeps."""
    tenant = database.listing.equal[:1]
    return tuple(of_tenant if (c,) == tenant else 1 / database.distinct.get(c, ROWS) for c in query.equal)


def _plan(query: Query, index: Index | None, shares: tuple[float, ...]) -> Plan:
    def rows(columns: tuple[str, ...]) -> float:
        return ROWS * math.prod(shares[query.equal.index(name)] for name in columns)

    columns = index.columns if index else ()
    keys = columns[: next((n for n, name in enumerate(columns) if name not in query.equal), len(columns))]
    is_ordered = bool(query.order) and columns[len(keys) :][:1] == (query.order,)
    read, found = rows(keys), rows(query.equal)
    if is_ordered and query.limit:
        read = min(read, query.limit * read / max(found, 1))
    return Plan(index, keys, is_ordered, max(1, round(read)), max(1, round(found)))


@lru_cache(maxsize=64)  # every request is planned
def _best_plan(query: Query, indexes: tuple[Index, ...], shares: tuple[float, ...]) -> Plan:
    """Of equally good indexes it takes the smallest."""
    usable = [None, *(each for each in indexes if each.is_valid)]
    return min(
        (_plan(query, each, shares) for each in usable),
        key=lambda each: (
            max(each.milliseconds, query.limit * _MILLISECONDS_BY_INDEX),
            len(each.using.columns) if each.using else 0,
        ),
    )


def plan(database: Database, query: Query, tenant: str = "") -> tuple[Plan, Plan]:
    """As the planner expects it to go, and as it does."""
    share = database.shares.get(tenant, _UNSEEN_SHARE)
    is_unseen = has_stale_statistics(database) and share == max(database.shares.values())
    real = _shares(database, query, share)
    believed = _shares(database, query, _UNSEEN_SHARE) if is_unseen else real
    expected = _best_plan(query, database.indexes, believed)
    return expected, (_plan(query, expected.using, real) if is_unseen else expected)


def milliseconds(host: Host, query: Query, tenant: str = "") -> int:
    """A search for the newest rows has to step over the dead ones."""
    in_the_way = dead_rows(host) * _MILLISECONDS_IF_DEAD if query.order else 0
    return round(plan(host.stored.database, query, tenant)[1].milliseconds + in_the_way)


def text_of(table: str, query: Query) -> str:
    conditions = " and ".join(f"{name} = ${number}" for number, name in enumerate(query.equal, start=1))
    ending = f" order by {query.order} desc limit {query.limit}" * bool(query.order)
    return f"select * from {table} where {conditions}{ending}"
