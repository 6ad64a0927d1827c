"""The views of tables and indexes, and the statistics of their use."""

from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.commands.databases.postgres.columns import counters, view
from oncall_env.commands.databases.postgres.contents import OWNER_OID, PUBLIC_OID, TABLE_OID, Contents
from oncall_env.commands.databases.postgres.tables import SECONDS_PER_ROW
from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.common.units import DAY, KB, MINUTE
from oncall_env.host.programs.stores import planner
from oncall_env.host.stored import Index

FROZEN_XID = 716
BLOCKS_PER_REQUEST, REQUESTS_PER_DISK_READ = 5, 40


def definition(contents: Contents, index: Index) -> str:
    kind = "UNIQUE INDEX" if index == contents.indexes[0] else "INDEX"
    return f"CREATE {kind} {index.name} ON public.{contents.table} USING btree ({', '.join(index.columns)})"


def _upkeep(contents: Contents) -> Row:
    """Of the application's table."""
    host, server, database = contents.host, contents.server, contents.host.stored.database
    midnight = host.clock.now // DAY * DAY
    last = host.clock.now // MINUTE * MINUTE if database.columns else midnight
    last = last if planner.has_autovacuum(database) else database.autovacuumed
    since = [
        int((host.clock.now - max([last, *times])) / SECONDS_PER_ROW)
        for times in (server.vacuumed, server.analyzed)
    ]
    unseen = planner.has_stale_statistics(database) * max(database.shares.values(), default=0)
    return {
        "n_dead_tup": planner.dead_rows(host),
        "n_ins_since_vacuum": since[0],
        "n_mod_since_analyze": since[1] + int(unseen * len(contents.rows)),
        **dict.fromkeys(("last_autovacuum", "last_autoanalyze"), moment(last)),
        **dict.fromkeys(("autovacuum_count", "autoanalyze_count"), 1 + contents.uptime // DAY),
        "last_vacuum": max(map(moment, server.vacuumed), default=None),
        "last_analyze": max(map(moment, server.analyzed), default=None),
        "vacuum_count": len(server.vacuumed),
        "analyze_count": len(server.analyzed),
    }


def _tables(contents: Contents) -> Iterator[Row]:
    """With the columns of every view of tables."""
    reads, writes = contents.requests
    for oid, name in contents.of_kind("r").items():
        row = {
            **counters("pg_statio_user_tables"),
            **counters("pg_stat_user_tables", relid=oid, schemaname="public", relname=name),
            **dict.fromkeys(("last_vacuum", "last_autovacuum", "last_analyze", "last_autoanalyze")),
            **dict.fromkeys(("hasrules", "hastriggers", "rowsecurity"), False),
            "tablename": name,
            "tableowner": contents.owner,
            "hasindexes": oid == TABLE_OID,
            "n_live_tup": contents.row_count(oid),
        }
        busy = {
            **dict.fromkeys(("idx_scan", "idx_tup_fetch"), reads),
            "n_tup_ins": writes,
            "heap_blks_read": reads // REQUESTS_PER_DISK_READ,
            "heap_blks_hit": reads + writes,
            "idx_blks_hit": (reads + writes) * (BLOCKS_PER_REQUEST - 1),
        }
        yield {**row, **busy, **_upkeep(contents)} if oid == TABLE_OID else row


def _indexes(contents: Contents) -> Iterator[Row]:
    """With the columns of every view of indexes. The counts are those of the plans that hold now."""
    database, (reads, _) = contents.host.stored.database, contents.requests
    queries = [(database.lookup, ""), *((database.listing, tenant) for tenant in database.shares)]
    plans = [planner.plan(database, *each)[1] for each in queries if database.columns]
    places = [column.name for column in contents.columns_of(contents.table)]
    for number, index in enumerate(contents.indexes):
        own = [each for each in plans if each.using == index]
        fetched = sum(each.read for each in own) * (reads // 15) if number else reads
        yield {
            **dict.fromkeys(("relid", "indrelid"), TABLE_OID),
            "indexrelid": index.oid,
            "schemaname": "public",
            **dict.fromkeys(("relname", "tablename"), contents.table),
            **dict.fromkeys(("indexname", "indexrelname"), index.name),
            "indexdef": definition(contents, index),
            "idx_scan": len(own) * (reads // 15) if number else reads,
            **dict.fromkeys(("idx_tup_read", "idx_tup_fetch"), fetched),
            **dict.fromkeys(("indnatts", "indnkeyatts"), len(index.columns)),
            **dict.fromkeys(("indisunique", "indisprimary"), not number),
            **dict.fromkeys(("indisvalid", "indisready"), index.is_valid),
            "indislive": True,
            "indkey": " ".join(str(1 + places.index(name)) for name in index.columns),
        }


def _classes(contents: Contents) -> View:
    """Those of the schema `public`."""
    options = tuple(f"{name}={value}" for name, value in contents.host.stored.database.options.items())
    rows = [
        {
            "oid": oid,
            "relname": name,
            "relnamespace": PUBLIC_OID,
            "relowner": OWNER_OID,
            "relkind": contents.kind_of(oid),
            "relpages": (contents.relation_size(oid) or 0) // (8 * KB),
            "reltuples": float(contents.row_count(oid)),
            "relfrozenxid": FROZEN_XID if contents.kind_of(oid) == "r" else 0,
            "reloptions": options if options and oid == TABLE_OID else None,
        }
        for oid, name in contents.relations.items()
    ]
    columns = "oid relname relnamespace relowner relpages reltuples relkind relfrozenxid reloptions"
    return View(columns.split(), rows, is_partial=True)


def _statistics(contents: Contents) -> View:
    """What the last ANALYZE found of the columns that plans depend on."""
    database = contents.host.stored.database
    shares = sorted(database.shares.items(), key=lambda item: -item[1])
    shares = shares[planner.has_stale_statistics(database) :]
    rows: list[Row] = [{"attname": name, "n_distinct": float(n)} for name, n in database.distinct.items()]
    for name in database.listing.equal[:1]:
        values, frequencies = zip(*shares, strict=True)
        common = {"most_common_vals": values, "most_common_freqs": frequencies}
        rows.append({"attname": name, "n_distinct": 97.0 + len(shares), **common})
    where = {"schemaname": "public", "tablename": contents.table, "null_frac": 0.0}
    columns = (*where, "attname", "n_distinct", "most_common_vals", "most_common_freqs")
    return View(columns, [{**where, **row} for row in rows] * contents.has_table, is_partial=True)


def _standard_tables(contents: Contents) -> View:
    columns = ("table_catalog", "table_schema", "table_name", "table_type")
    rows = ((contents.database, "public", name, "BASE TABLE") for name in contents.of_kind("r").values())
    return View(columns, [dict(zip(columns, row, strict=True)) for row in rows], is_partial=True)


def _standard_columns(contents: Contents) -> View:
    names = "table_schema table_name column_name ordinal_position column_default is_nullable data_type"
    columns = names.split()
    rows = (
        ("public", table, column.name, place, column.default or None, "NO", column.type)
        for table in contents.of_kind("r").values()
        for place, column in enumerate(contents.columns_of(table), start=1)
    )
    return View(columns, [dict(zip(columns, row, strict=True)) for row in rows], is_partial=True)


def table_views(contents: Contents) -> dict[str, Callable[[], View]]:
    makers = {
        **dict.fromkeys(("pg_tables", "pg_stat_user_tables", "pg_statio_user_tables"), _tables),
        **dict.fromkeys(("pg_indexes", "pg_stat_user_indexes", "pg_index"), _indexes),
    }

    def make(name: str) -> View:
        return view(name, list(makers[name](contents)))._replace(is_partial=name == "pg_index")

    return {
        **{name: partial(make, name) for name in makers},
        **{f"pg_stat_all_{kind}": partial(make, f"pg_stat_user_{kind}") for kind in ("tables", "indexes")},
        "pg_class": partial(_classes, contents),
        "pg_stats": partial(_statistics, contents),
        "information_schema.columns": partial(_standard_columns, contents),
        "information_schema.tables": partial(_standard_tables, contents),
    }
