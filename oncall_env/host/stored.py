"""What PostgreSQL and Redis hold beyond their files, and which jobs use them. All of it is immutable."""

from collections.abc import Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from oncall_env.host.crontabs import NEVER

MIGRATIONS, FEATURES, FINISHED_JOBS = "schema_migrations", "tenant_features", "finished_jobs"
TIME = "timestamp with time zone"
_NOTHING: Mapping[Any, Any] = MappingProxyType({})

# By role, database and name. An empty role or database stands for all.
LoginSettings: TypeAlias = Mapping[tuple[str, str, str], str]


class Column(NamedTuple):
    name: str
    type: str
    default: str = ""


class Table(NamedTuple):
    """A small table beside the application's own."""

    columns: tuple[Column, ...]
    rows: tuple[tuple[Any, ...], ...] = ()  # with times in seconds


class Index(NamedTuple):
    """A B-tree on the application's table."""

    name: str
    columns: tuple[str, ...]
    oid: int
    is_valid: bool = True


class Query(NamedTuple):
    """A SELECT from the application's table: the columns that must equal a value, and the one to sort by."""

    equal: tuple[str, ...] = ()
    order: str = ""
    limit: int = 0


class Migration(NamedTuple):
    version: int
    statement: str
    applied: int
    outdates: frozenset[str] = frozenset()  # the versions whose writes are lost, after a contract migration


class Feature(NamedTuple):
    """A feature flag for one tenant."""

    name: str
    tenant: str
    is_on: bool
    changed: int
    note: str = ""
    is_pinned: bool = False  # as its note says


class Prepared(NamedTuple):
    """A transaction between the two phases of its commit."""

    gid: str
    owner: str
    time: int
    decision: bool | None  # whether its other half was committed; None while its coordinator still runs


class Lock(IntEnum):
    """The modes of a table's lock that are taken here, under PostgreSQL's numbers."""

    ACCESS_SHARE = 1
    ROW_EXCLUSIVE = 3
    SHARE_UPDATE_EXCLUSIVE = 4
    SHARE = 5
    EXCLUSIVE = 7
    ACCESS_EXCLUSIVE = 8


class Step(NamedTuple):
    """A statement, and the lock that it needs."""

    table: str
    mode: Lock
    statement: str


class Client(NamedTuple):
    """What the job with this script does in PostgreSQL."""

    script: str
    role: str
    steps: tuple[Step, ...]
    holds: str = ""  # its state once it has its locks; without one it commits, and begins again
    delay: int = 0  # from its start to its first transaction
    reconnects: bool = False  # or else it exits when it loses its session


class Session(NamedTuple):
    """A client's connection. Its transaction began at `since`, which may be yet to come."""

    pid: int
    client: Client
    client_pid: int
    server_pid: int
    started: int
    since: int

    @property
    def port(self) -> int:
        """The client's."""
        return 33_001 + self.pid * 14 % 27_000


class Database(NamedTuple):
    """The application's database. The default has one table, of three columns and a primary key."""

    columns: tuple[Column, ...] = ()
    tables: Mapping[str, Table] = _NOTHING
    indexes: tuple[Index, ...] = ()
    migrations: tuple[Migration, ...] = ()
    features: tuple[Feature, ...] = ()
    listing: Query = Query()  # of a tenant's records; its first column holds the tenant
    lookup: Query = Query()  # of one record, where the cache lacks it
    shares: Mapping[str, float] = _NOTHING  # of the rows, by tenant
    distinct: Mapping[str, int] = _NOTHING  # how many values each other column has
    deadline: int = 0  # milliseconds that the application waits for a short statement
    roles: tuple[str, ...] = ()  # beside the superuser and the application's; the first may only read
    settings: LoginSettings = _NOTHING
    earlier_settings: tuple[tuple[int, LoginSettings], ...] = ()  # each with the time until which it held
    options: Mapping[str, str] = _NOTHING  # the table's storage parameters
    vacuumed_to: int = 0  # rows that died since then are still there
    autovacuumed: int = 0  # when it last was, if autovacuum is off
    loaded: int = 0  # when the largest tenant's rows came in bulk, if no ANALYZE has seen them
    prepared: tuple[Prepared, ...] = ()
    resolved: Mapping[str, bool] = _NOTHING  # whether each of those that an operator ended was committed
    spoiled: int = 0  # rows that a build wrote although it is older than a contract migration
    blocking_rebuilds: int = 0  # of an index or the table, during which users' requests had to wait


class Queue(NamedTuple):
    """The ledger of the job queue. Every job before `next_id` has run once, unless it is named here."""

    name: str  # with which its lists' names begin
    task: str  # what each job does
    limit: int  # of waiting jobs, at which the application refuses writes
    first_id: int
    next_id: int
    filled: int  # when the last was added
    unfinished: frozenset[int] = frozenset()
    unusable: frozenset[int] = frozenset()  # which cannot run as they were written
    repeated: frozenset[int] = frozenset()

    @property
    def lists(self) -> tuple[str, str, str]:
        """Of the jobs that wait, those that a consumer has taken, and those that were given up."""
        return f"{self.name}:waiting", f"{self.name}:active", f"{self.name}:dead"


class Blob(NamedTuple):
    """A large string in Redis."""

    size: int
    writer: str  # the job's name
    stored: int
    expires: int = NEVER


class CacheClient(NamedTuple):
    """What the job with this script does in Redis: it adds keys or jobs, or empties the cache."""

    script: str
    prefix: str = ""
    size: int = 0  # of each
    purges_every: int = 0
    enqueues_every: int = 0
    amount: str = ""  # how it writes a job's amount, from the units and the cents


class Stored(NamedTuple):
    """All of it, which is `Host.stored`."""

    database: Database = Database()
    clients: tuple[Client, ...] = ()
    sessions: tuple[Session, ...] = ()
    queue: Queue | None = None
    lists: Mapping[str, tuple[str, ...]] = _NOTHING  # in Redis's first database, as are the blobs
    blobs: Mapping[str, Blob] = _NOTHING
    cache_clients: tuple[CacheClient, ...] = ()
    purged: int = 0  # when a job last emptied the cache
    wakes_at: int = NEVER  # when something here needs a tick of its own

    def live_blobs(self, now: int) -> dict[str, Blob]:
        """By key, since the order in which they were staged would tell whose they are."""
        return {key: blob for key, blob in sorted(self.blobs.items()) if blob.expires > now}

    def open_sessions(self, processes: Mapping[int, Any]) -> list[Session]:
        """Those whose two ends still run, by pid. `processes` is the host's table."""
        return [
            each
            for each in sorted(self.sessions, key=lambda session: session.pid)
            if all(
                pid in processes and processes[pid].started <= each.started
                for pid in (each.client_pid, each.server_pid)
            )
        ]
