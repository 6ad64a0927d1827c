"""SELECT on the host. Where no world is involved, each answer is the one that PostgreSQL 15 gives."""

import shlex

import pytest


@pytest.fixture
def sql(host, sh):
    def ask(statement, options="-tA"):
        statement = shlex.quote(statement.replace("TABLE", host.site.resource))
        return sh(f"sudo -u postgres psql -d {host.site.resource} {options} -c {statement}")

    return ask


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        ("select 7/2, -7/2, 7%3, 7.0/3, round(2/3.0, 2), 5::float/2", "3|-3|1|2.3333333333333333|0.67|2.5"),
        (
            "select interval '90 s', '5 min'::interval * 2, interval '1 day 2 hours'",
            "00:01:30|00:10:00|1 day 02:00:00",
        ),
        (
            "select extract(epoch from now() - (now() - interval '1 min')), now() - now() < '1s'",
            "60.000000|t",
        ),
        ("select 1.5::int, 1.234::numeric(5,2), 't'::bool, '0/10'::pg_lsn - '0/1'", "2|1.23|t|15"),
        (
            "select '2024-01-01'::timestamp + interval '1h', '2024-01-02'::date - '2024-01-01'",
            "2024-01-01 01:00:00|1",
        ),
        ("select null = 1, 2 not in (1, null), true or null, null is distinct from 1", "||t|t"),
        ("select 'ab' like 'a_', 'Ab' not ilike 'a%', 'abc' ~ '^a.*c$', 1 <> all(array[2])", "t|f|t|t"),
        ("select case 1 when 2 then 'a' else 'b' end, coalesce(null, 2), 'a' || 1", "b|2|a1"),
        ("select regexp_replace('a   b', '\\s+', ' ', 'g'), pg_size_pretty(20971008::bigint)", "a b|20 MB"),
        (
            "select x, count(*), sum(x), count(*) filter (where x > 1) "
            "from (values (1), (2), (2), (null)) v(x) "
            "group by 1 having count(*) > 0 order by x desc nulls last",
            "2|2|4|2 1|1|1|0 |1||0",
        ),
        (
            "with a as (select g from generate_series(1, 3) g) "
            "select a.g, b.g from a left join a b on b.g = a.g + 1 order by 1",
            "1|2 2|3 3|",
        ),
        ("select 1 union select 1 union all select 2 order by 1 desc", "2 1"),
        ("select distinct g % 2 as odd from generate_series(1, 5) g order by odd offset 1", "1"),
        ("select g, (select count(*) from generate_series(1, g)) from generate_series(1, 2) g", "1|1 2|2"),
        ("select string_agg(g::text, ',' order by g desc), max(g) from generate_series(1, 3) g", "3,2,1|3"),
        ("select count(*), max(g) from generate_series(1, 0) g", "0|"),
        (
            "select rolname from pg_roles where oid in (select datdba from pg_database) and rolsuper",
            "postgres",
        ),
        (
            "select mode from pg_locks l join pg_stat_activity a on a.pid = l.pid "
            "where relation = 'pg_locks'::regclass",
            "AccessShareLock",
        ),
        ("select count(*) from pg_stat_activity where state is null", "5"),
    ],
)
def test_a_query_gives_the_real_servers_rows(sql, statement, rows):
    assert sql(statement).output.replace("\n", " ") == f"{rows} "


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (
            "select nope from pg_locks",
            'column "nope" does not exist\nLINE 1: select nope from pg_locks\n' + " " * 15 + "^",
        ),
        ("select * from nope", 'relation "nope" does not exist'),
        ("select pid, count(*) from pg_locks", 'column "pg_locks.pid" must appear in the GROUP BY clause'),
        ("select pid from pg_locks, pg_stat_activity", 'column reference "pid" is ambiguous'),
        ("select 1/0", "division by zero"),
        ("select now() > 1", "operator does not exist: timestamp with time zone > integer"),
        ("selec 1", 'syntax error at or near "selec"'),
        ("select 1; alter system reset all", "ALTER SYSTEM cannot run inside a transaction block"),
        ("alter system set work_mem = 1", "1 kB is outside the valid range"),
        ("set max_connections = 1", 'parameter "max_connections" cannot be changed without restarting'),
    ],
)
def test_a_mistake_gets_the_real_servers_error(sql, statement, message):
    result = sql(statement)
    assert result.exit_code == 1 and f"ERROR:  {message}" in result.output


@pytest.mark.parametrize(
    "statement",
    [
        "delete from TABLE",
        "with gone as (delete from TABLE returning id) select * from gone",
        "select * into copy from TABLE",
        "select id from TABLE limit 1 for update",
        "select rank() over () from pg_locks",
        "select * from pg_proc",
        "select short_desc from pg_settings",
        "select pg_read_file('/etc/passwd')",
        "select count(distinct body) from TABLE",
        "select count(*) from generate_series(1, 9999) a, generate_series(1, 9999) b",
        "with recursive a as (select 1 union all select 1 from a) select * from a",
        "select 'a' ~ '(a*)*b'",
        "select " + "(" * 50 + "1" + ")" * 50,
        "select 1" + "+1" * 500,
    ],
)
def test_what_is_not_simulated_or_too_much_work_is_refused(host, sql, statement):
    assert sql(statement).output.startswith("psql: unsupported SQL: ")
    assert not host.changes.entries


def test_the_table_grows_with_users_writes_and_is_read_by_its_order(host, sh, sql):
    count, newest = sql("select count(*), max(id) from TABLE").output.strip().split("|")
    assert count == newest == sql("select id from TABLE order by created_at desc limit 1").output.strip()
    sh("sleep 70")
    recent = "select count(*) from TABLE where created_at > now() - interval '70 s'"
    assert int(sql(f"select count(*) from TABLE where id > {newest}").output) == 30
    assert int(sql(recent).output) in (29, 30)
    sh("systemctl stop nginx; sleep 120")
    assert sql(recent).output == "0\n"


def test_rows_are_found_by_a_list_of_ids(sql):
    ids = "id in (7001, 3, null, 7001, 999999999)"
    assert sql(f"select id from TABLE where {ids} order by id desc").output == "7001\n3\n"
    assert sql(f"select count(*) from TABLE where {ids} and id > 3").output == "1\n"


def test_sizes_are_those_of_the_files(host, sh, sql):
    on_disk = sum(node.size for _, node in host.fs.listdir(f"{host.site.data_directory}/base/16384"))
    assert int(sql("select pg_total_relation_size('TABLE')").output) == on_disk
    assert int(sql("select pg_database_size('TABLE') - pg_database_size('postgres')").output) == on_disk


def test_a_plan_uses_the_index_only_for_the_id(sql):
    assert sql("explain select * from TABLE where id = 1").output.startswith("Index Scan using")
    steps = sql("explain analyze select * from TABLE order by created_at limit 3").output
    assert steps.startswith("Limit") and steps.index("Sort") < steps.index("Seq Scan") < steps.index(
        "Execution"
    )


def test_an_ended_session_comes_back_with_another_pid(host, sh, sql):
    idle = "from pg_stat_activity where state = 'idle'"
    before = sql(f"select pid {idle}").output
    assert sql(f"select pg_terminate_backend(pid) {idle}").output == "t\n"
    assert sql(f"select pid {idle}").output not in ("", before) and host.serves_users()
    assert "is not a PostgreSQL backend process" in sql(f"select pg_cancel_backend({before})").output
    assert sql("select pg_terminate_backend(pg_backend_pid())").exit_code == 2


def test_alter_system_takes_a_reload(sql):
    sql("alter system set work_mem = '8MB'")
    assert sql("show work_mem").output == "4MB\n"
    sql("select pg_reload_conf()")
    assert sql("show work_mem; set work_mem to 64; show work_mem", "-qtA").output == "8MB\n64kB\n"


def test_descriptions_are_laid_out_as_psql_does(host, sql):
    assert sql("\\l", "").output.count("| =c/postgres          +\n") == 2
    assert sql("\\dt").output == f"public|{host.site.resource}|table|{host.site.resource}\n"
    assert sql("\\d TABLE", "").output.endswith('_pkey" PRIMARY KEY, btree (id)\n\n')
    assert sql("\\d nope")[:2] == ('Did not find any relation named "nope".\n', 1)
    assert sql("select 1 as a, 'x,y' as b", "--csv").output == 'a,b\n1,"x,y"\n'


@pytest.mark.parametrize(
    "statement",
    [
        "select pid as forged from pg_locks",
        "select a from (values ('forged')) v(a)",
        "select * from lower('FORGED')",
        "select a from (select 'forged' as a) b",
        "select substr(query, 50) from pg_stat_activity where 'aaaaaaaaaaaaaaaaaaaaaaaaa forged' > ''",
        "set application_name = forged; select setting from pg_settings",
        "set application_name = forged; show application_name",
        "\\echo forged",
    ],
)
def test_what_a_statement_makes_up_is_no_evidence(sql, statement):
    result = sql(statement, "")
    assert "forged" in result.output and "forged" not in "".join(result.sources)
