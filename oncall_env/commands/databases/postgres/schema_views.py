"""The views of what is stored, and the statistics of its use. Their counts follow from the users' traffic."""

from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.commands.databases.postgres.columns import counters, view
from oncall_env.commands.databases.postgres.contents import (
    COLUMNS,
    DATABASE_OID,
    INDEX_OID,
    OWNER_OID,
    PUBLIC_OID,
    SECONDS_PER_ROW,
    SEQUENCE_OID,
    SUPERUSER_OID,
    TABLE_OID,
    TABLESPACE_OID,
    Contents,
)
from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.common.units import DAY, KB
from oncall_env.host.programs.postgres.server import SUPERUSER
from oncall_env.host.programs.traffic import REQUESTS_PER_SECOND

FROZEN_XID = 716
TEMPLATE_ACL = ("=c/postgres", "postgres=CTc/postgres")
_KINDS = {TABLE_OID: "r", SEQUENCE_OID: "S", INDEX_OID: "i"}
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
_BLOCKS_PER_REQUEST, _REQUESTS_PER_DISK_READ = 5, 40


def _uptime(contents: Contents) -> int:
    return contents.host.clock.now - contents.process.started


def _requests(contents: Contents) -> tuple[int, int]:
    """The reads and the writes since the server started."""
    writes = int(_uptime(contents) / SECONDS_PER_ROW)
    return _uptime(contents) * REQUESTS_PER_SECOND - writes, writes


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
            "rolinherit": True,
            "rolcanlogin": True,
            "rolpassword": "*" * 8,
            "passwd": "*" * 8,
            **dict.fromkeys(powers.split(), name == SUPERUSER),
        }


def _all_roles(contents: Contents) -> Iterator[Row]:
    superuser, owner = _roles(contents)
    built_in = (
        {**owner, "rolname": f"pg_{name}", "oid": oid, "rolcanlogin": False}
        for name, oid in _BUILT_IN_ROLES.items()
    )
    yield from (superuser, *built_in, owner)


def _wal(contents: Contents) -> Iterator[Row]:
    _, writes = _requests(contents)
    counts = {"wal_records": writes * 3, "wal_bytes": writes * 200, "wal_write": writes, "wal_sync": writes}
    yield counters("pg_stat_wal", **counts, stats_reset=moment(contents.process.started))


def _database_statistics(contents: Contents, activity: Callable[[], View]) -> Iterator[Row]:
    sessions = [row.get("datname") for row in activity().rows]
    for name, oid in [(None, 0), *contents.databases.items()]:
        reads, writes = _requests(contents) if oid == DATABASE_OID else (0, 0)
        yield counters(
            "pg_stat_database",
            datid=oid,
            datname=name,
            xact_commit=reads + writes,
            tup_inserted=writes,
            **dict.fromkeys(("numbackends", "sessions"), sessions.count(name) if name else 0),
            **dict.fromkeys(("tup_returned", "tup_fetched"), reads),
            **dict.fromkeys(("checksum_failures", "checksum_last_failure", "stats_reset")),
            blks_hit=(reads + writes) * _BLOCKS_PER_REQUEST,
            blks_read=reads // _REQUESTS_PER_DISK_READ,
        )


def _checkpoints(contents: Contents) -> Iterator[Row]:
    _, writes = _requests(contents)
    yield counters(
        "pg_stat_bgwriter",
        checkpoints_timed=_uptime(contents) // int(contents.server.setting("checkpoint_timeout")),
        **dict.fromkeys(("buffers_checkpoint", "buffers_alloc"), writes // 20),
        stats_reset=moment(contents.process.started),
    )


def _archiver(contents: Contents) -> Iterator[Row]:
    yield {"archived_count": 0, "failed_count": 0, "stats_reset": moment(contents.process.started)}


def _table(contents: Contents) -> Iterator[Row]:
    """With the columns of every view of tables and indexes. Rows are only added, so none is dead."""
    if not contents.has_table:
        return
    server, name, (reads, writes) = contents.server, contents.table, _requests(contents)
    midnight = contents.host.clock.now // DAY * DAY
    since = [
        int((contents.host.clock.now - max([midnight, *times])) / SECONDS_PER_ROW)
        for times in (server.vacuumed, server.analyzed)
    ]
    yield {
        **counters("pg_statio_user_tables", heap_blks_read=reads // _REQUESTS_PER_DISK_READ),
        **counters("pg_stat_user_tables", n_tup_ins=writes, n_live_tup=len(contents.rows)),
        "relid": TABLE_OID,
        "schemaname": "public",
        "relname": name,
        "tablename": name,
        "tableowner": contents.owner,
        "indexrelid": INDEX_OID,
        "hasindexes": True,
        **dict.fromkeys(("hasrules", "hastriggers", "rowsecurity"), False),
        **dict.fromkeys(("indexname", "indexrelname"), f"{name}_pkey"),
        "indexdef": f"CREATE UNIQUE INDEX {name}_pkey ON public.{name} USING btree (id)",
        **dict.fromkeys(("idx_scan", "idx_tup_read", "idx_tup_fetch"), reads),
        "heap_blks_hit": reads + writes,
        "idx_blks_hit": (reads + writes) * (_BLOCKS_PER_REQUEST - 1),
        "n_ins_since_vacuum": since[0],
        "n_mod_since_analyze": since[1],
        **dict.fromkeys(("last_autovacuum", "last_autoanalyze"), moment(midnight)),
        **dict.fromkeys(("autovacuum_count", "autoanalyze_count"), 1 + _uptime(contents) // DAY),
        "last_vacuum": max(map(moment, server.vacuumed), default=None),
        "last_analyze": max(map(moment, server.analyzed), default=None),
        "vacuum_count": len(server.vacuumed),
        "analyze_count": len(server.analyzed),
    }


def _classes(contents: Contents) -> View:
    """Those of the schema `public`."""
    rows = [
        {
            "oid": oid,
            "relname": name,
            "relnamespace": PUBLIC_OID,
            "relowner": OWNER_OID,
            "relkind": _KINDS[oid],
            "relpages": (contents.relation_size(oid) or 0) // (8 * KB),
            "reltuples": 1.0 if oid == SEQUENCE_OID else float(len(contents.rows)),
            "relfrozenxid": FROZEN_XID if oid == TABLE_OID else 0,
        }
        for oid, name in contents.relations.items()
    ]
    columns = "oid relname relnamespace relowner relpages reltuples relkind relfrozenxid"
    return View(columns.split(), rows, is_partial=True)


def _standard_tables(contents: Contents) -> View:
    columns = ("table_catalog", "table_schema", "table_name", "table_type")
    row = dict(zip(columns, (contents.database, "public", contents.table, "BASE TABLE"), strict=True))
    return View(columns, [row] * contents.has_table, is_partial=True)


def _standard_columns(contents: Contents) -> View:
    columns = (
        "table_schema",
        "table_name",
        "column_name",
        "ordinal_position",
        "column_default",
        "is_nullable",
        "data_type",
    )
    rows = (
        ("public", contents.table, name, place, default.format(contents.table) or None, "NO", kind)
        for place, (name, (kind, default)) in enumerate(COLUMNS.items(), start=1)
    )
    return View(
        columns, [dict(zip(columns, row, strict=True)) for row in rows] * contents.has_table, is_partial=True
    )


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
    # No replica connects, no transaction is prepared, and a vacuum takes no time.
    **{
        name: []
        for name in (
            "pg_stat_replication",
            "pg_stat_wal_receiver",
            "pg_prepared_xacts",
            "pg_stat_progress_vacuum",
        )
    },
}


def schema_views(contents: Contents, activity: Callable[[], View]) -> dict[str, Callable[[], View]]:
    of_tables = (
        "pg_tables",
        "pg_indexes",
        "pg_stat_user_tables",
        "pg_statio_user_tables",
        "pg_stat_user_indexes",
    )
    makers: dict[str, Callable[[Contents], Iterator[Row]]] = {
        "pg_database": _databases,
        "pg_stat_database": partial(_database_statistics, activity=activity),
        "pg_stat_bgwriter": _checkpoints,
        "pg_stat_archiver": _archiver,
        "pg_stat_wal": _wal,
        "pg_roles": _all_roles,
        "pg_user": _roles,
        **dict.fromkeys(of_tables, _table),
    }

    def make(name: str) -> View:
        return view(name, _CONSTANT[name] if name in _CONSTANT else list(makers[name](contents)))

    return {
        **{name: partial(make, name) for name in (*makers, *_CONSTANT)},
        "pg_class": partial(_classes, contents),
        "information_schema.columns": partial(_standard_columns, contents),
        "information_schema.tables": partial(_standard_tables, contents),
    }
