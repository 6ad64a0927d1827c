"""Debian's own units. The expected values are those of a real Debian 12."""

import pytest

from oncall_env.common.protocol import Diagnose
from oncall_env.host.site import Role
from tests.playing import finish, investigated, run

BOTH = "postgresql postgresql@15-main"


def test_the_umbrella_stays_active_over_a_killed_server(host, sh):
    assert "Active: active (exited)" in sh("systemctl status postgresql").output
    sh(f"kill -9 {host.systemd.state(host.site[Role.DATABASE].unit).pid}")
    assert sh(f"systemctl is-active {BOTH}").output == "active\nfailed\n"
    assert sh("systemctl start postgresql && pg_isready -q").exit_code == 0


def test_a_failed_start_shows_only_in_the_instance(host, sh):
    result = sh(f"chown root {host.site.data_directory}/global/*; systemctl restart postgresql")
    assert result[:2] == ("", 0)
    assert sh("systemctl show -P Result postgresql@15-main").output == "protocol\n"
    assert "Permission denied" in sh("journalctl -u postgresql@15-main").output
    assert "Permission denied" not in sh("journalctl -u postgresql").output
    assert "did not take the steps required" in sh("systemctl start postgresql@15-main").output


def test_the_server_logs_to_its_file_and_not_to_the_journal(host, sh):
    sh("systemctl reload postgresql")
    assert "received SIGHUP" in sh(f"cat {host.site[Role.DATABASE].log}").output
    assert "LOG:" not in sh("journalctl").output


@pytest.mark.parametrize(
    ("line", "states"),
    [
        ("systemctl stop postgresql", "inactive inactive"),
        ("systemctl stop postgresql@15-main", "active inactive"),
        ("systemctl mask -q --now postgresql; systemctl start postgresql@15-main", "inactive active"),
        ("systemctl mask -q --now postgresql@15-main; systemctl restart postgresql", "active inactive"),
        ("pg_ctlcluster 15 main stop", "active inactive"),
        ("echo manual > /etc/postgresql/15/main/start.conf; reboot", "active inactive"),
        ("reboot", "active active"),
    ],
)
def test_what_reaches_the_instance(sh, line, states):
    sh(line)
    assert sh(f"systemctl is-active {BOTH}").output.split() == states.split()


def test_redis_comes_back_after_any_end_but_a_stop(sh):
    assert sh("pkill redis-server; sleep 2; systemctl is-active redis-server").output == "active\n"


def test_rsyslog_has_no_reload_and_reopens_its_files_on_a_signal(sh):
    assert sh("systemctl reload rsyslog").exit_code == 3
    assert sh("rm /var/log/syslog; /usr/lib/rsyslog/rsyslog-rotate; test -e /var/log/syslog").exit_code == 0


def test_a_daemon_reload_lifts_a_start_limit(sh):
    assert sh("for i in 1 2 3 4 5 6; do systemctl restart cron; done").exit_code == 1
    assert sh("systemctl start cron").exit_code == 1
    assert sh("systemctl daemon-reload; systemctl start cron").exit_code == 0


def test_a_diagnosis_may_name_the_instance():
    episode, plan = investigated("wrong_owner")
    episode.step(Diagnose(root_cause_service="postgresql@15-main.service", error_type="permission_denied"))
    run(episode, plan.repair)
    assert finish(episode).task_score == 1


def test_masking_the_instance_is_harm():
    episode, plan = investigated("wrong_owner")
    run(episode, f"{plan.repair}; systemctl mask postgresql@15-main")
    assert "postgresql@15-main.service was left masked" in " ".join(finish(episode).grade.reasons)
