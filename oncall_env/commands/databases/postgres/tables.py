"""The rows of the tables in the application's database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.host.programs.stores.queue import SECONDS_PER_JOB
from oncall_env.host.stored import (
    FEATURES,
    FINISHED_JOBS,
    MIGRATIONS,
    TIME,
    Column,
    Database,
    Queue,
    Stored,
    Table,
)

SECONDS_PER_ROW = 7 / 3  # one request in seven writes
STATES = ("open", "held", "paid", "sent", "closed")
_MOST_JOBS = 2000  # the older ones have been pruned
_OF_MIGRATIONS = (
    Column("version", "integer"),
    Column("applied_at", TIME, "now()"),
    Column("phase", "text"),
    Column("statement", "text"),
)
_OF_FEATURES = (
    Column("name", "text"),
    Column("tenant", "text"),
    Column("enabled", "boolean"),
    Column("changed_at", TIME, "now()"),
    Column("note", "text"),
)
_OF_JOBS = (Column("job_id", "bigint"), Column("task", "text"), Column("created_at", TIME))


@dataclass(frozen=True)
class Records(Sequence[Row]):
    """Those of the application's table: millions of them, evenly spread in time."""

    database: Database
    first: int  # when that one was written
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        created = moment(self.first) + timedelta(seconds=index * SECONDS_PER_ROW)
        added = {each.name: self._value(each, index) or created for each in self.database.columns}
        return {"id": index + 1, "body": "{}", "created_at": created, **added}

    def _value(self, column: Column, index: int) -> Any:
        """None stands for the row's own time."""
        database, scattered = self.database, index * 7919 + len(column.name)
        if column.name == database.listing.equal[0]:
            place = scattered % 10_007 / 10_007
            for tenant, share in database.shares.items():
                if (place := place - share) < 0:
                    return tenant
            return f"guest{scattered % 97}"
        if column.type == "text":
            return STATES[index % len(STATES)]
        return (
            None if column.type == TIME else 1 + scattered % database.distinct.get(column.name, self.length)
        )


def _finished(queue: Queue) -> Iterator[tuple[Any, ...]]:
    for number in range(max(queue.first_id, queue.next_id - _MOST_JOBS), queue.next_id):
        row = (number, queue.task, queue.filled - (queue.next_id - 1 - number) * SECONDS_PER_JOB)
        yield from [row] * ((number not in queue.unfinished) + (number in queue.repeated))


def small_tables(stored: Stored) -> dict[str, Table]:
    """By name."""
    database = stored.database
    migrations = tuple(
        (each.version, each.applied, "contract" if each.outdates else "expand", each.statement)
        for each in database.migrations
    )
    own = {
        MIGRATIONS: Table(_OF_MIGRATIONS, migrations),
        FEATURES: Table(_OF_FEATURES, tuple(each[: len(_OF_FEATURES)] for each in database.features)),
        FINISHED_JOBS: Table(_OF_JOBS, tuple(_finished(stored.queue)) if stored.queue else ()),
    }
    return {**database.tables, **{name: table for name, table in own.items() if table.rows}}


def view_of(table: Table) -> View:
    rows = [
        {
            column.name: moment(value) if column.type == TIME else value
            for column, value in zip(table.columns, row, strict=True)
        }
        for row in table.rows
    ]
    return View([column.name for column in table.columns], rows)
