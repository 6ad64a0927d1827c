"""One client's session with the host's PostgreSQL."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from oncall_env.commands.databases.postgres import lock_views, server_views, verbose
from oncall_env.commands.databases.postgres.changes import Changes
from oncall_env.commands.databases.postgres.contents import Contents
from oncall_env.commands.databases.postgres.descriptions import describe
from oncall_env.commands.databases.postgres.plans import explain
from oncall_env.commands.databases.postgres.schema_views import schema_views
from oncall_env.commands.databases.postgres.settings import SessionSettings
from oncall_env.commands.databases.postgres.table_views import FROZEN_XID, definition, table_views
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.commands.databases.sql.catalog import (
    Answer,
    Catalog,
    Disconnected,
    Function,
    Spend,
    SqlError,
    Unsupported,
    View,
)
from oncall_env.commands.databases.sql.query import select
from oncall_env.commands.databases.sql.values import Lsn, Relation, calculate, moment
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.procfs.backends import end_backend, every_process
from oncall_env.host.programs.postgres import wal
from oncall_env.host.programs.postgres.server import SUPERUSER, VERSION, Postgres
from oncall_env.host.programs.stores import planner, sessions
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.signals import Signal
from oncall_env.host.stored import Database, Lock

_NAME = r'"?([\w.]+)"?'
_ASSIGNMENT = rf"(?:set(?:\s+session|\s+local)?\s+{_NAME}\s*(?:=|\sto\b)\s*(?:default|(.+))|reset\s+{_NAME})"
_MAINTENANCE = (
    r"(vacuum|analy[sz]e)\b((?:[\s(,)]|verbose\b|analy[sz]e\b)*+)(?:public\.)?\"?(?!full\b|freeze\b)(\w*)\"?"
)
_CHARACTERISTICS = r"set\s+session\s+characteristics\s+as\s+transaction\s+read\s+(only|write)"
_EXPLAIN = r"explain((?:[\s(,)]|analy[sz]e\b|buffers\b)++)(select\b.*)"
_SPELLED_OUT = {"time zone": "timezone", "transaction isolation level": "transaction_isolation"}
_EFFORT_TO_ANSWER = 500


def _effort_to_signal(pid: int) -> int:
    return _EFFORT_TO_ANSWER


class HostPostgres:
    """A `PostgresSession` with the server that has this pid."""

    what_works = (
        "These can be run here: SELECT from the application's tables and the usual pg_ views, EXPLAIN, "
        "SHOW, SET, ALTER SYSTEM, ALTER ROLE or DATABASE with SET or RESET, CHECKPOINT, a plain VACUUM or "
        "ANALYZE, CREATE INDEX on columns, DROP INDEX, REINDEX, ALTER TABLE for autovacuum_enabled, COMMIT "
        "or ROLLBACK PREPARED, UPDATE of a flag's `enabled`, and \\l, \\du, \\drds, \\dt, \\di and \\d."
    )

    def __init__(self, host: Host, pid: int, login: DatabaseLogin) -> None:
        self._host, self._pid, self._login = host, pid, login
        self._own_pid = host.processes.last_pid + 2
        self._own_settings: dict[str, str] = {}
        self._is_ended = False
        self._before_transaction: Database | None = None
        self.warnings: list[str] = []

    @property
    def contents(self) -> Contents:
        """Read each time, since a statement may replace the server's program."""
        process = self._host.processes[self._pid]
        assert isinstance(process.program, Postgres)
        login = self._login
        return Contents(self._host, process, process.program, login.database or login.user, login.user)

    def begin(self) -> None:
        self._before_transaction = self._before_transaction or self._host.stored.database

    def end(self, *, commits: bool) -> None:
        if self._before_transaction and not commits:
            self._host.stored = self._host.stored._replace(database=self._before_transaction)
        self._before_transaction = None

    def refusal(self, system_user: str) -> str | None:
        login, contents = self._login, self.contents
        address, database = LOOPBACK if login.host else "", contents.database
        if refusal := contents.server.login_refusal(address, database, login.user, login.secret, system_user):
            unasked = refusal.startswith("password") and not login.secret
            return "fe_sendauth: no password supplied" if unasked else f"FATAL:  {refusal}"
        if database == "template0":
            return 'FATAL:  database "template0" is not currently accepting connections'
        return None if database in contents.databases else f'FATAL:  database "{database}" does not exist'

    def execute(self, statement: str, spend: Spend) -> Answer | str:
        spend(_EFFORT_TO_ANSWER)
        contents, flags = self.contents, re.IGNORECASE | re.DOTALL
        settings = SessionSettings(contents, self._own_settings)
        if statement.startswith("\\"):
            return describe(contents, statement)
        if re.match(r"[(\s]*(select|with|table)\b", statement, flags):
            answer = select(statement, self._catalog(contents, settings, statement), spend)
            if self._is_ended:
                raise Disconnected
            return answer
        if statement.lower() == "checkpoint":
            self._require_superuser("must be superuser or have privileges of pg_checkpoint to do CHECKPOINT")
            contents.server.checkpoint(self._host, contents.process)
            return "CHECKPOINT"
        if found := re.fullmatch(r'show\s+"?([\w. ]+)"?', statement, flags):
            return settings.show(_SPELLED_OUT.get(found[1].lower(), found[1]))
        if found := re.fullmatch(_EXPLAIN, statement, flags):
            catalog = self._catalog(contents, settings, statement)
            return explain(contents, found[2], catalog, spend, runs_it="analy" in found[1].lower())
        if found := re.fullmatch(_CHARACTERISTICS, statement.lower()):
            statement = f"set default_transaction_read_only = {found[1] == 'only'}"
        if found := re.fullmatch(_ASSIGNMENT, statement, flags):
            settings.set(found[1] or found[3], found[2])
            return "SET" if found[1] else "RESET"
        if found := re.fullmatch(rf"alter\s+system\s+{_ASSIGNMENT}", statement, flags):
            self._require_superuser(f'permission denied to set parameter "{found[1] or found[3]}"')
            settings.alter_system(found[1] or found[3], found[2])
            return "ALTER SYSTEM"
        if found := re.fullmatch(_MAINTENANCE, statement.lower()):
            return self._maintain(contents, *found.groups())
        catalog = self._catalog(contents, settings, statement)
        changes = Changes(contents, settings, lambda query: select(query, catalog, spend), self.warnings)
        if tag := changes.execute(statement):
            return tag
        raise Unsupported(f"'{statement}'")

    def _require_superuser(self, message: str) -> None:
        if self._login.user != SUPERUSER:
            raise SqlError(message)

    def _maintain(self, contents: Contents, verb: str, options: str, table: str) -> str:
        server, now = contents.server, (self._host.clock.now,)
        if table and table not in contents.relations.values():
            raise SqlError(f'relation "{table}" does not exist')
        if table in contents.of_kind("iS").values():
            reason = f"cannot {verb.replace('s', 'z')} non-tables or special system tables"
            self.warnings.append(f'WARNING:  skipping "{table}" --- {reason}')
        if contents.has_table and table in ("", contents.table):
            were_dead = planner.dead_rows(self._host)
            contents.require_lock(contents.table, Lock.SHARE_UPDATE_EXCLUSIVE)
            if self._host.stored.database.columns:
                self._host.changes.record(Verb.CONFIGURE, "the application's database")
                alter(self._host, **{"vacuumed_to": planner.horizon(self._host)} if verb == "vacuum" else {})
                alter(self._host, **{"loaded": 0} if "analy" in verb + options else {})
            vacuumed = server.vacuumed[-99:] + now * (verb == "vacuum")
            analyzed = server.analyzed[-99:] + now * ("analy" in verb + options)
            server.become(self._host, contents.process, vacuumed=vacuumed, analyzed=analyzed)
            if "verbose" in options and verb == "vacuum":
                self.warnings.append(verbose.of_vacuum(contents, were_dead))
            if "verbose" in options and "analy" in verb + options:
                self.warnings.append(verbose.of_analysis(contents))
        return "VACUUM" if verb == "vacuum" else "ANALYZE"

    def _privileged(self, what: str, body: Callable[..., Any], *arguments: Any) -> Any:
        self._require_superuser(f"permission denied for {what}")
        return body(*arguments)

    def _catalog(self, contents: Contents, settings: SessionSettings, statement: str) -> Catalog:
        activity = partial(server_views.activity, contents, self._login, self._own_pid, statement)
        views: dict[str, Callable[[], View]] = {
            **schema_views(contents, activity),
            **table_views(contents),
            **{name: partial(contents.view_of, name) for name in contents.of_kind("r").values()},
            "pg_prepared_xacts": partial(lock_views.prepared, contents),
            **({f"{contents.table}_id_seq": contents.sequence_view} if contents.has_table else {}),
            "pg_stat_activity": activity,
            "pg_locks": partial(server_views.locks, contents, self._own_pid),
            "pg_replication_slots": partial(server_views.slots, contents),
            "pg_settings": settings.view,
            "pg_file_settings": partial(self._privileged, "view pg_file_settings", settings.file_view),
            "pg_hba_file_rules": partial(
                self._privileged, "view pg_hba_file_rules", server_views.access_rules, contents
            ),
            "pg_ls_waldir()": partial(
                self._privileged, "function pg_ls_waldir", server_views.wal_files, contents
            ),
        }
        functions = {
            **self._facts(contents),
            "current_setting": Function(settings.current, (str,)),
            "pg_terminate_backend": Function(
                partial(self._signal, activity, True), (int,), cost=_effort_to_signal
            ),
            "pg_cancel_backend": Function(
                partial(self._signal, activity, False), (int,), cost=_effort_to_signal
            ),
            "pg_drop_replication_slot": Function(self._drop_slot, (str,)),
            "pg_reload_conf": Function(partial(self._privileged, "function pg_reload_conf", self._reload)),
        }
        relations = {**contents.relations, server_views.LOCKS_OID: "pg_locks"}
        return Catalog(moment(self._host.clock.now), views, functions, relations, has_every_table=True)

    def _facts(self, contents: Contents) -> dict[str, Function]:
        """The functions that change nothing."""
        now, end = moment(self._host.clock.now), Lsn(wal.end(self._host, contents.process.cwd))
        constants = {
            "version": f"PostgreSQL {VERSION} on x86_64-pc-linux-gnu, compiled by gcc 12.2.0, 64-bit",
            "current_database": contents.database,
            "current_schema": "public",
            **dict.fromkeys(("current_user", "session_user"), self._login.user),
            "pg_backend_pid": self._own_pid,
            "pg_is_in_recovery": False,
            "inet_server_addr": LOOPBACK if self._login.host else None,
            "inet_server_port": int(contents.server.setting("port")) if self._login.host else None,
            "pg_postmaster_start_time": moment(contents.process.started),
            "pg_conf_load_time": moment(contents.server.loaded),
            **dict.fromkeys((f"pg_current_wal{kind}_lsn" for kind in ("", "_flush", "_insert")), end),
            **dict.fromkeys(
                ("pg_last_wal_receive_lsn", "pg_last_wal_replay_lsn", "pg_last_xact_replay_timestamp")
            ),
        }

        def age(start: Any) -> Any:
            """Of a transaction's id, or of a time."""
            return (
                lock_views.age_of(contents, start)
                if isinstance(start, int)
                else calculate("-", now.replace(hour=0, minute=0, second=0), start)
            )

        names = {oid: name for name, oid in contents.roles.items()}
        return {
            **{name: Function(partial(constants.get, name)) for name in constants},
            "age": Function(age, (object,)),
            "txid_current": Function(lambda: FROZEN_XID + len(contents.rows)),
            "pg_blocking_pids": Function(partial(lock_views.blocking_pids, contents), (int,)),
            "pg_get_indexdef": Function(
                {i.oid: definition(contents, i) for i in contents.indexes}.get, (Relation,)
            ),
            "pg_get_userbyid": Function(names.get, (int,)),
            "pg_walfile_name": Function(lambda position: wal.segment_at(position.offset), (Lsn,)),
            "pg_database_size": Function(contents.database_size, (object,)),
            "pg_relation_size": Function(contents.relation_size, (Relation,)),
            "pg_table_size": Function(contents.table_size, (Relation,)),
            "pg_indexes_size": Function(contents.indexes_size, (Relation,)),
            "pg_total_relation_size": Function(contents.total_size, (Relation,)),
        }

    def _signal(self, activity: Callable[[], View], ends_it: bool, pid: int) -> bool:
        """The application connects again at once. To cancel one of its statements changes nothing."""
        host = self._host
        row = next((row for row in activity().rows if row["pid"] == pid), None)
        if not row or row["backend_type"] in ("checkpointer", "background writer", "walwriter"):
            self.warnings.append(f"WARNING:  PID {pid} is not a PostgreSQL backend process")
            return False
        if row.get("usename") != self._login.user:
            self._require_superuser("must be a superuser to signal a superuser's process")
        if pid == self._own_pid and not ends_it:
            raise SqlError("canceling statement due to user request")
        if pid == self._own_pid:
            self._is_ended = True
        elif row.get("state") == "active" and not ends_it:
            for session in (each for each in host.stored.sessions if each.pid == pid):
                sessions.end(host, session, "canceling statement due to user request")
        elif ends_it and pid in host.processes:
            host.processes.signal(pid, Signal.TERM)
        elif ends_it:
            end_backend(host, every_process(host)[pid])
        return True

    def _drop_slot(self, name: str) -> str:
        self._require_superuser("must be superuser or replication role to use replication slots")
        contents = self.contents
        if name not in contents.server.slots:
            raise SqlError(f'replication slot "{name}" does not exist')
        contents.server.drop_slot(self._host, contents.process, name)
        return ""

    def _reload(self) -> bool:
        """The same act as `systemctl reload`."""
        self._host.changes.record(Verb.RELOAD, self.contents.process.unit)
        with self._host.changes.paused:
            self._host.processes.signal(self._pid, Signal.HUP)
        return True
