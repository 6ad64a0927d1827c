"""One client's session with the host's PostgreSQL: the views and functions that an operator needs."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from oncall_env.commands.databases.select import Answer, Row, Unsupported, View, select
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.common.units import KB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs.sockets import sockets
from oncall_env.host.programs import postgres
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role

_SUPERUSER = "postgres"
_FIRST_POSITION = 0xA3_0200_0028  # in the segment that the last checkpoint needs
_DEFAULTS = {
    "archive_command": "(disabled)",
    "archive_mode": "off",
    "checkpoint_timeout": "5min",
    "listen_addresses": "localhost",
    "max_connections": "100",
    "max_replication_slots": "10",
    "max_slot_wal_keep_size": "-1",
    "max_wal_senders": "10",
    "max_wal_size": "1GB",
    "min_wal_size": "80MB",
    "port": "5432",
    "server_version": postgres.VERSION,
    "shared_buffers": "128MB",
    "wal_keep_size": "0",
    "wal_level": "replica",
    "work_mem": "4MB",
}
_SLOT_COLUMNS = (
    "slot_name plugin slot_type datoid database temporary active active_pid xmin catalog_xmin restart_lsn "
    "confirmed_flush_lsn wal_status safe_wal_size two_phase"
)
_REPLICA_COLUMNS = (
    "pid usesysid usename application_name client_addr client_hostname client_port backend_start "
    "backend_xmin state sent_lsn write_lsn flush_lsn replay_lsn write_lag flush_lag replay_lag sync_priority "
    "sync_state reply_time"
)


class SqlError(Exception):
    """Its message is the server's."""


class QueryPosition:
    """A place in the WAL."""

    def __init__(self, offset: int) -> None:
        self.offset = offset

    def __sub__(self, other: "QueryPosition") -> int:
        return self.offset - other.offset

    def __lt__(self, other: "QueryPosition") -> bool:
        return self.offset < other.offset

    def __str__(self) -> str:
        return "{:X}/{:X}".format(*divmod(self.offset, 2**32))


def _pretty(size: int) -> str:
    units = ["bytes", "kB", "MB", "GB", "TB"]
    while abs(size) >= 10 * KB and len(units) > 1:
        size, units = (size + KB // 2) // KB, units[1:]
    return f"{size} {units[0]}"


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _view(rows: list[Row], columns: str = "") -> View:
    """A column that a row lacks is null."""
    names = columns.split() or list(rows[0])
    return View(names, [{**dict.fromkeys(names), **row} for row in rows])


class HostPostgres:
    """A `PostgresSession` with the server that has this pid."""

    what_works = (
        "Only these can be run here: SHOW, CHECKPOINT, \\l, \\du, and a SELECT without joins from "
        "pg_replication_slots, pg_stat_replication, pg_stat_activity or pg_settings, or of "
        "pg_drop_replication_slot, pg_reload_conf or version."
    )

    def __init__(self, host: Host, pid: int, login: DatabaseLogin) -> None:
        self._host, self._pid, self._login, self._user = host, pid, login, login.user
        self._own_pid = host.processes.last_pid + 2
        self._database = host.site.resource

    @property
    def _process(self) -> Process:
        return self._host.processes[self._pid]

    @property
    def _server(self) -> postgres.Postgres:
        """Read each time, since a statement may replace it."""
        program = self._process.program
        assert isinstance(program, postgres.Postgres)
        return program

    def refusal(self, system_user: str) -> str | None:
        login = self._login
        if not login.host:
            if not login.user == system_user == _SUPERUSER:
                return f'FATAL:  Peer authentication failed for user "{login.user}"'
        elif refusal := self._server.refusal(postgres.PROTOCOL, login.user, login.secret):
            unasked = refusal.startswith("password") and not login.secret
            return "fe_sendauth: no password supplied" if unasked else f"FATAL:  {refusal}"
        if login.database not in ("", "postgres", "template1", self._database):
            return f'FATAL:  database "{login.database}" does not exist'
        return None

    def execute(self, statement: str) -> Answer | str:
        match statement.lower().split():
            case ["checkpoint"]:
                self._require_superuser(
                    "must be superuser or have privileges of pg_checkpoint to do CHECKPOINT"
                )
                self._server.checkpoint(self._host, self._process)
                return "CHECKPOINT"
            case ["show", name]:
                if name not in (settings := self._settings()):
                    raise Unsupported(f"the setting '{name}'")
                return Answer([name], [[settings[name]]])
            case [r"\l" | r"\list"]:
                owners = {self._database: next(iter(self._server.roles), _SUPERUSER)}
                owners |= dict.fromkeys(("postgres", "template0", "template1"), _SUPERUSER)
                rows = [[name, owners[name], "UTF8", "C.UTF-8", "C.UTF-8"] for name in sorted(owners)]
                return Answer(["Name", "Owner", "Encoding", "Collate", "Ctype"], rows, "List of databases")
            case [r"\du"]:
                powers = dict.fromkeys(self._server.roles, "")
                powers[_SUPERUSER] = "Superuser, Create role, Create DB, Replication, Bypass RLS"
                rows = [[name, powers[name], "{}"] for name in sorted(powers)]
                return Answer(
                    ["Role name", "Attributes", "Member of"], rows, "List of roles", counts_rows=False
                )
        return select(statement, self._views(statement), self._functions())

    def _require_superuser(self, message: str) -> None:
        if self._user != _SUPERUSER:
            raise SqlError(message)

    def _settings(self) -> dict[str, str]:
        return {**_DEFAULTS, "config_file": self._server.config_file, **self._server.settings}

    def _size_of(self, name: str) -> dict[str, int]:
        """Each file in a directory of the cluster."""
        try:
            entries = self._host.fs.listdir(f"{self._process.cwd}/{name}")
        except OSError:
            return {}
        return {name: node.size for name, node in entries}

    def _position(self) -> QueryPosition:
        """The end of the WAL. What lies beyond the first segment is what the slots hold back."""
        first = postgres.WAL_SEGMENT.partition("/")[2]
        return QueryPosition(
            _FIRST_POSITION + sum(n for name, n in self._size_of("pg_wal").items() if name != first)
        )

    def _slots(self) -> Iterator[Row]:
        kept = self._server.keeps_wal
        for name in self._server.slots:
            yield {
                "slot_name": name,
                "slot_type": "physical",
                **dict.fromkeys(("temporary", "active", "two_phase"), False),
                "restart_lsn": QueryPosition(_FIRST_POSITION) if kept else None,
                "wal_status": "extended" if kept else "lost",
            }

    def _activity(self, statement: str) -> Iterator[Row]:
        host, ports = self._host, [listener.port for listener in self._process.listens]
        for socket in sockets(host, leaked=False):
            if socket.peer_port in ports:
                started = _moment(max(socket.owner.started, self._process.started))
                yield {
                    "datname": self._database,
                    "pid": self._pid + 10 + socket.port % 900,
                    "usename": host.site.credentials[Role.DATABASE].user,
                    "application_name": socket.owner.unit.removesuffix(".service"),
                    "client_addr": socket.address,
                    "client_port": socket.port,
                    "backend_start": started,
                    **dict.fromkeys(("query_start", "state_change"), _moment(host.clock.now)),
                    "wait_event_type": "Client",
                    "wait_event": "ClientRead",
                    "state": "idle",
                    "query": "COMMIT",
                    "backend_type": "client backend",
                }
        yield {
            "datname": "postgres" if self._user == _SUPERUSER else self._database,
            "pid": self._own_pid,
            "usename": self._user,
            "application_name": "psql",
            **dict.fromkeys(
                ("backend_start", "xact_start", "query_start", "state_change"), _moment(host.clock.now)
            ),
            "state": "active",
            "query": statement,
            "backend_type": "client backend",
        }

    def _views(self, statement: str) -> dict[str, View]:
        activity = (
            "datname pid usename application_name client_addr client_port backend_start xact_start "
            "query_start state_change wait_event_type wait_event state query backend_type"
        )
        settings = sorted(self._settings().items())
        files = self._size_of("pg_wal").items()
        return {
            "pg_replication_slots": _view(list(self._slots()), _SLOT_COLUMNS),
            "pg_stat_replication": _view([], _REPLICA_COLUMNS),
            "pg_stat_activity": _view(list(self._activity(statement)), activity),
            "pg_settings": _view([{"name": name, "setting": value} for name, value in settings]),
            "pg_ls_waldir ( )": _view([{"name": name, "size": size} for name, size in files], "name size"),
        }

    def _functions(self) -> dict[str, Callable[..., Any]]:
        return {
            "now": lambda: _moment(self._host.clock.now),
            "left": lambda text, length: text[:length],
            "version": lambda: f"PostgreSQL {postgres.VERSION} on x86_64-pc-linux-gnu, 64-bit",
            "pg_backend_pid": lambda: self._own_pid,
            "pg_is_in_recovery": lambda: False,
            "pg_size_pretty": _pretty,
            "pg_current_wal_lsn": self._position,
            "pg_wal_lsn_diff": QueryPosition.__sub__,
            "pg_drop_replication_slot": self._drop_slot,
            "pg_reload_conf": self._reload,
        }

    def _drop_slot(self, name: str) -> str:
        self._require_superuser("must be superuser or replication role to use replication slots")
        if name not in self._server.slots:
            raise SqlError(f'replication slot "{name}" does not exist')
        self._server.drop_slot(self._host, self._process, name)
        return ""

    def _reload(self) -> bool:
        self._require_superuser("permission denied for function pg_reload_conf")
        self._host.processes.signal(self._pid, Signal.HUP)
        return True
