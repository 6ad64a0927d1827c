from datetime import UTC, datetime

import pytest

from oncall_env.host.unit_calendar import parse_calendar


def timer(*lines):
    folder = "/etc/systemd/system"
    text = "\\n".join(["[Timer]", *lines, "[Install]", "WantedBy=timers.target"])
    return (
        f"printf '[Service]\\nType=oneshot\\nExecStart=/bin/sh -c \"echo >> /tmp/runs\"\\n' "
        f"> {folder}/x.service; "
        f"printf '{text}\\n' > {folder}/x.timer; touch /tmp/runs; systemctl enable -q --now x.timer"
    )


@pytest.mark.parametrize(
    ("text", "normalized", "upcoming"),
    [
        ("daily", "*-*-* 00:00:00", "2027-01-01 00:00:00"),
        ("Mon..Fri 9:30", "Mon..Fri *-*-* 09:30:00", "2026-12-31 09:30:00"),
        ("*:0/15", "*-*-* *:00/15:00", "2026-12-31 03:45:00"),
        ("weekly", "Mon *-*-* 00:00:00", "2027-01-04 00:00:00"),
        ("saturday *-*-1..7 6,18:00", "Sat *-*-01..07 06,18:00:00", "2027-01-02 06:00:00"),
        ("2030-02-03 04:05:06 UTC", "2030-02-03 04:05:06", "2030-02-03 04:05:06"),
    ],
)
def test_calendar_expressions(text, normalized, upcoming):
    calendar, now = parse_calendar(text), int(datetime(2026, 12, 31, 3, 41, tzinfo=UTC).timestamp())
    assert str(calendar) == normalized
    assert f"{datetime.fromtimestamp(calendar.next_after(now), UTC):%Y-%m-%d %H:%M:%S}" == upcoming


@pytest.mark.parametrize("text", ["", "bad", "25:00", "*-13-01", "0 3 * * *", "*:0/0", "Sun..Mon"])
def test_what_is_no_calendar_expression(text):
    assert parse_calendar(text) is None


@pytest.mark.parametrize(
    ("lines", "runs"),
    [
        (["OnCalendar=*:0/10"], 6),
        (["OnActiveSec=5min"], 1),
        (["OnBootSec=1min", "OnUnitActiveSec=25min"], 3),
        (["OnUnitActiveSec=1min"], 0),
        (["OnCalendar=2020-01-01"], 0),
    ],
)
def test_how_often_a_timer_elapses_in_an_hour(host, sh, lines, runs):
    assert sh(f"{timer(*lines)}; sleep 1h").exit_code == 0
    assert host.fs.text("/tmp/runs").count("\n") == runs


def test_a_timer_without_a_valid_time_is_refused(sh):
    assert "bad unit file setting" in sh(timer("OnCalendar=nightly")).output


def test_an_enabled_timer_is_listed_after_a_reboot(sh):
    sh(f"{timer('OnCalendar=daily')}; reboot")
    assert sh("systemctl list-timers --no-legend x.timer").output.split()[2] == "00:00:00"


def test_logs_are_rotated_by_their_timer(sh):
    assert " ago " in sh("systemctl list-timers logrotate.timer").output
    assert "Finished logrotate.service" in sh("sleep 1d; journalctl -u logrotate").output
    assert sh("echo x >> /var/log/syslog; sed -i s/weekly/daily/ /etc/logrotate.d/rsyslog").exit_code == 0
    assert sh("sleep 1d; ls /var/log/syslog.1").exit_code == 0


def test_cron_runs_the_scripts_that_run_parts_takes(sh):
    sh('cd /etc/cron.hourly; for n in a b.sh c; do echo "echo $n >> /tmp/runs" > $n; done; chmod +x a b.sh')
    assert sh("run-parts --test /etc/cron.hourly").output == "/etc/cron.hourly/a\n"
    assert sh("sleep 2h; cat /tmp/runs").output == "a\na\n"
