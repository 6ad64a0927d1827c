"""One client's session with a member of the cluster's database: who is connected, and who blocks whom."""

from oncall_env.cluster.features import database
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.in_pod.backends import Backend, backends
from oncall_env.commands.databases.postgres.columns import view
from oncall_env.commands.databases.sql.catalog import Answer, Catalog, Function, Row, Spend, Unsupported, View
from oncall_env.commands.databases.sql.query import select
from oncall_env.commands.databases.sql.values import moment

_OWN_PID = 1987  # below every `database.backend_pid`
_DATABASE_OID, _TABLE_OID = 16_384, 16_402
_MODES = {True: "AccessExclusiveLock", False: "RowExclusiveLock"}  # by whether it is granted


class PodPostgres:
    """A `PostgresSession`. Any user and database name is accepted."""

    what_works = (
        "Only these can be run here: SHOW max_connections, and a SELECT from "
        "pg_stat_activity or pg_locks, or of pg_terminate_backend, pg_blocking_pids or pg_is_in_recovery."
    )

    def __init__(self, cluster: Cluster, member: Pod) -> None:
        self._cluster, self._member = cluster, member
        self.warnings: list[str] = []

    def refusal(self, system_user: str) -> None:
        return None

    def begin(self) -> None:
        """Nothing that can be changed here is part of a transaction."""

    def end(self, *, commits: bool) -> None:
        """So there is nothing to keep or undo."""

    def execute(self, statement: str, spend: Spend) -> Answer:
        if statement.lower().split() == ["show", "max_connections"]:
            return Answer(
                ["max_connections"], [[str(self._member.settings.max_connections)]], is_evidence=True
            )
        if not statement.lower().lstrip("( ").startswith(("select", "with")):
            raise Unsupported(f"'{statement}'")
        catalog = _Catalog(self._cluster, self._member, statement)
        answer = select(statement, catalog.offered(), spend)
        for client in catalog.doomed.values():
            database.terminate(self._cluster, client)
        return answer


class _Catalog:
    """The views and functions, for one statement."""

    def __init__(self, cluster: Cluster, member: Pod, statement: str) -> None:
        self._cluster, self._member = cluster, member
        self._is_primary = member.ordinal == cluster.replication.primary
        self._others = backends(cluster, member.workload) if self._is_primary else []
        self._own = Backend(_OWN_PID, member, "active", statement)
        self._jobs = {pod.name for pod, _ in database.sessions(cluster)}
        self.doomed: dict[str, Pod] = {}  # the clients of the backends that the statement ends

    def offered(self) -> Catalog:
        views = {"pg_stat_activity": self._sessions, "pg_locks": self._locks}
        functions = {
            "pg_backend_pid": Function(lambda: _OWN_PID),
            "pg_is_in_recovery": Function(lambda: not self._is_primary),
            "pg_blocking_pids": Function(self._blocking, (int,)),
            "pg_terminate_backend": Function(self._terminate, (int,)),
        }
        table = self._cluster.programs[self._member.workload].resource
        return Catalog(moment(self._cluster.now), views, functions, {_TABLE_OID: table})

    def _sessions(self) -> View:
        return view("pg_stat_activity", [self._activity(backend) for backend in (*self._others, self._own)])

    def _locks(self) -> View:
        on_the_table = {"locktype": "relation", "database": _DATABASE_OID, "relation": _TABLE_OID}
        rows = [
            {**on_the_table, "pid": each.pid, "mode": _MODES[each.holds_lock], "granted": each.holds_lock}
            for each in self._others
            if each.holds_lock or each.waits
        ]
        return view("pg_locks", rows)

    def _activity(self, backend: Backend) -> Row:
        cluster, client, own = self._cluster, backend.client, backend is self._own
        connected = (
            cluster.now if own else max(client.started, self._member.started, cluster.replication.promoted)
        )
        began = moment(connected if client.name in self._jobs else cluster.now)
        wait = ("Lock", "relation") if backend.waits else ("Client", "ClientRead")
        working = backend.state == "active" and not backend.waits
        return {
            "datid": _DATABASE_OID,
            "datname": cluster.plan.namespace,
            "pid": backend.pid,
            "usename": "postgres" if own else client.workload,
            "application_name": "psql" if own else client.name,
            "client_addr": None if own else client.address,
            "backend_start": moment(connected),
            "xact_start": None if backend.state == "idle" else began,
            "query_start": began,
            "state_change": began,
            "wait_event_type": None if working else wait[0],
            "wait_event": None if working else wait[1],
            "state": backend.state,
            "query": backend.query,
            "backend_type": "client backend",
        }

    def _blocking(self, pid: int) -> tuple[int, ...]:
        waits = any(backend.pid == pid and backend.waits for backend in self._others)
        return tuple(backend.pid for backend in self._others if waits and backend.holds_lock)

    def _terminate(self, pid: int) -> bool:
        clients = [backend.client for backend in self._others if backend.pid == pid]
        self.doomed |= {client.name: client for client in clients}
        return bool(clients)
