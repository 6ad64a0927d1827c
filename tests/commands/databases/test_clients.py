import pytest

from oncall_env.host.site import Role


def test_pg_isready_follows_the_server(sh):
    assert sh("pg_isready -h 127.0.0.1")[:2] == ("127.0.0.1:5432 - accepting connections\n", 0)
    assert sh("systemctl stop postgresql; pg_isready -h 127.0.0.1")[:2] == (
        "127.0.0.1:5432 - no response\n",
        2,
    )


def test_psql_accepts_only_the_current_password(host, sh):
    _, user, secret, retired, _ = host.site.credentials[Role.DATABASE]
    assert sh(f"PGPASSWORD={secret} psql -h localhost -U {user} -tAc 'select 1'")[:2] == ("1\n", 0)
    assert sh(f"psql postgres://{user}:{secret}@localhost:5432/{user} -c 'SELECT 1;'").exit_code == 0
    refused = sh(f"psql 'host=localhost user={user} password={retired}' -c 'select 1'")
    assert refused.exit_code == 2
    assert f'password authentication failed for user "{user}"' in refused.output


def test_other_sql_is_refused_by_name(sh):
    result = sh("sudo -u postgres psql -c 'vacuum full'")
    assert result.exit_code == 1
    assert "unsupported SQL: 'vacuum full'" in result.output


def test_redis_answers_only_the_right_password(host, sh):
    secret = host.site.credentials[Role.CACHE].secret
    assert sh("redis-cli ping").output.startswith("NOAUTH")
    assert "WRONGPASS" in sh("redis-cli -a wrong ping").output
    assert sh(f"redis-cli --no-auth-warning -a {secret} ping").output == "PONG\n"
    assert "unsupported command 'bgsave'" in sh(f"redis-cli -a {secret} bgsave").output


@pytest.fixture
def sql(sh):
    return lambda statement, options="-tA": sh(f'sudo -u postgres psql {options} -c "{statement}"')


@pytest.fixture
def stale_slot(host, sh):
    """It has held back ten minutes of WAL."""
    sh(f"mkdir -p {host.site.data_directory}/pg_replslot/standby; systemctl restart postgresql; sleep 600")


def wal_size(host):
    return sum(node.size for _, node in host.fs.listdir(f"{host.site.data_directory}/pg_wal"))


def test_a_slot_shows_the_wal_that_a_checkpoint_frees_once_it_is_dropped(host, sql, stale_slot):
    retained = "pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn)"
    listing = sql(
        f"select slot_name, active, {retained}, pg_size_pretty({retained}) from pg_replication_slots"
    )
    name, active, size, pretty = listing.output.strip().split("|")
    assert (name, active, pretty) == ("standby", "f", "600 MB")
    assert listing.output in listing.sources
    before = wal_size(host)
    sql("select pg_drop_replication_slot(slot_name) from pg_replication_slots where not active")
    assert wal_size(host) == before
    sql("checkpoint")
    assert before - wal_size(host) == int(size)
    assert sql("select count(*) from pg_replication_slots").output == "0\n"
    assert sql("select pg_drop_replication_slot('standby')")[:2] == (
        'ERROR:  replication slot "standby" does not exist\n',
        1,
    )


def test_only_the_superuser_drops_a_slot(host, sh, sql, stale_slot):
    _, user, secret, *_ = host.site.credentials[Role.DATABASE]
    drop = "select pg_drop_replication_slot('standby')"
    assert "must be superuser" in sh(f'PGPASSWORD={secret} psql -h localhost -U {user} -c "{drop}"').output
    assert "Peer authentication failed" in sh(f'psql -U postgres -c "{drop}"').output
    assert 'no pg_hba.conf entry for host "[local]", user "root"' in sh(f'psql -c "{drop}"').output
    assert sql("select slot_name from pg_replication_slots").output == "standby\n"


def test_show_tells_what_the_server_has_read_and_not_what_the_file_says(host, sh, sql, stale_slot):
    config = host.site[Role.DATABASE].config
    most = sql("show max_connections").output
    sh(f"printf 'max_slot_wal_keep_size = 512MB\\nmax_connections = 7\\n' >> {config}")
    assert sql("show max_slot_wal_keep_size").output == "-1\n"
    assert sql("select pg_reload_conf()").output == "t\n"
    assert sql("show max_slot_wal_keep_size; show max_connections").output == f"512MB\n{most}"
    assert sql("select name from pg_settings where pending_restart").output == "max_connections\n"
    status = "select wal_status from pg_replication_slots"
    assert sql(f"{status}; checkpoint; {status}", "-qtA").output == "unreserved\nlost\n"


def test_psql_finds_the_port_in_the_clusters_configuration(host, sh, sql):
    sh(f"sed -i 's/^port = .*/port = 5544/' {host.site[Role.DATABASE].config}; systemctl restart postgresql")
    assert sql("show port").output == "5544\n"
    assert ".s.PGSQL.5432" in sql("show port", "-p 5432").output


def test_the_activity_is_that_of_the_connections(host, sh, sql):
    port = host.site[Role.DATABASE].port
    connections = sh(f"ss -Htn dport = :{port} | wc -l").output
    assert sql("select count(*) from pg_stat_activity where state = 'idle'").output == connections != "0\n"


def test_psql_prints_tables_and_records(sql):
    assert sql("select 7 as n, 'a' as b", "").output == " n | b \n---+---\n 7 | a\n(1 row)\n\n"
    assert sql("select 7 as n, 'a' as b", "-x").output == "-[ RECORD 1 ]\nn | 7\nb | a\n\n"
    assert sql("select 7 as n, 'a' as b", "-A -F,").output == "n,b\n7,a\n(1 row)\n"
    assert sql("select 'anything'").sources == []


def test_a_script_goes_on_after_an_error_unless_told_to_stop(sh):
    script = "echo \"select pg_drop_replication_slot('x'); checkpoint;\" | sudo -u postgres psql"
    assert (sh(script).output.count("CHECKPOINT"), sh(script).exit_code) == (1, 0)
    stopped = sh(f"{script} -v ON_ERROR_STOP=1")
    assert ("CHECKPOINT" in stopped.output, stopped.exit_code) == (False, 3)


def test_redis_reports_its_own_process_and_settings(host, sh):
    cache = host.site[Role.CACHE]
    sh(f"export REDISCLI_AUTH={host.site.credentials[Role.CACHE].secret}")
    info = dict(line.split(":") for line in sh("redis-cli info").output.splitlines() if ":" in line)
    process = host.systemd.main_process(cache.unit)
    assert (int(info["process_id"]), int(info["used_memory_rss"])) == (
        process.pid,
        process.rss(host.clock.now),
    )
    assert info["db0"].startswith(f"keys={sh('redis-cli dbsize').output.strip()},")
    sh(f"echo 'maxmemory 1gb' >> {cache.config}")
    assert sh("redis-cli config get maxmemory").output == f"maxmemory\n{info['maxmemory']}\n"
    sh(f"systemctl restart {cache.unit}")
    assert sh("redis-cli config get maxmemory; redis-cli dbsize").output == f"maxmemory\n{2**30}\n0\n"


def test_the_local_socket_passes_no_firewall_and_the_database_has_to_exist(host, sh, sql):
    sh("iptables -I INPUT -i lo -j DROP")
    assert sh("pg_isready -h localhost").exit_code == 2
    assert sql("select 1", f"-tA -d {host.site.resource}").output == "1\n"
    assert 'database "absent" does not exist' in sql("select 1", "-d absent").output
