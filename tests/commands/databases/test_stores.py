"""Locks, plans, logins' settings and the job queue, on a healthy deep host."""

import shlex

import pytest

from oncall_env.host.programs.stores.access import alter
from oncall_env.host.provision.stores.schema import connect
from oncall_env.host.site import Role
from oncall_env.host.stored import Client, Lock, Prepared, Step
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import PLAIN


@pytest.fixture
def host():
    dials = PLAIN.model_copy(update={"services": (6,)})
    return stage_incident("forgotten_transaction", 0, "test", 2, dials).before.fork()


@pytest.fixture
def sql(host, sh):
    def ask(*statements):
        options = " ".join(
            f"-c {shlex.quote(each.replace('TABLE', host.site.resource))}" for each in statements
        )
        return sh(f"sudo -u postgres psql -tA {host.site.resource} {options}").output.strip()

    return ask


@pytest.fixture
def redis(host, sh):
    sh(f"export REDISCLI_AUTH={host.site.credentials[Role.CACHE].secret}")
    return lambda words: sh(f"redis-cli -p {host.site[Role.CACHE].port} {words}").output.strip()


def test_a_request_for_a_lock_waits_behind_one_that_waits(host, sql):
    table, (first, second, *_) = host.site.resource, host.site.approved_jobs
    for job, mode, holds in ((first, Lock.ACCESS_SHARE, "active"), (second, Lock.ACCESS_EXCLUSIVE, "")):
        assert host.serves_everyone()
        connect(
            host, Client(host.processes[job].argv[1], "postgres", (Step(table, mode, "x"),), holds), job, 60
        )
    reader, writer = (each.pid for each in host.stored.sessions[-2:])
    waits = sql("select pg_blocking_pids(pid) from pg_stat_activity where wait_event_type = 'Lock'")
    assert sorted(waits.split()) == sorted([f"{{{reader}}}", f"{{{writer}}}"])
    assert sql("select distinct granted from pg_locks where waitstart is not null") == "f"
    assert host.serves_users() and not host.serves_everyone()
    assert "wait for a lock" in sql("select id from TABLE limit 1")
    assert sql(f"select pg_cancel_backend({writer})") == "t"
    assert host.serves_everyone() and second not in host.processes


def test_a_job_that_can_connect_again_outlives_a_restart(host, sh, sql):
    (session,) = host.stored.sessions
    sh("systemctl restart postgresql; sleep 20")
    pid = sql("select pid from pg_stat_activity where state = 'idle in transaction'")
    assert session.client_pid in host.processes and int(pid) != session.pid


def test_the_plan_follows_the_indexes_and_the_statistics(host, sql):
    database = host.stored.database
    (tenant, state), time, largest = (
        database.listing.equal,
        database.listing.order,
        next(iter(database.shares)),
    )
    rows = f"TABLE where {tenant} = '{largest}' and {state} = 'open'"
    query = f"explain select * from {rows} order by {time} limit 50"
    name = next(each.name for each in database.indexes if each.columns == (tenant, state, time))
    assert name in sql(query)
    sql(f"drop index {name}")
    assert "Sort" in sql(query) and not host.serves_everyone()
    sql(f"create index concurrently mine on TABLE ({state}, {tenant}, {time} desc)")
    assert "using mine" in sql(query) and host.serves_everyone()
    alter(host, loaded=1, options={"autovacuum_enabled": "false"}, vacuumed_to=host.clock.now)
    assert "Sort" in sql(query) and not host.serves_everyone()
    sql("analyze TABLE")
    assert host.serves_everyone()


@pytest.mark.parametrize(
    "statements",
    [
        ["begin", "create index on TABLE (id)", "rollback"],
        ["begin", "create index on TABLE (id)"],
        ["create index on TABLE (id); select 1/0"],
        ["select 1; create index concurrently on TABLE (id)"],
        ["create index on TABLE (nope)"],
        ["create index on TABLE (lower(body))"],
        ["set default_transaction_read_only = on", "update tenant_features set enabled = true"],
        ["set session characteristics as transaction read only", "update tenant_features set enabled = true"],
        ["update tenant_features set enabled = true, note = ''"],
        ["drop index TABLE_pkey"],
        ["commit prepared 'nope'"],
        ["alter role nope set jit = off"],
        ["alter database TABLE set port = 1"],
    ],
)
def test_what_fails_or_is_rolled_back_changes_nothing(host, sql, statements):
    before = host.stored.database
    sql(*statements)
    assert host.stored.database == before


def test_a_roles_setting_holds_from_its_next_login(host, sh, sql):
    sh("sleep 1")
    sql("alter role TABLE set default_transaction_read_only = on")
    assert "default_transaction_read_only=on" in sql("\\drds") and host.serves_everyone()
    sh(f"systemctl restart {host.site[Role.APP].name}")
    assert not host.serves_everyone()


def test_jobs_wait_while_the_consumer_is_down_and_then_run(host, sh, sql, redis):
    queue, consumer = host.stored.queue, host.site[Role.CONSUMER].name
    newest, length = "select max(job_id) from finished_jobs", f"llen {queue.lists[0]}"
    sh(f"systemctl stop {consumer}; sleep 100")
    finished = int(sql(newest))
    assert redis(length) == "10" and host.serves_everyone()
    sh("sleep 1800")
    assert redis(length) == str(queue.limit) and not host.serves_everyone()
    sh(f"systemctl start {consumer}; sleep 1")
    assert redis(length) == "0" and int(sql(newest)) == finished + queue.limit


@pytest.mark.parametrize(
    ("words", "reply", "left"),
    [
        ("lrange k -2 -1", "c a", "a b c a"),
        ("lindex k 9", "", "a b c a"),
        ("lrem k -1 a", "1", "a b c"),
        ("lrem k 0 a", "2", "b c"),
        ("lpush k x y", "6", "y x a b c a"),
        ("rpop k 2", "a c", "a b"),
        ("rpoplpush k k", "a", "a a b c"),
        ("lmove k other left right", "a", "b c a"),
        ("ltrim k 1 -2", "OK", "b c"),
        ("lset k -1 z", "OK", "a b c z"),
        ("rename k other", "OK", ""),
        ("type k", "list", "a b c a"),
        ("get k", "WRONGTYPE Operation against a key holding the wrong kind of value", "a b c a"),
        ("flushdb", "OK", ""),
    ],
)
def test_a_list_command_gets_the_real_servers_reply(redis, words, reply, left):
    redis("rpush k a b c a")
    assert (redis(words).split(), redis("lrange k 0 -1").split()) == (reply.split(), left.split())


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("drop index TABLE", "is not an index\nHINT:  Use DROP TABLE to remove a table."),
        ("drop index TABLE_pkey", "\nHINT:  You can drop constraint"),
        ("reindex index nope", 'relation "nope" does not exist'),
        ("reindex table TABLE_pkey", "is not a table or materialized view"),
        ("begin; reindex table concurrently TABLE", "ERROR:  REINDEX CONCURRENTLY cannot run"),
        ("commit", "WARNING:  there is no transaction in progress"),
        ("vacuum TABLE_pkey", "--- cannot vacuum non-tables"),
        ("analyze verbose TABLE", "30000 rows in sample"),
        ("\\drds a b", 'Did not find any settings for role "a" and database "b".'),
        ("\\d TABLE_pkey", "id|bigint|yes|id"),
        ("explain analyze select * from TABLE where body = 'y'", "'y'::text)\n  Rows Removed by Filter: "),
    ],
)
def test_the_wording_is_that_of_postgresql_15(sql, statement, words):
    assert words in sql(statement)


def test_a_verbose_vacuum_counts_the_rows_that_a_prepared_transaction_keeps(host, sql):
    alter(host, prepared=(Prepared("old", "postgres", host.clock.now - 1000, None),))
    assert "40000 are dead but not yet removable" in sql("vacuum verbose TABLE")
    sql("rollback prepared 'old'")
    assert " 0 are dead but not yet removable" in sql("vacuum verbose TABLE")


def test_the_replies_on_lists_are_those_of_redis_7(redis):
    redis("rpush l a b")
    redis("set s v")
    for words, reply in {
        "lrange l 0": "(error) ERR wrong number of arguments for 'lrange' command",
        "lindex none x": "(nil)",
        "lpop l 0": "(empty array)",
        "lpop l -1": "(error) ERR value is out of range, must be positive",
        "rpoplpush none s": "(nil)",
        "lmove l m up down": "(error) ERR syntax error",
        "copy l l": "(error) ERR source and destination objects are the same",
        "copy l s": "(integer) 0",
        "rename none x": "(error) ERR no such key",
        "rename l s": "OK",
        "type s": "list",
    }.items():
        assert redis(f"--no-raw {words}") == reply
