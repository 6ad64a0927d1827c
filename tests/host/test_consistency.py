"""Two looks at the same thing agree."""

import re

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

ACCESS_LOG = "/var/log/nginx/access.log"
SESSIONS = "sudo -u postgres psql -Atc \"select pid from pg_stat_activity where state = 'idle'\""


def idle_for_45_seconds(host):
    host.advance(60 - host.clock.now % 60)
    host.idle(45, lambda host, script: None)


@pytest.mark.parametrize("look", ["tail -n 1", "cat", "grep HTTP", "awk 1", "cat <"])
def test_a_log_is_up_to_date_when_it_is_read(host, sh, look):
    idle_for_45_seconds(host)
    assert format_time(host.clock.now, ":%H:%M:%S ") in sh(f"{look} {ACCESS_LOG}").output.splitlines()[-1]


def test_following_a_log_shows_only_what_arrives_meanwhile(host, sh):
    idle_for_45_seconds(host)
    assert len(sh(f"timeout 2 tail -n 5 -F {ACCESS_LOG}").output.splitlines()) == 6


def test_the_operators_request_is_logged_after_earlier_ones(host, sh):
    idle_for_45_seconds(host)
    assert "curl/" in sh(f"curl -so /dev/null localhost; tail -n 1 {ACCESS_LOG}").output


def test_a_look_changes_neither_what_is_logged_nor_the_outage(host, sh):
    sh(f"systemctl stop {host.site[Role.APP].name}")
    idle_for_45_seconds(host)
    unseen = host.fork()
    sh(f"tail {ACCESS_LOG}; journalctl -n 1")
    assert host.outage_seconds == unseen.outage_seconds
    host.advance(5)
    unseen.advance(5)
    assert host.outage_seconds == unseen.outage_seconds
    assert host.fs.stat(ACCESS_LOG).size == unseen.fs.stat(ACCESS_LOG).size


def test_the_stock_rules_have_debians_schedules(sh):
    rules = dict(
        re.findall(r"pattern: /var/log/(\w+).*  (.*)", sh("logrotate -d /etc/logrotate.conf").output)
    )
    assert [rules[name] for name in ("nginx", "postgresql", "redis", "syslog")] == [
        "daily (14 rotations)",
        "weekly (10 rotations)",
        "weekly (12 rotations)",
        "weekly (4 rotations)",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_no_log_is_overdue_and_nginx_has_only_todays_errors(seed):
    host = healthy_host(seed=seed)
    assert "log needs rotating" not in open_shell(host).run("logrotate -d /etc/logrotate.conf").output
    days = {line.split()[0] for line in host.fs.text("/var/log/nginx/error.log").splitlines()}
    assert days == {format_time(host.clock.now, "%Y/%m/%d")}
    for path in ("/var/log/nginx/error.log", "/var/log/journal/system.journal"):
        assert host.fs.stat(path).mtime // DAY == host.clock.now // DAY


@pytest.mark.parametrize(
    "look",
    [
        "ps -u postgres --forest",
        "ps -eL",
        "pgrep -f idle",
        "top -bn1",
        "pstree -p",
        "ls /proc",
        "ss -tnp",
        "lsof -i",
        "pidof postgres",
        "systemctl status postgresql@15-main",
    ],
)
def test_each_database_session_is_a_process(sh, look):
    sessions = set(sh(SESSIONS).output.split())
    assert sessions
    assert sessions <= set(re.findall(r"\d+", sh(look).output))


def test_killing_a_backend_makes_its_client_connect_again(sh):
    pid = sh(SESSIONS).output.split()[0]
    assert sh(f"kill -0 {pid}; kill -0 {pid} && kill {pid}").exit_code == 0
    sessions = sh(SESSIONS).output.split()
    assert sessions
    assert pid not in sessions


def test_each_of_postgresqls_processes_leads_a_session(sh):
    assert set(sh("ps -u postgres -o stat=").output.split()) == {"Ss"}


def test_crons_past_follows_from_the_crontabs(host, sh):
    today = sh("journalctl -u cron --since today").output
    for time, job in [("01:40", "certbot"), ("02:20", "find"), ("04:17", "cron.hourly")]:
        assert re.search(rf" {time}:00 .* CMD .*{job}", today)
    assert today.count("CMD") == today.count("session opened") == today.count("session closed")
    assert (
        sh("journalctl -u cron | grep -c cron.daily").output
        == sh("grep -c cron.daily /var/log/syslog").output
    )


def test_auth_log_has_crons_sessions(sh):
    sh("sleep 1h")
    in_journal = sh("sleep 1; journalctl --facility authpriv -o cat | grep -c cron:session").output
    assert in_journal == sh("grep -c cron:session /var/log/auth.log").output != "0\n"


def test_no_two_samples_of_the_load_are_alike(sh):
    assert len(set(sh("vmstat 1 3").output.splitlines()[2:])) == 3
    assert len(set(sh("iostat -c 1 3 | grep -A 1 avg-cpu | grep '[0-9]'").output.splitlines())) == 3
    assert len(set(sh("cat /proc/loadavg").output.split()[:3])) > 1


def test_last_shows_the_runlevel_of_each_boot(sh):
    assert "runlevel (to lvl 5) " in sh("last -x").output
    assert "runlevel" not in sh("last").output


@pytest.mark.parametrize(("option", "width"), [("", 80), ("-w 100", 100), ("-w100", 100)])
def test_top_cuts_its_rows(sh, option, width):
    longest = max(sh(f"top -bcn1 {option}").output.splitlines()[7:], key=len)
    assert (len(longest), longest[-1]) == (width, "+")


def test_node_holds_its_event_loops_open(host, sh):
    pid = host.systemd.state(host.site[Role.APP].unit).pid
    links, rows = sh(f"ls -l /proc/{pid}/fd").output, sh(f"lsof -p {pid}").output
    assert links.count("anon_inode:[eventpoll]") == rows.count("[eventpoll]") == 3
    assert links.count("pipe:") == rows.count("FIFO") == 8
    assert sh("lsof +L1").output == ""
