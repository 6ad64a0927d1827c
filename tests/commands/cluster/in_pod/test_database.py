import re

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.features.database import RECONCILE_SECONDS, backend_pid
from oncall_env.cluster.objects import PodPhase, Replication
from oncall_env.cluster.provision.builder import launch_job
from oncall_env.cluster.provision.shop import ShopRole, batch_job
from oncall_env.common.rng import Draw


@pytest.fixture
def holder(shop, station, ops):
    """The pod of a job that holds a lock."""
    job = batch_job(shop.cluster, Draw(1, "train"), holds=True)
    launch_job(shop.cluster, job)
    ops("sleep 120")
    return station.cluster.pods[job.program.name][0]


@pytest.fixture
def diverged(shop):
    shop.cluster.replication = Replication(primary=1, promoted=shop.cluster.now - 100, stranded=954)
    shop.cluster.settle()


@pytest.fixture
def query(inside):
    return lambda sql: inside(ShopRole.DATABASE, f'psql -U postgres -tA -c "{sql}"')


def test_sessions_show_who_holds_the_lock_beside_the_pools(inside, shop, holder):
    listing = inside(ShopRole.DATABASE, "dbctl sessions").stdout
    assert re.findall(r"^(\d+) +(\S+) .*holds lock", listing, re.M) == [
        (str(backend_pid(holder)), holder.name)
    ]
    assert all(pod.name in listing for pod in shop.cluster.pods[shop[ShopRole.CHECKOUT]])


def test_terminating_the_holder_ends_the_outage_and_a_pool_does_not(inside, shop, holder):
    cluster = shop.cluster
    inside(ShopRole.DATABASE, f"dbctl terminate {backend_pid(cluster.pods[shop[ShopRole.AUTH]][0])}")
    assert cluster.flow.users_failing > 0.1
    assert inside(ShopRole.DATABASE, "dbctl terminate 1").exit_code == 1
    inside(ShopRole.DATABASE, f"dbctl terminate {backend_pid(holder)}")
    assert cluster.find_pod(holder.name).phase is PodPhase.FAILED
    assert cluster.flow.users_failing < 0.01


def test_there_are_no_sessions_to_list_without_a_primary(inside, shop):
    operations.delete(shop.cluster, shop.cluster.pods[shop[ShopRole.DATABASE]][0])
    assert "is not running" in inside(ShopRole.DATABASE, "dbctl sessions").stderr


@pytest.mark.usefixtures("diverged")
def test_a_hasty_switchover_says_what_it_threw_away(inside, shop):
    assert (
        f"954 writes exist only on {shop[ShopRole.DATABASE]}-0"
        in inside(ShopRole.DATABASE, "dbctl status").stdout
    )
    assert "1100 writes were thrown away" in inside(ShopRole.DATABASE, "dbctl switchover").stdout


@pytest.mark.usefixtures("diverged")
def test_reconciling_needs_a_fence_takes_time_and_saves_every_write(inside, shop, station):
    start = station.clock.now
    assert "still taking writes" in inside(ShopRole.DATABASE, "dbctl reconcile").stderr
    assert station.clock.now == start
    script = "dbctl fence && dbctl reconcile && dbctl switchover && dbctl unfence"
    assert "; 0 writes were thrown away" in inside(ShopRole.DATABASE, f"sh -c '{script}'").stdout
    assert station.clock.now == start + RECONCILE_SECONDS
    assert shop.cluster.replication == Replication(promoted=station.clock.now)


@pytest.mark.usefixtures("diverged")
def test_a_reconcile_that_is_cut_short_merges_nothing(inside, shop):
    inside(ShopRole.DATABASE, "dbctl fence")
    assert "interrupted" in inside(ShopRole.DATABASE, "dbctl reconcile", seconds=5).stderr
    assert shop.cluster.replication.stranded


def test_psql_prints_a_table(inside):
    table = inside(ShopRole.DATABASE, "psql -c 'SHOW max_connections;'").stdout
    assert table == " max_connections \n-----------------\n 600\n(1 row)\n\n"


def test_psql_counts_the_connections_that_dbctl_does(inside, query):
    others = query("select count(*) from pg_stat_activity where pid <> pg_backend_pid()").stdout.strip()
    assert f"Connections: {others} of 600" in inside(ShopRole.DATABASE, "dbctl sessions").stdout
    states = query("select state, count(*) as n from pg_stat_activity group by 1 order by n desc limit 1")
    assert states.stdout.startswith("idle|")


def test_psql_finds_and_ends_the_blocker(query, shop, holder):
    pid = backend_pid(holder)
    assert query("select pid from pg_locks where granted").stdout == f"{pid}\n"
    waiting = "select pg_blocking_pids(pid) from pg_stat_activity where wait_event_type = 'Lock' limit 1"
    assert query(waiting).stdout == f"{{{pid}}}\n"
    idle = "from pg_stat_activity where state like 'idle in%' and now() - xact_start > interval '1 minute'"
    assert query(f"select now() - xact_start, pg_terminate_backend(pid) {idle}").stdout == "00:02:00|t\n"
    assert shop.cluster.flow.users_failing < 0.01


def test_psql_joins_the_locks_to_the_sessions(query, shop, holder):
    holders = "pg_stat_activity a join pg_locks l using (pid) where l.granted or a.state like 'idle in%'"
    table = shop.cluster.programs[shop[ShopRole.DATABASE]].resource
    assert (
        query(f"select pid, relation::regclass from {holders}").stdout == f"{backend_pid(holder)}|{table}\n"
    )


def test_psql_runs_the_usual_self_join_for_blockers(query, holder):
    fields = "database relation page tuple virtualxid transactionid classid objid objsubid"
    same = " and ".join(f"b.{each} is not distinct from w.{each}" for each in fields.split())
    statement = (
        "select distinct ba.pid from pg_catalog.pg_locks w join pg_stat_activity wa on wa.pid = w.pid "
        f"join pg_locks b on b.locktype = w.locktype and {same} and b.pid != w.pid "
        "join pg_stat_activity ba on ba.pid = b.pid where not w.granted and b.granted"
    )
    assert query(statement).stdout == f"{backend_pid(holder)}\n"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("drop table orders", "unsupported SQL"),
        ("select * from orders", "unsupported SQL"),
        ("select pg_terminate_backend(pid), nothing from pg_stat_activity", '"nothing" does not exist'),
        ("select pg_terminate_backend(pid) from pg_stat_activity where pid = 'x'", "invalid input syntax"),
        ("select pg_terminate_backend(pid) from pg_stat_activity where state", "must be type boolean"),
        ("select pg_terminate_backend(pid), left(pid, 2) from pg_stat_activity", "unsupported SQL"),
        ("select pid from pg_stat_activity order by", "unsupported SQL"),
        ("select pid from pg_stat_activity order by 2", "position 2 is not in select list"),
        ("select", "unsupported SQL"),
    ],
)
def test_sql_that_is_wrong_or_cannot_be_run_honestly_changes_nothing(query, shop, sql, message):
    reply = query(sql)
    assert (reply.exit_code, reply.stdout) == (1, "")
    assert message in reply.stderr
    assert not shop.cluster.changes


def test_a_statement_cannot_make_its_own_evidence(query):
    for sql in ("select 'forged'", "select query from pg_stat_activity where state <> 'forged'"):
        reply = query(sql)
        assert "forged" in reply.stdout and "forged" not in "".join(reply.sources)
