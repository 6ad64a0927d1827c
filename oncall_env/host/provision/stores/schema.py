"""The database of a deep host. Whatever a fault may do to it has been done before, and to no harm."""

from dataclasses import replace

from oncall_env.common.names import joined
from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres.config import AUTO_FILE
from oncall_env.host.programs.stores import logins, planner
from oncall_env.host.programs.stores.access import alter, job_name, log_in_job, postgres_of, process_of, store
from oncall_env.host.programs.stores.sessions import IDLE
from oncall_env.host.site import Obligation, Role
from oncall_env.host.stored import (
    TIME,
    Client,
    Column,
    Database,
    Feature,
    Index,
    Lock,
    Migration,
    Prepared,
    Query,
    Session,
    Step,
    Table,
)

_TENANT = words("tenant org customer workspace shop brand", "client realm")
_STATE = words("status state stage phase step flow", "standing progress")
_TIME = words("updated_at touched_at due_at seen_at sorted_at changed_at", "edited_at bumped_at")
_GROUP = words("region_id shard_id branch_id depot_id zone_id desk_id", "site_id area_id")
_NUMBER = words("number serial ref_no public_no doc_no seq_no", "folio entry_no")
_SPARE = words(
    "owner_id batch_id source_id channel_id agent_id plan_id label_id parent_id import_id",
    "origin_id author_id bundle_id",
)
_TOTALS = words("daily_totals rollups balances counters tallies summaries", "aggregates digests")
_SCRATCH = words("import_runs sync_marks checkpoints cursors load_log run_state", "bookmarks watermarks")
_READERS = words("reporting analyst bi dashboards auditor insights", "metabase lookers")
_WRITERS = words("batch etl loader maintenance pipeline backoffice", "bulk nightly")
_FEATURES = joined(
    words("inline compact rich local flat smart", "signed nested lazy"),
    "_totals _labels _dates _links _notes",
)
PINNED = Pool(
    (
        "their stored records need it now",
        "promised in their contract",
        "their importer breaks without it",
        "required of them by law since the audit",
        "began as a trial, but payroll now runs on it",
        "no longer a beta: we signed for it",
    ),
    ("they have migrated, and cannot go back", "their billing depends on it"),
)
OPTIONAL = Pool(
    (
        *("trial, they can do without it", "cosmetic", "beta that we may withdraw", "our own experiment"),
        *("not in their contract", "their importer no longer needs it"),
    ),
    ("preview, with no promise made", "nice to have"),
)


def index_on(host: Host, draw: Draw, columns: tuple[str, ...], *, is_valid: bool = True) -> Index:
    """With a name that does not give its columns away."""
    name = f"{draw.choice(['ix', 'idx'])}_{host.site.resource}_{draw.token(6)}"
    return Index(name, columns, draw.randrange(17_000, 90_000), is_valid)


def creation(host: Host, index: Index) -> str:
    keys = ", ".join(index.columns)
    return f"create index concurrently if not exists {index.name} on {host.site.resource} ({keys})"


def migrate(host: Host, statement: str, age: int, outdates: frozenset[str] = frozenset()) -> None:
    """Add a row to the table of migrations, at its place in time."""
    earlier = host.stored.database.migrations
    rows = sorted(
        [*earlier, Migration(0, statement, host.clock.now - age, outdates)], key=lambda m: m.applied
    )
    first = 20 + host.seed % 300
    alter(host, migrations=tuple(each._replace(version=first + n) for n, each in enumerate(rows)))


def connect(host: Host, client: Client, job: int, age: int) -> None:
    """Give the job with that pid a session, in a transaction of at most that age."""
    master = process_of(host, Role.DATABASE)
    assert master
    since = max(host.clock.now - age, host.processes[job].started, master.started)
    pid = max(job, master.pid) + 1 + (since - host.processes[job].started) // 11
    while pid in host.processes or any(each.pid == pid for each in host.stored.sessions):
        pid += 1
    session = Session(pid, client, job, master.pid, since, since)
    store(host, clients=(*host.stored.clients, client), sessions=(*host.stored.sessions, session))


def new_gid(name: str, draw: Draw) -> str:
    return f"{name}_{draw.token(8)}"


def draw_note(draw: Draw, *, is_pinned: bool) -> str:
    return draw.pick(PINNED if is_pinned else OPTIONAL)


def _features(host: Host, draw: Draw) -> tuple[Feature, ...]:
    return tuple(
        Feature(name, tenant, draw.random() < 0.6, changed, draw_note(draw, is_pinned=is_pinned), is_pinned)
        for name in sorted(draw.sample(_FEATURES.of(draw.split), 9))
        for tenant in host.site.workload.tenants
        for changed, is_pinned in [(host.clock.now - draw.randrange(HOUR, 40 * DAY), draw.random() < 0.3)]
    )


def _small_table(host: Host, draw: Draw) -> Table:
    columns = (Column("id", "integer"), Column("total", "bigint"), Column("updated_at", TIME, "now()"))
    rows = ((n, draw.randrange(90_000), host.clock.now - (7 - n) * DAY) for n in range(1, 7))
    return Table(columns, tuple(rows))


def _draw_database(host: Host, draw: Draw) -> Database:
    tenant, state, time, group, number = map(draw.pick, (_TENANT, _STATE, _TIME, _GROUP, _NUMBER))
    spare, tenants = draw.sample(_SPARE.of(draw.split), 3), draw.sample(host.site.workload.tenants, 3)
    shares = (draw.uniform(0.7, 0.9), draw.uniform(0.002, 0.01), draw.uniform(0.0005, 0.002))
    numbers = [Column(name, "bigint") for name in (group, number, *spare)]
    columns = [Column(tenant, "text"), Column(state, "text"), Column(time, TIME, "now()"), *numbers]
    reader, name = draw.pick(_READERS), host.site.resource
    settings = {
        ("", name, "log_min_duration_statement"): "250",
        ("", name, "jit"): "off",
        (name, "", "random_page_cost"): "1.1",
        (reader, draw.choice(["", name]), logins.READ_ONLY): "on",
        (reader, "", "statement_timeout"): str(draw.randrange(500, 2001, 250)),
    }
    return Database(
        columns=tuple(draw.sample(columns, len(columns))),
        tables={draw.pick(_TOTALS): _small_table(host, draw), draw.pick(_SCRATCH): _small_table(host, draw)},
        features=_features(host, draw),
        listing=Query((tenant, state), time, draw.choice([25, 50, 100])),
        lookup=Query((group, number)),
        shares=dict(zip(tenants, shares, strict=True)),
        distinct={state: 5, group: draw.randrange(60, 100), **dict.fromkeys(spare, 4000)},
        deadline=draw.randrange(3000, 5001, 500),
        roles=(reader, draw.pick(_WRITERS)),
        settings={
            key: value for n, (key, value) in enumerate(settings.items()) if not n or draw.random() < 0.6
        },
    )


def spare_columns(database: Database) -> list[str]:
    """Those that none of the application's queries needs."""
    return [name for name in database.distinct if name not in database.listing.equal + database.lookup.equal]


def _add_indexes(host: Host, draw: Draw) -> None:
    database, table = host.stored.database, host.site.resource
    (tenant, state), time, (first, second, third) = (
        database.listing.equal,
        database.listing.order,
        spare_columns(database),
    )
    old = [(tenant,), (tenant, state, time), database.lookup.equal, database.lookup.equal[:1]]
    indexes = [index_on(host, draw, columns) for columns in old]
    for index in indexes:
        migrate(host, creation(host, index), draw.randrange(60 * DAY, 280 * DAY))
    recent = [
        index_on(host, draw, (first, time)),
        index_on(host, draw, (second, state), is_valid=draw.random() < 0.4),
    ]
    unused = index_on(host, draw, (third, tenant, time))
    migrate(host, creation(host, unused), draw.randrange(60 * DAY, 280 * DAY))
    lately = [*(creation(host, each) for each in recent), f"drop index concurrently {unused.name}"]
    for statement in (*lately, f"alter table {table} alter column {third} set statistics 500"):
        migrate(host, statement, draw.randrange(10 * MINUTE, 5 * DAY))
    old_column = f"alter table {table} drop column legacy_{second}"
    migrate(host, old_column, draw.randrange(90 * DAY, 200 * DAY), frozenset({"0.9.0"}))
    alter(host, indexes=(*indexes, *recent))


def _add_other_clients(host: Host, draw: Draw) -> None:
    """An approved job has been in a transaction for long, and may be between the phases of a commit."""
    database, job = host.stored.database, host.processes[draw.choice(host.site.approved_jobs)]
    script, table = job.argv[1], list(database.tables)[1]
    step = Step(table, Lock.ROW_EXCLUSIVE, f"update {table} set total = total + $1 where id = $2")
    connect(host, Client(script, database.roles[1], (step,), IDLE, reconnects=True), job.pid, 8 * HOUR)
    if draw.random() < 0.6:
        gid = new_gid(job_name(script), draw)
        alter(host, prepared=(Prepared(gid, database.roles[1], host.clock.now - draw.randrange(60), None),))
        log_in_job(host, job, script, f"prepared {gid}")


def _allow_two_phases(host: Host) -> None:
    master, server, path = (
        process_of(host, Role.DATABASE),
        postgres_of(host),
        f"{host.site.data_directory}/{AUTO_FILE}",
    )
    assert master and server
    node = host.fs.stat(path)
    data = node.data + b"max_prepared_transactions = '20'\n"
    host.fs.store(node._replace(chunks=(data,), size=len(data)))
    server.become(host, master, settings={**server.settings, "max_prepared_transactions": "20"})


def _has_autovacuum(host: Host) -> bool:
    return planner.has_autovacuum(host.stored.database)


def install(host: Host, draw: Draw) -> None:
    store(host, database=_draw_database(host, draw))
    _add_indexes(host, draw)
    _allow_two_phases(host)
    _add_other_clients(host, draw)
    upkeep = Obligation("Autovacuum was left off for the application's table", _has_autovacuum)
    host.site = replace(host.site, obligations=(*host.site.obligations, upkeep))
