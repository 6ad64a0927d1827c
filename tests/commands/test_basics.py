import pytest

from oncall_env.commands.human import human_size, parse_size
from oncall_env.commands.timespec import parse_time
from oncall_env.common.units import DAY, GB, HOUR, MINUTE
from oncall_env.host.kernel import KERNEL_RELEASE

MIDNIGHT = 1_740_873_600  # 2025-03-02
NOON = MIDNIGHT + 12 * HOUR


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2 hours ago", NOON - 2 * HOUR),
        ("-1h 15min", NOON - 75 * MINUTE),
        ("today", MIDNIGHT),
        ("yesterday", MIDNIGHT - DAY),
        ("2025-03-02 04:00", MIDNIGHT + 4 * HOUR),
        ("2025-03-02T04:00:00+02:00", MIDNIGHT + 2 * HOUR),
        ("@123", 123),
        ("2025-13-40", None),
        ("soon", None),
    ],
)
def test_times_are_read_against_the_given_clock(text, moment):
    assert parse_time(text, NOON) == moment


def test_sizes_round_up_as_gnu_tools_do():
    assert [human_size(size) for size in (1023, 1025, 10_239, 2**20 - 1)] == ["1023", "1.1K", "10K", "1.0M"]
    assert [parse_size(text) for text in ("2G", "1kB", "K", "x", "")] == [2 * GB, 1000, 1024, None, None]


def test_sleep_moves_the_clock_that_date_reads(host, sh):
    start = host.clock.now
    assert sh("sleep 1m 5; date +%s").output == f"{start + 65}\n"


@pytest.mark.parametrize("script", ["sleep 60", "sh -c 'sleep 60; echo late'", "tail -fn0 /etc/passwd"])
def test_timeout_ends_a_command_in_simulated_time(host, sh, script):
    start = host.clock.now
    assert sh(f"timeout 3 {script}")[:2] == ("", 124)
    assert host.clock.now == start + 3


def test_the_machine_names_itself(host, sh):
    assert sh("hostname; uname -snr").output == f"{host.hostname}\nLinux {host.hostname} {KERNEL_RELEASE}\n"


def test_another_user_is_bound_by_permissions(sh):
    assert sh("sudo -u postgres test -w /etc").exit_code == 1
    assert "Permission denied" in sh("su postgres -c 'echo x > /etc/x'").output


@pytest.mark.parametrize("script", ["vim /etc/hosts", "nano /etc/hosts", "man ls"])
def test_tools_that_need_a_terminal_fail_at_once(sh, script):
    assert sh(script).exit_code != 0
