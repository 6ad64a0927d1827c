import pytest

from oncall_env.commands import executables
from oncall_env.host.programs import postgres


def test_every_binary_on_the_path_is_a_command(host):
    files = {
        f"{folder}/{name}" for folder in ("/usr/bin", "/usr/sbin") for name, _ in host.fs.listdir(folder)
    }
    assert files - executables().keys() == {"/usr/sbin/init"}


@pytest.mark.parametrize(
    ("script", "version"),
    [("redis-server --version", "v=7.0.15"), (f"{postgres.EXECUTABLE} -V", "15.10"), ("sshd -V", "9.2")],
)
def test_a_daemon_tells_its_version(sh, script, version):
    assert version in sh(script).output


def test_a_daemon_started_by_hand_points_to_systemd(sh):
    refusal = "redis-server: unsupported: starting outside systemd; use 'systemctl start redis-server'\n"
    assert sh("redis-server /etc/redis/redis.conf")[:2] == (refusal, 1)
    assert sh("sshd -d")[:2] == ("sshd: unsupported option '-d'\n", 1)


def test_sshd_lists_the_settings_in_force(sh):
    assert sh("sshd -t")[:2] == ("", 0)
    listed = sh("echo 'Port 2222' >> /etc/ssh/sshd_config; sshd -T").output.splitlines()
    assert {"port 2222", "listenaddress 0.0.0.0:2222", "passwordauthentication no"} <= set(listed)
    assert {"permitrootlogin without-password", "maxstartups 10:30:100"} <= set(listed)


@pytest.mark.parametrize(
    ("line", "complaint", "status"),
    [
        ("Foo yes", "s: line 1: Bad configuration option: Foo\ns: terminating, 1 bad configuration", 255),
        ("UsePAM=x", 's line 1: unsupported option "x".', 255),
        ("Port x", "s line 1: Badly formatted port number.", 255),
        ("Port", 's line 1: no argument after keyword "Port"', 255),
        ("Match User qa", "sshd: unsupported: checking 'Match'", 1),
    ],
)
def test_sshd_finds_what_is_wrong_with_a_config(sh, line, complaint, status):
    result = sh(f"echo '{line}' > s; sshd -t -f s")
    assert result.output.startswith(complaint)
    assert result.exit_code == status


def test_rsyslogd_passes_plain_rules_and_refuses_to_judge_others(sh):
    assert sh("rsyslogd -N1").output.endswith("End of config validation run. Bye.\n")
    result = sh("echo 'kern.loud /var/log/x' >> /etc/rsyslog.conf; rsyslogd -N1")
    assert result[:2] == ("rsyslogd: unsupported: checking line 4, which is no plain rule for a file\n", 1)
