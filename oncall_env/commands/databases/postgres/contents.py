"""What the host's PostgreSQL stores: its databases, its roles and the application's one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from oncall_env.commands.databases.sql.catalog import Row, SqlError, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.common.units import DAY, KB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.postgres.server import SUPERUSER, TABLES, Postgres
from oncall_env.host.site import Role

SUPERUSER_OID, OWNER_OID, PUBLIC_OID, TABLESPACE_OID = 10, 16_385, 2200, 1663
TABLE_OID, TOAST_OID, INDEX_OID = (int(path.rpartition("/")[2]) for path in TABLES)
SEQUENCE_OID = TABLE_OID - 1
DATABASE_OID = int(TABLES[0].split("/")[1])
SECONDS_PER_ROW = 7 / 3  # one request in seven writes
COLUMNS = {  # of the table, each with its type and default
    "id": ("bigint", "nextval('{}_id_seq'::regclass)"),
    "body": ("text", ""),
    "created_at": ("timestamp with time zone", "now()"),
}
_AGE = 300 * DAY  # of the table, when the host first booted
_CATALOGS = 7_631_663  # bytes, in any database


@dataclass(frozen=True)
class _Rows(Sequence[Row]):
    """Millions of them, evenly spread in time."""

    first: int  # when that one was written
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        created = moment(self.first) + timedelta(seconds=index * SECONDS_PER_ROW)
        return {"id": index + 1, "body": "{}", "created_at": created}


@dataclass(frozen=True)
class Contents:
    """As one session sees it."""

    host: Host
    process: Process
    server: Postgres
    database: str

    @property
    def table(self) -> str:
        return self.server.database

    @property
    def owner(self) -> str:
        return self.host.site.credentials[Role.DATABASE].user

    @property
    def has_table(self) -> bool:
        return self.database == self.server.database

    @property
    def databases(self) -> dict[str, int]:
        return {"postgres": 5, self.server.database: DATABASE_OID, "template1": 1, "template0": 4}

    @property
    def roles(self) -> dict[str, int]:
        return {SUPERUSER: SUPERUSER_OID, self.owner: OWNER_OID}

    @property
    def relations(self) -> dict[int, str]:
        names = {TABLE_OID: self.table, SEQUENCE_OID: f"{self.table}_id_seq", INDEX_OID: f"{self.table}_pkey"}
        return names if self.has_table else {}

    @cached_property
    def rows(self) -> Sequence[Row]:
        """None were written during the outage."""
        host, first = self.host, self.host.journal.boots[0] - _AGE
        last = host.clock.now - (0 if host.serves_users() else host.outage_seconds)
        return _Rows(first, int((last - first) / SECONDS_PER_ROW))

    def table_view(self) -> View:
        if damage := self.server.problem(self.host, self.process):
            raise SqlError(damage)
        return View(list(COLUMNS), self.rows, ascending=("id", "created_at"))

    def sequence_view(self) -> View:
        row = {"last_value": len(self.rows), "log_cnt": -len(self.rows) % 33, "is_called": True}
        return View(list(row), [row])

    def _file_size(self, oid: int) -> int:
        node = self.host.fs.find(f"{self.process.cwd}/base/{DATABASE_OID}/{oid}")
        return node.size if node else 0

    def relation_size(self, oid: int) -> int | None:
        return 8 * KB if oid == SEQUENCE_OID else self._file_size(oid) if oid in self.relations else None

    def table_size(self, oid: int) -> int | None:
        return (
            self._file_size(oid) + self._file_size(TOAST_OID) if oid == TABLE_OID else self.relation_size(oid)
        )

    def indexes_size(self, oid: int) -> int:
        return self._file_size(INDEX_OID) if oid == TABLE_OID else 0

    def total_size(self, oid: int) -> int | None:
        size = self.table_size(oid)
        return None if size is None else size + self.indexes_size(oid)

    def database_size(self, name_or_oid: object) -> int:
        oid = self.databases.get(str(name_or_oid), name_or_oid)
        if oid not in self.databases.values():
            raise SqlError(f'database "{name_or_oid}" does not exist')
        return _CATALOGS + sum(map(self._file_size, (TABLE_OID, TOAST_OID, INDEX_OID))) * (
            oid == DATABASE_OID
        )
