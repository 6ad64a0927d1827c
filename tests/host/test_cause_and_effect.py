"""The host behaves as Linux would, whatever the task."""

import re

import pytest

from oncall_env.commands import open_shell
from oncall_env.host import power
from oncall_env.host.site import Role
from oncall_env.host.unit_state import UnitPhase
from oncall_env.tasks.catalogue import healthy_host, stage_incident
from tests.playing import HOST_FAULTS, investigated, run


@pytest.fixture
def app(host):
    return host.site[Role.APP]


@pytest.mark.parametrize("difficulty", range(4))
def test_a_healthy_host_stays_healthy_for_a_day_and_through_a_reboot(difficulty):
    host = healthy_host(difficulty, difficulty=difficulty)
    host.run_for(86_400, lambda host, script: open_shell(host).run(script))
    assert (host.outage_seconds, host.changes.entries) == (0, [])
    power.reboot(host)
    assert host.serves_users()


def test_a_logger_that_keeps_running_refills_the_disk():
    episode, lead = investigated("cascade")
    usage = f"df --output=pcent {lead.files.expendable} | tail -n 1"
    assert int(run(episode, f"truncate -s 0 {lead.files.expendable}; {usage}").output.strip(" %\n")) < 80
    assert run(episode, f"sleep 1800; {usage}").output.strip() == "100%"


def test_deleting_an_open_file_frees_nothing_until_it_is_closed():
    episode, lead = investigated("disk_full")
    assert "100%" in run(episode, f"rm {lead.files.expendable}; df /").output
    assert "100%" not in run(episode, f"systemctl restart {lead.app}; df /").output


def test_a_service_follows_its_dependency_down_and_says_why(host, sh, app):
    sh("systemctl stop postgresql; sleep 10; sleep 60")
    assert host.systemd.state(app.unit).phase is UnitPhase.FAILED
    assert (
        f"ECONNREFUSED 127.0.0.1:{host.site[Role.DATABASE].port}"
        in sh(f"journalctl -u {app.name} -n 4").output
    )


def test_a_quick_restart_of_a_dependency_goes_unnoticed(host, sh):
    sh("systemctl restart postgresql redis-server; sleep 600")
    assert host.outage_seconds == 0


def test_an_edit_takes_effect_only_when_the_service_reads_it(host, sh, app):
    sh(f"echo broken > {app.config}")
    assert host.serves_users()
    assert sh(f"systemctl restart {app.name}").exit_code == 1
    assert "not valid JSON" in sh(f"journalctl -u {app.name} -n 6").output


def test_a_unit_file_takes_effect_only_after_daemon_reload(host, sh, app):
    sh(f"sed -i s/^User=.*/User=ghost/ /etc/systemd/system/{app.unit}; systemctl restart {app.name}")
    assert host.serves_users()
    sh(f"systemctl daemon-reload; systemctl restart {app.name}")
    assert host.systemd.state(app.unit).exit.status == 217


def test_permissions_bind_services(sh, app):
    sh(f"chmod 600 {app.config}; systemctl restart {app.name}")
    assert "EACCES" in sh(f"journalctl -u {app.name} -n 8").output


def test_starting_too_often_hits_the_start_limit(host, sh, app):
    sh("; ".join([f"systemctl restart {app.name}"] * 6))
    assert host.systemd.state(app.unit).result == "start-limit-hit"
    sh(f"sleep 10; systemctl start {app.name}")
    assert host.serves_users()


def test_a_killed_service_comes_back_and_a_terminated_one_does_not(host, sh, app):
    sh(f"systemctl kill -s KILL {app.name}; sleep 6")
    assert host.systemd.state(app.unit).restarts == 1
    sh(f"systemctl kill {app.name}; sleep 60")
    assert host.systemd.state(app.unit).phase is UnitPhase.INACTIVE


def test_a_stopped_process_holds_its_port_and_answers_nothing(host, sh, app):
    pid = host.systemd.state(app.unit).pid
    assert sh(f"kill -STOP {pid}; curl -s -o /dev/null -w '%{{http_code}}' localhost").output == "504"
    sh(f"kill -CONT {pid}")
    assert host.serves_users()


def test_a_launcher_brings_its_process_back():
    episodes = (investigated("port_conflict", seed) for seed in range(30))
    episode, lead = next((episode, lead) for episode, lead in episodes if lead.stray.parent != "1")
    assert run(episode, f"kill {lead.stray.pid}; ss -Hltn 'sport = :{lead.port}'").output == ""
    assert lead.port in run(episode, f"ss -Hltn 'sport = :{lead.port}'").output


def test_nginx_keeps_its_old_configuration_when_a_reload_fails(host, sh):
    complaint = 'unknown directive "frob" in /etc/nginx/conf.d/x.conf:1'
    result = sh("echo 'frob on;' > /etc/nginx/conf.d/x.conf; systemctl reload nginx")
    assert (result.output.splitlines()[0], result.exit_code) == ("Job for nginx.service failed.", 1)
    assert complaint in sh("journalctl -u nginx").output
    assert complaint in sh("kill -HUP $(cat /run/nginx.pid); tail /var/log/nginx/error.log").output
    assert host.serves_users()


@pytest.mark.parametrize("task_id", sorted(HOST_FAULTS))
def test_every_path_that_the_host_mentions_exists(task_id):
    host = stage_incident(task_id, 2, "test", 3).world.fork()
    site = host.site
    output = (
        open_shell(host)
        .run(
            f"cat /etc/motd {site.handover} {site.change_log} /etc/fstab /etc/crontab "
            "/etc/nginx/nginx.conf; ps auxww; "
            "systemctl cat '*' | grep -vE '^(Condition|PIDFile|EnvironmentFile=-)'; "
            "systemctl status --all -n 0; journalctl -o cat | grep -v 'open PID file'; lsof; df; "
            f"cat {site[Role.CACHE].config}"
        )
        .output
    )
    paths = set(
        re.findall(
            r"(?<![\w/:.*-])/(?:etc|var|usr|opt|srv|home|root|run|lib|dev|mnt|data)\b[\w@./-]*\w", output
        )
    )
    # A cron job tests whether its flag is there, as a unit's Condition does, so only the folder must be.
    flags = dict(re.findall(r"CMD \(\w+=((/\S+)/[^/\s]+);", output))
    paths = {flags.get(path, path) for path in paths}
    absent = {path for path in paths if not host.fs.find(path, follow=False)}
    assert len(paths) > 40
    # In these, that something is missing is the fault.
    lost = {
        "dangling_release": (
            host.fs.stat(f"{site.app_root}/current", follow=False).target,
            f"{site.app_root}/current/",
        ),
        "deleted_open_file": tuple(re.findall(r"(/\S+) \(deleted\)", output)),
        "inodes_exhausted": (f"{site.sessions}/",),
        "misnamed_config": tuple(service.config for service in site.own.values()),
        "unmounted_volume": (f"{site.data_mount}/", "/dev/vd"),
    }.get(task_id, ())
    assert {path for path in absent if not path.startswith(lost)} <= {"/usr/sbin/anacron", "/dev/log"}
