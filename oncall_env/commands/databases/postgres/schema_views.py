"""The views of databases and roles, and the server's statistics. Their counts follow from users' traffic."""

from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.commands.databases.postgres.columns import counters, view
from oncall_env.commands.databases.postgres.contents import (
    DATABASE_OID,
    OWNER_OID,
    PUBLIC_OID,
    SUPERUSER_OID,
    TABLESPACE_OID,
    Contents,
)
from oncall_env.commands.databases.postgres.table_views import (
    BLOCKS_PER_REQUEST,
    FROZEN_XID,
    REQUESTS_PER_DISK_READ,
)
from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.host.programs.postgres.server import SUPERUSER

TEMPLATE_ACL = ("=c/postgres", "postgres=CTc/postgres")
_BUILT_IN_ROLES = {
    "database_owner": 6171,
    "read_all_data": 6181,
    "write_all_data": 6182,
    "monitor": 3373,
    "read_all_settings": 3374,
    "read_all_stats": 3375,
    "stat_scan_tables": 3377,
    "read_server_files": 4569,
    "write_server_files": 4570,
    "execute_server_program": 4571,
    "signal_backend": 4200,
    "checkpoint": 4544,
}


def assignments(contents: Contents, role: str, database: str) -> tuple[str, ...]:
    """The settings of one role or database, or of a role in a database."""
    settings = contents.host.stored.database.settings.items()
    return tuple(f"{key[2]}={value}" for key, value in settings if key[:2] == (role, database))


def _databases(contents: Contents) -> Iterator[Row]:
    for name, oid in contents.databases.items():
        is_template = name.startswith("template")
        yield {
            "oid": oid,
            "datname": name,
            "datdba": OWNER_OID if oid == DATABASE_OID else SUPERUSER_OID,
            "encoding": 6,
            "datlocprovider": "c",
            "datistemplate": is_template,
            "datallowconn": name != "template0",
            "datconnlimit": -1,
            "datfrozenxid": FROZEN_XID,
            "datminmxid": 1,
            "dattablespace": TABLESPACE_OID,
            "datcollate": "C.UTF-8",
            "datctype": "C.UTF-8",
            "datacl": TEMPLATE_ACL if is_template else None,
        }


def _roles(contents: Contents) -> Iterator[Row]:
    """With the columns of both pg_roles and pg_user."""
    powers = "rolsuper rolcreaterole rolcreatedb rolreplication rolbypassrls"
    powers += " usecreatedb usesuper userepl usebypassrls"
    for name, oid in contents.roles.items():
        yield {
            "rolname": name,
            "usename": name,
            "oid": oid,
            "usesysid": oid,
            "rolconnlimit": -1,
            **dict.fromkeys(("rolconfig", "useconfig"), assignments(contents, name, "") or None),
            "rolinherit": True,
            "rolcanlogin": True,
            "rolpassword": "*" * 8,
            "passwd": "*" * 8,
            **dict.fromkeys(powers.split(), name == SUPERUSER),
        }


def _all_roles(contents: Contents) -> Iterator[Row]:
    superuser, *others = _roles(contents)
    built_in = (
        {**others[0], "rolname": f"pg_{name}", "oid": oid, "rolcanlogin": False, "rolconfig": None}
        for name, oid in _BUILT_IN_ROLES.items()
    )
    yield from (superuser, *built_in, *others)


def _wal(contents: Contents) -> Iterator[Row]:
    _, writes = contents.requests
    counts = {"wal_records": writes * 3, "wal_bytes": writes * 200, "wal_write": writes, "wal_sync": writes}
    yield counters("pg_stat_wal", **counts, stats_reset=moment(contents.process.started))


def _database_statistics(contents: Contents, activity: Callable[[], View]) -> Iterator[Row]:
    sessions = [row.get("datname") for row in activity().rows]
    for name, oid in [(None, 0), *contents.databases.items()]:
        reads, writes = contents.requests if oid == DATABASE_OID else (0, 0)
        yield counters(
            "pg_stat_database",
            datid=oid,
            datname=name,
            xact_commit=reads + writes,
            tup_inserted=writes,
            **dict.fromkeys(("numbackends", "sessions"), sessions.count(name) if name else 0),
            **dict.fromkeys(("tup_returned", "tup_fetched"), reads),
            **dict.fromkeys(("checksum_failures", "checksum_last_failure", "stats_reset")),
            blks_hit=(reads + writes) * BLOCKS_PER_REQUEST,
            blks_read=reads // REQUESTS_PER_DISK_READ,
        )


def _checkpoints(contents: Contents) -> Iterator[Row]:
    _, writes = contents.requests
    yield counters(
        "pg_stat_bgwriter",
        checkpoints_timed=contents.uptime // int(contents.server.setting("checkpoint_timeout")),
        **dict.fromkeys(("buffers_checkpoint", "buffers_alloc"), writes // 20),
        stats_reset=moment(contents.process.started),
    )


def _archiver(contents: Contents) -> Iterator[Row]:
    yield {"archived_count": 0, "failed_count": 0, "stats_reset": moment(contents.process.started)}


def _login_settings(contents: Contents) -> Iterator[Row]:
    for role, database in dict.fromkeys(key[:2] for key in contents.host.stored.database.settings):
        scope = {"setdatabase": contents.databases.get(database, 0), "setrole": contents.roles.get(role, 0)}
        yield {**scope, "setconfig": assignments(contents, role, database)}


_CONSTANT: dict[str, list[Row]] = {
    "pg_namespace": [
        {"oid": oid, "nspname": name, "nspowner": SUPERUSER_OID}
        for oid, name in ((99, "pg_toast"), (11, "pg_catalog"), (PUBLIC_OID, "public"))
    ],
    "pg_tablespace": [
        {"oid": TABLESPACE_OID + place, "spcname": name, "spcowner": SUPERUSER_OID}
        for place, name in enumerate(("pg_default", "pg_global"))
    ],
    "pg_extension": [
        {
            "oid": 13_563,
            "extname": "plpgsql",
            "extowner": SUPERUSER_OID,
            "extnamespace": 11,
            "extversion": "1.0",
        }
    ],
    # No replica connects, and a vacuum or the build of an index takes no time.
    **{name: [] for name in ("pg_stat_replication", "pg_stat_wal_receiver")},
    **{f"pg_stat_progress_{name}": [] for name in ("vacuum", "create_index")},
}


def schema_views(contents: Contents, activity: Callable[[], View]) -> dict[str, Callable[[], View]]:
    makers: dict[str, Callable[[Contents], Iterator[Row]]] = {
        "pg_database": _databases,
        "pg_stat_database": partial(_database_statistics, activity=activity),
        "pg_stat_bgwriter": _checkpoints,
        "pg_stat_archiver": _archiver,
        "pg_stat_wal": _wal,
        "pg_roles": _all_roles,
        "pg_user": _roles,
        "pg_db_role_setting": _login_settings,
    }

    def make(name: str) -> View:
        return view(name, _CONSTANT[name] if name in _CONSTANT else list(makers[name](contents)))

    return {name: partial(make, name) for name in (*makers, *_CONSTANT)}
