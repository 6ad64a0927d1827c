import pytest

from oncall_env.host.site import Role


@pytest.fixture
def redis(host, sh):
    sh(f"export REDISCLI_AUTH={host.site.credentials[Role.CACHE].secret}")
    return lambda words: sh(f"redis-cli {words}").output.rstrip("\n")


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("config get 'maxmemory-s*'", "maxmemory-samples\n5"),
        ("config get absent", ""),
        ("config set foo 1", "ERR Unknown option or number of arguments for CONFIG SET - 'foo'"),
        (
            "config set databases 3",
            "ERR CONFIG SET failed (possibly related to argument 'databases') - can't set immutable config",
        ),
        ("foo a", "ERR unknown command 'foo', with args beginning with: 'a' "),
        ("get", "ERR wrong number of arguments for 'get' command"),
        ("slowlog len", "0"),
        ("ttl absent", "-2"),
        ("echo -n", "-n"),
        ("--no-raw get absent", "(nil)"),
        ("--no-raw scan 0 match absent count 9999", '1) "0"\n2) (empty array)'),
        ("client kill 192.0.2.1:1", "ERR No such client"),
    ],
)
def test_a_command_gets_the_real_servers_reply(redis, words, reply):
    assert redis(words) == reply


def test_every_way_to_count_the_keys_agrees(sh, redis):
    count, keys = redis("dbsize"), redis("--scan").split()
    assert len(set(keys)) == int(count) > 0 and sorted(keys) == redis("scan 0 count 9999").split()[1:]
    assert f"db0:keys={count}," in redis("info keyspace") and f"Sampled {count} keys" in redis("--bigkeys")
    assert (redis(f"type {keys[-1]}"), redis(f"ttl {keys[-1]}")) == ("string", "300")
    assert (redis(f"del {keys[-1]} absent"), redis(f"exists {keys[-1]}")) == ("1", "0")
    assert (redis("flushall"), redis("dbsize")) == ("OK", "0")
    sh("sleep 10")
    assert redis("dbsize") == "30"


def test_a_key_lasts_until_it_expires_and_only_in_its_database(sh, redis):
    assert (redis("set a 1 ex 20"), redis("set a 2 nx"), redis("incr a"), redis("-n 1 get a")) == (
        "OK",
        "",
        "2",
        "",
    )
    assert redis("llen a").startswith("WRONGTYPE")
    sh("sleep 20")
    assert redis("get a") == ""


def test_config_set_lasts_through_a_restart_only_once_it_is_rewritten(sh, redis):
    for rewrites, expected in ((False, 10), (True, 20)):
        redis("config set hz 20")
        assert "configured_hz:20" in redis("info server")
        redis("config rewrite" if rewrites else "ping")
        sh("systemctl restart redis-server")
        assert redis("config get hz") == f"hz\n{expected}"


def test_a_new_password_holds_at_once_and_a_rewritten_user_line_outranks_the_file(host, sh, redis):
    redis("config rewrite")
    sh(f"sed -i 's/^requirepass .*/requirepass other/' {host.site[Role.CACHE].config}")
    sh("systemctl restart redis-server")
    assert redis("ping") == "PONG"
    redis("config set requirepass new")
    assert "WRONGPASS" in redis("ping") and redis("--no-auth-warning -a new ping") == "PONG"


def test_a_killed_client_connects_again(redis):
    first = redis("client list").splitlines()[0]
    assert " age=0 " not in first and redis(f"client kill {first.split()[1].removeprefix('addr=')}") == "OK"
    assert " age=0 " in redis("client list").splitlines()[0]


def test_what_the_operator_stored_is_no_evidence(sh, redis):
    result = sh("redis-cli set a forged; redis-cli get a; redis-cli ping forged; redis-cli info")
    assert result.sources and "forged" not in "".join(result.sources)
