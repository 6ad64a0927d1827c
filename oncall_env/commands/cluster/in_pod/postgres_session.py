"""One client's session with a member of the cluster's database: who is connected, and who blocks whom."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from oncall_env.cluster.features import database
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.in_pod.backends import Backend, backends
from oncall_env.commands.databases.select import Answer, Row, View, select

_OWN_PID = 1987  # below every `database.backend_pid`
_TABLE_OID = 16_402
_MODES = {True: "AccessExclusiveLock", False: "RowExclusiveLock"}  # by whether it is granted
_LOCK_COLUMNS = ("locktype", "relation", "relation::regclass", "pid", "mode", "granted")


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class PodPostgres:
    """A `PostgresSession`. Any user and database name is accepted."""

    what_works = (
        "Only these can be run here: SHOW max_connections, and a SELECT without joins or OR from "
        "pg_stat_activity or pg_locks, or of pg_terminate_backend, pg_blocking_pids or pg_is_in_recovery."
    )

    def __init__(self, cluster: Cluster, member: Pod) -> None:
        self._cluster, self._member = cluster, member

    def refusal(self, system_user: str) -> None:
        return None

    def execute(self, statement: str) -> Answer:
        if statement.lower().split() == ["show", "max_connections"]:
            return Answer(["max_connections"], [[str(self._member.settings.max_connections)]])
        catalog = _Catalog(self._cluster, self._member, statement)
        answer = select(statement, catalog.views(), catalog.functions())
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

    def views(self) -> dict[str, View]:
        activity = [self._activity(backend) for backend in (*self._others, self._own)]
        table = self._cluster.programs[self._member.workload].resource
        locks = [
            ("relation", _TABLE_OID, table, b.pid, _MODES[b.holds_lock], b.holds_lock)
            for b in self._others
            if b.holds_lock or b.waits
        ]
        return {
            "pg_stat_activity": View(list(activity[0]), activity),
            "pg_locks": View(_LOCK_COLUMNS, [dict(zip(_LOCK_COLUMNS, lock, strict=True)) for lock in locks]),
        }

    def _activity(self, backend: Backend) -> Row:
        cluster, client, own = self._cluster, backend.client, backend is self._own
        connected = (
            cluster.now if own else max(client.started, self._member.started, cluster.replication.promoted)
        )
        began = _moment(connected if client.name in self._jobs else cluster.now)
        wait = ("Lock", "relation") if backend.waits else ("Client", "ClientRead")
        working = backend.state == "active" and not backend.waits
        return {
            "datname": cluster.plan.namespace,
            "pid": backend.pid,
            "usename": "postgres" if own else client.workload,
            "application_name": "psql" if own else client.name,
            "client_addr": None if own else client.address,
            "backend_start": _moment(connected),
            "xact_start": None if backend.state == "idle" else began,
            "query_start": began,
            "wait_event_type": None if working else wait[0],
            "wait_event": None if working else wait[1],
            "state": backend.state,
            "query": backend.query,
        }

    def functions(self) -> dict[str, Callable[..., Any]]:
        return {
            "now": lambda: _moment(self._cluster.now),
            "left": lambda text, length: text[:length],
            "cardinality": len,
            "pg_backend_pid": lambda: _OWN_PID,
            "pg_is_in_recovery": lambda: not self._is_primary,
            "pg_blocking_pids": self._blocking,
            "pg_terminate_backend": self._terminate,
        }

    def _blocking(self, pid: int) -> tuple[int, ...]:
        waits = any(backend.pid == pid and backend.waits for backend in self._others)
        return tuple(backend.pid for backend in self._others if waits and backend.holds_lock)

    def _terminate(self, pid: int) -> bool:
        clients = [backend.client for backend in self._others if backend.pid == pid]
        self.doomed |= {client.name: client for client in clients}
        return bool(clients)
