"""What the host's PostgreSQL stores: its databases, its roles and the application's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from oncall_env.commands.databases.postgres.tables import SECONDS_PER_ROW, Records, small_tables, view_of
from oncall_env.commands.databases.sql.catalog import Row, SqlError, Unsupported, View
from oncall_env.common.units import DAY, KB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.postgres.server import SUPERUSER, TABLES, Postgres
from oncall_env.host.programs.stores import locks
from oncall_env.host.site import Role
from oncall_env.host.stored import TIME, Column, Index, Lock, Table
from oncall_env.host.workload import REQUESTS_PER_SECOND

SUPERUSER_OID, OWNER_OID, PUBLIC_OID, TABLESPACE_OID = 10, 16_385, 2200, 1663
TABLE_OID, TOAST_OID, INDEX_OID = (int(path.rpartition("/")[2]) for path in TABLES)
SEQUENCE_OID = TABLE_OID - 1
DATABASE_OID = int(TABLES[0].split("/")[1])
_FIRST_SMALL_OID = 16_430
_AGE = 300 * DAY  # of the table, when the host first booted
_CATALOGS = 7_631_663  # bytes, in any database
_BYTES_PER_KEY, _ROWS_PER_PAGE = 11, 60


@dataclass(frozen=True)
class Contents:
    """As one session sees it."""

    host: Host
    process: Process
    server: Postgres
    database: str
    user: str

    @property
    def table(self) -> str:
        return self.server.table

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
        others = {name: OWNER_OID + n for n, name in enumerate(self.host.stored.database.roles, start=1)}
        return {SUPERUSER: SUPERUSER_OID, self.owner: OWNER_OID, **others}

    @cached_property
    def small_tables(self) -> dict[str, Table]:
        return small_tables(self.host.stored)

    @property
    def indexes(self) -> list[Index]:
        """Those of the application's table, of which the first is its primary key."""
        key = Index(f"{self.table}_pkey", ("id",), INDEX_OID)
        return [key, *self.host.stored.database.indexes] * self.has_table

    @cached_property
    def relations_of_the_application(self) -> dict[int, str]:
        """By oid, whichever database the session is in."""
        small = {_FIRST_SMALL_OID + 7 * n: name for n, name in enumerate(self.small_tables)}
        return {TABLE_OID: self.table, SEQUENCE_OID: f"{self.table}_id_seq", **small}

    @cached_property
    def relations(self) -> dict[int, str]:
        indexes = {each.oid: each.name for each in self.indexes}
        return self.relations_of_the_application | indexes if self.has_table else {}

    def kind_of(self, oid: int) -> str:
        """As `pg_class.relkind` has it."""
        return "S" if oid == SEQUENCE_OID else "r" if oid in self.relations_of_the_application else "i"

    def of_kind(self, kinds: str) -> dict[int, str]:
        return {oid: name for oid, name in self.relations.items() if self.kind_of(oid) in kinds}

    def columns_of(self, table: str) -> tuple[Column, ...]:
        if table != self.table:
            return self.small_tables[table].columns
        key = Column("id", "bigint", f"nextval('{table}_id_seq'::regclass)")
        usual = (key, Column("body", "text"), Column("created_at", TIME, "now()"))
        return usual + self.host.stored.database.columns

    @cached_property
    def rows(self) -> Sequence[Row]:
        """None were written during the outage."""
        host, first = self.host, self.host.journal.boots[0] - _AGE
        last = host.clock.now - (0 if host.serves_users() else host.outage_seconds)
        return Records(host.stored.database, first, int((last - first) / SECONDS_PER_ROW))

    def row_count(self, oid: int) -> int:
        small = self.small_tables.get(self.relations[oid])
        return len(small.rows) if small else 1 if oid == SEQUENCE_OID else len(self.rows)

    @property
    def uptime(self) -> int:
        return self.host.clock.now - self.process.started

    @property
    def requests(self) -> tuple[int, int]:
        """The reads and the writes since the server started."""
        writes = int(self.uptime / SECONDS_PER_ROW)
        return self.uptime * REQUESTS_PER_SECOND - writes, writes

    def require_lock(self, table: str, mode: Lock) -> None:
        """An operator's statement cannot wait."""
        if locks.blockers(locks.requests(self.host), table, mode):
            raise Unsupported(f"a statement that would have to wait for a lock on '{table}'")

    def view_of(self, table: str) -> View:
        self.require_lock(table, Lock.ACCESS_SHARE)
        if table != self.table:
            return view_of(self.small_tables[table])
        if damage := self.server.problem(self.host, self.process):
            raise SqlError(damage)
        columns = self.columns_of(table)
        times = (each.name for each in columns if each.type == TIME)
        return View([each.name for each in columns], self.rows, ascending=("id", *times))

    def sequence_view(self) -> View:
        row = {"last_value": len(self.rows), "log_cnt": -len(self.rows) % 33, "is_called": True}
        return View(list(row), [row])

    def _file_size(self, oid: int) -> int:
        node = self.host.fs.find(f"{self.process.cwd}/base/{DATABASE_OID}/{oid}")
        return node.size if node else 0

    def relation_size(self, oid: int) -> int | None:
        """Only the application's table and its primary key have files."""
        if oid not in self.relations:
            return None
        if index := next((each for each in self.indexes[1:] if each.oid == oid), None):
            return len(self.rows) * _BYTES_PER_KEY * (1 + len(index.columns)) * index.is_valid
        is_small = oid not in (TABLE_OID, INDEX_OID)
        return 8 * KB * (1 + self.row_count(oid) // _ROWS_PER_PAGE) if is_small else self._file_size(oid)

    def table_size(self, oid: int) -> int | None:
        return (
            self._file_size(oid) + self._file_size(TOAST_OID) if oid == TABLE_OID else self.relation_size(oid)
        )

    def indexes_size(self, oid: int) -> int:
        return sum(self.relation_size(each.oid) or 0 for each in self.indexes) if oid == TABLE_OID else 0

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
