"""Cron, and the ticks in which time passes."""

from oncall_env.commands import open_shell
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host


def run_script(host, script):
    open_shell(host).run(script)


def test_a_cron_job_runs_on_schedule_while_cron_does(host, sh):
    sh("echo '*/10 * * * * date +\\%M >> /tmp/runs' | crontab -")
    host.run_for(1800, run_script)
    sh("systemctl stop cron")
    host.run_for(1800, run_script)
    minutes = host.fs.text("/tmp/runs").split()
    assert len(minutes) == 3
    assert all(minute.endswith("0") for minute in minutes)


def test_idling_writes_as_much_log_as_waiting():
    idle, busy = healthy_host(), healthy_host()
    for _ in range(9):
        idle.idle(15, run_script)
    idle.advance(1)
    busy.advance(136)
    log = idle.site[Role.PROXY].log.replace("error", "access")
    assert idle.fs.stat(log).size == busy.fs.stat(log).size


def test_idle_time_is_not_logged_as_if_it_followed_a_change(host, sh):
    host.advance(60 - host.clock.now % 60)
    host.idle(45, run_script)
    sh(f"systemctl stop {host.site[Role.APP].name}")
    host.idle(5, run_script)
    assert host.outage_seconds == 5
