"""Which of cron's commands only start units, and when they do."""

import pytest

from oncall_env.host.cron_starts import all_starts, timed_starts


def test_sleeps_add_up():
    command = "systemctl start a b.service; sleep 15m && /bin/systemctl start c; sleep 5; systemctl start d"
    assert timed_starts(command) == (("a", 0), ("b", 0), ("c", 900), ("d", 905))


@pytest.mark.parametrize(
    "command",
    [
        "flock /etc/nologin systemctl start a",
        "sleep 5 || systemctl start a",
        "(sleep 5; systemctl start a) &",
        'flock -w 60 /run/lock/x bash -c "systemctl start --wait a; sleep 0.5"',
    ],
)
def test_a_start_may_have_no_known_time(command):
    assert not timed_starts(command) and all_starts(command) == {"a"}


@pytest.mark.parametrize(
    "ending",
    ["; id", " $(id)", " > /etc/passwd", " >/dev/nullx", "; flock /tmp/x /tmp/x", "; sh -c 'id'", " | sh"],
)
def test_anything_more_is_code(ending):
    command = f"systemctl start a{ending}"
    assert not timed_starts(command) and all_starts(command) is None


@pytest.mark.parametrize(("schedule", "then"), [("* * * * *", "sleep 60"), ("@reboot", "reboot")])
def test_cron_goes_on_while_a_line_sleeps(host, sh, schedule, then):
    line = f"{schedule} root sleep 10m; systemctl start redis-server"
    sh(f"systemctl disable --now redis-server; echo '{line}' > /etc/cron.d/later; {then}")
    assert sh("sleep 400; systemctl is-active redis-server").exit_code != 0
    assert sh("sleep 300; systemctl is-active redis-server").exit_code == 0
