"""PostgreSQL and Redis check their configs. The messages are those of the real 15 and 7.0."""

import pytest

from oncall_env.host.programs.postgres.values import SETTINGS, shown, value_of
from oncall_env.host.programs.redis import config as redis_config
from oncall_env.host.site import Role

FOLDER = "/etc/postgresql/15/main"
POSTGRES, HBA, REDIS = f"{FOLDER}/postgresql.conf", f"{FOLDER}/pg_hba.conf", "/etc/redis/redis.conf"


def is_up(host, role):
    return bool(host.systemd.main_process(host.site[role].unit))


@pytest.fixture
def show(sh):
    return lambda name: sh(f"sudo -u postgres psql -tAc 'show {name}'").output.strip()


@pytest.mark.parametrize(
    ("path", "line", "message"),
    [
        (POSTGRES, "max_conections = 2", f'parameter "max_conections" in file "{POSTGRES}" line'),
        (POSTGRES, "work_mem = banana", 'invalid value for parameter "work_mem": "banana"'),
        (POSTGRES, "work_mem = 8mb", 'Valid units for this parameter are "B", "kB", "MB", "GB", and "TB".'),
        (POSTGRES, "work_mem = 1", '1 kB is outside the valid range for parameter "work_mem" (64 ..'),
        (POSTGRES, "work_mem = 8 MB", 'near token "MB"'),
        (POSTGRES, "log_directory = /var/log", 'near token "/"'),
        (POSTGRES, "fsync", "near end of line"),
        (POSTGRES, "fsync = o", 'parameter "fsync" requires a Boolean value'),
        (POSTGRES, "wal_level = x", "Available values: minimal, replica, logical."),
        (POSTGRES, "block_size = 8192", 'parameter "block_size" cannot be changed'),
        (POSTGRES, "max_connections = 1", "(3) must be less than max_connections (1)"),
        (POSTGRES, "wal_level = minimal", "WAL streaming (max_wal_senders > 0) requires"),
        (POSTGRES, "shared_buffers = 900GB", "could not map anonymous shared memory"),
        (POSTGRES, "shared_preload_libraries = 'foo'", 'could not access file "foo"'),
        (POSTGRES, "ssl = on", 'could not load server certificate file "server.crt"'),
        (POSTGRES, "listen_addresses = '192.0.2.1'", "could not create any TCP/IP sockets"),
        (POSTGRES, "include 'absent'", f'could not open configuration file "{FOLDER}/absent"'),
        (POSTGRES, "include 'postgresql.conf'", "configuration file recursion"),
        (HBA, "host all all 127.0.0.1/32 banana", 'invalid authentication method "banana"'),
        (HBA, "host all all 127.0.0.1 md5", 'invalid IP mask "md5"'),
        (HBA, "local all all", "end-of-line before authentication method"),
    ],
)
def test_postgres_does_not_start_on_a_wrong_config(host, sh, path, line, message):
    host.fs.append(path, f"{line}\n".encode())
    sh("systemctl restart postgresql")
    assert not is_up(host, Role.DATABASE)
    assert message in host.fs.text(host.site[Role.DATABASE].log)


def test_the_last_value_wins_across_includes_and_the_auto_file(host, sh, show):
    sh(f"cd {FOLDER}; mkdir conf.d; printf 'work_mem = 5MB\\nLOCK_TIMEOUT 60000' > conf.d/a.conf")
    sh("date > conf.d/b")
    sh(f"printf \"work_mem = wrong\\ninclude_dir 'conf.d'\\ninclude_if_exists 'absent'\\n\" >> {POSTGRES}")
    sh("systemctl restart postgresql")
    assert (show("work_mem"), show("lock_timeout")) == ("5MB", "1min")
    sh(f"echo \"work_mem = '6 MB'\" >> {host.site.data_directory}/postgresql.auto.conf")
    sh("systemctl reload postgresql")
    assert show("work_mem") == "6MB"


@pytest.mark.parametrize(
    ("line", "work_mem", "verdict"), [("fsync = maybe", "8MB", "unaffected"), ("fsnyc = on", "4MB", "no")]
)
def test_a_reload_passes_over_a_wrong_value_but_not_a_wrong_name(host, sh, show, line, work_mem, verdict):
    sh(f"printf 'work_mem = 8MB\\n{line}\\n' >> {POSTGRES}; systemctl reload postgresql")
    assert (show("work_mem"), show("fsync")) == (work_mem, "on")
    assert f"contains errors; {verdict} changes were applied" in host.fs.text(host.site[Role.DATABASE].log)


def test_a_reload_keeps_the_access_rules_unless_the_new_ones_are_sound(host, sh):
    sh(f"sed -i '1i host all all all rejetc' {HBA}; systemctl reload postgresql")
    assert host.serves_users() and "pg_hba.conf was not reloaded" in host.fs.text(
        host.site[Role.DATABASE].log
    )
    sh(f"sed -i '1c host other all all reject\\nhost all all 10.0.0.0 255.0.0.0 reject' {HBA}")
    sh("systemctl reload postgresql")
    assert host.serves_users()
    sh(f"sed -i '1i host sameuser all 127.0.0.0/8 reject' {HBA}; systemctl reload postgresql")
    assert not host.serves_users()


def test_every_default_is_a_value_that_its_setting_accepts():
    for setting in SETTINGS.values():
        if setting.context != "internal":
            assert value_of(setting, shown(setting, setting.default)) == setting.default
    for setting in redis_config.SETTINGS.values():
        if setting.name not in ("replicaof", "slaveof"):
            assert redis_config.value_of(setting, [setting.default]) == setting.default


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("maxmemroy 1gb", ">>> 'maxmemroy 1gb'\nBad directive or wrong number of arguments"),
        ("maxmemory 1gb # more", "wrong number of arguments"),
        ("maxmemory much", "argument must be a memory value"),
        ("port 70000", "argument must be between 0 and 65535 inclusive"),
        ("appendonly on", "argument must be 'yes' or 'no'"),
        ("loglevel info", "must be one of the following: debug, verbose, notice, warning"),
        ('requirepass "open', "Unbalanced quotes in configuration line"),
        ("save 60", "Invalid save parameters"),
        ("dir /absent", "No such file or directory"),
        ("include /absent", "can't open config file '/absent'"),
        ("bind 192.0.2.1", "bind: Cannot assign requested address"),
    ],
)
def test_redis_does_not_start_on_a_wrong_config(host, sh, line, message):
    host.fs.append(REDIS, f"{line}\n".encode())
    assert sh("systemctl restart redis-server").exit_code == 1
    assert message in sh(f"journalctl -u redis-server -o cat; cat {host.site[Role.CACHE].log}").output


def test_redis_follows_includes_and_may_lack_an_address_with_a_dash(host, sh):
    sh("echo 'PORT \"6400\"' > /etc/redis/a.inc")
    sh(f"printf 'bind 127.0.0.1 -192.0.2.1 -::1\\ninclude /etc/redis/*.inc\\n' >> {REDIS}")
    sh("systemctl restart redis-server")
    assert [each[:2] for each in host.systemd.main_process("redis-server.service").listens] == [
        ("127.0.0.1", 6400)
    ]
