"""Past each limit comes a clear refusal, and the episode goes on. docs/limits.md lists them."""

import pytest

from oncall_env.shell.wording import RUNAWAY
from tests.playing import finish, run, start

LARGE = "yes 12345678 | head -9000"  # 81 KB
UNIT = "printf '[Service]\\nExecStart=/bin/true\\n' > /etc/systemd/system/a$i.service"


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("echo " + "a" * 70_000, "longer than 65536 characters"),
        ("seq 9000", "characters cut"),
        (f'ls "$({LARGE})"', "Argument list too long"),
        ("while :; do :; done", RUNAWAY),
        ("while :; do id; done", RUNAWAY),
        ("sleep 1d; sleep 1d; id", RUNAWAY),
        ("find -L / $(yes / | head -99) -name x", RUNAWAY),
        ("sudo " * 30 + "id", RUNAWAY),
        ("echo 'sudo bash /tmp/a' > /tmp/a; bash /tmp/a", "Resource temporarily unavailable"),
        ("find / " + "! " * 5000 + "-true", "nested too deeply"),
        ("find / -name " + "a" * 2000, "more than 1024 characters"),
        ("dd if=/dev/zero of=/tmp/a bs=1G count=1024", "No space left on device"),
        ("cat /dev/zero > /tmp/a; for i in $(seq 40); do cp /tmp/a /tmp/$i; done", "Disk quota exceeded"),
        ("mkdir -p /tmp" + "/a" * 70, "File name too long"),
        (f"cd /tmp; mkdir -p {'a/' * 40} {'b/' * 40}; mv a {'b/' * 40}", "File name too long"),
        ("cd /tmp; ln -s a b; ln -s b a; cat a", "Too many levels of symbolic links"),
        (f"{LARGE} > /etc/nginx/nginx.conf; nginx -t", "File too large"),
        (f"{LARGE} | crontab -", "File too large"),
        (f"for i in $(seq 56); do {UNIT}; systemctl start a$i; done", "Too many units"),
        ("for i in $(seq 11); do systemd-run --on-active=1h true; sleep 11; done", "Too many timers"),
    ],
    ids=lambda text: text[:30],
)
def test_a_limit_is_a_refusal(command, refusal):
    episode = start("host", seed=1)
    assert refusal in run(episode, command).output
    assert run(episode, "echo alive").output == "alive\n"
    assert finish(episode).grade


def test_no_more_files_can_be_made_past_the_limit(host, sh, monkeypatch):
    monkeypatch.setattr("oncall_env.host.filesystem.MAX_INODES", len(host.fs.inodes) + 1)
    assert sh("touch /tmp/a /tmp/b").output == "touch: cannot touch '/tmp/b': No space left on device\n"


def test_no_more_processes_start_past_the_limit(host, sh, monkeypatch):
    monkeypatch.setattr("oncall_env.commands.applications.by_hand.MAX_PROCESSES", len(host.processes.table))
    assert sh("node /opt/a.js &").output == "node: fork: Resource temporarily unavailable\n"


def test_cron_takes_only_so_many_jobs(host, sh):
    sh("seq 50 | sed 's/^/* * * * * root echo /' > /etc/cron.d/a")
    assert len(host.cron.added_jobs()) == 20


def test_a_runaway_job_holds_back_the_agents_other_jobs_but_not_the_hosts():
    episode = start("host", seed=1)
    run(
        episode,
        "printf '* * * * * root %s\\n' 'while :; do id; done' 'touch /tmp/a' > /etc/cron.d/a; sleep 60",
    )
    assert "can't fork" in run(episode, "journalctl -u cron -n 5").output
    assert run(episode, "ls /tmp/a").exit_code
    assert not any("weeks to come" in reason for reason in finish(episode).grade.reasons)


def test_counted_work_ends_a_line_at_the_same_point_each_time():
    command = "for i in $(seq 999); do echo $i; find /usr -name x; done"
    first, second = (run(start("host", seed=1), command).output for _ in range(2))
    assert first == second
    assert first.endswith(RUNAWAY)


@pytest.mark.parametrize(
    "command",
    [
        "grep -r password /",
        "ls -lR /; du -a /; find / -size +1M",
        "sleep 1d; df",
        "tar czf /tmp/a.tgz /etc /usr",
    ],
)
def test_heavy_but_honest_work_is_not_killed(command):
    assert RUNAWAY not in run(start("host", seed=1, difficulty=3), command).output
