"""What only a deep host has: the config agent, flags, batch jobs, and connections at the peak."""

import re

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.units import MINUTE
from oncall_env.host import network
from oncall_env.host.operations import Operations
from oncall_env.host.programs import batch, config_agent
from oncall_env.host.provision.operations import agent
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import PLAIN


@pytest.fixture
def host():
    """Healthy, with its flags among the managed files."""
    return stage_incident("undone_edit", 0, "train", 1, PLAIN).before.fork()


def status(sh, host, route):
    return sh(f"curl -s -o /dev/null -w '%{{http_code}}' 'localhost/api/{host.site.resource}{route}'").output


def test_a_deep_host_serves_everyone_through_its_timetable_and_meets_its_obligations(host):
    host.advance(61 * MINUTE)
    assert (host.outage_seconds, host.failed_seconds) == (0, 0)
    assert [each.lapse for each in host.site.obligations if not each.is_met(host)] == []


def test_only_the_false_alarms_of_the_deep_mix_have_a_deep_host():
    def false_alarm(mix):
        incidents = (stage_incident(mix, seed, "train", 0) for seed in range(99))
        return next(each for each in incidents if not each.truth).world

    assert false_alarm("deep_host").site.operations.jobs
    ordinary = false_alarm("host")
    assert ordinary.site.operations == Operations()
    assert "command not found" in open_shell(ordinary).run("converge files").output


def test_the_agent_shows_an_edit_in_a_dry_run_and_its_timer_undoes_it(host, sh):
    path = host.site.operations.flags
    original = host.fs.text(path)
    sh(f"sed -i -E '/max_concurrent/s/[0-9]+/1/' {path}")
    assert re.search(r"^-.*max_concurrent\W+1\b", sh("converge apply --dry-run").output, re.MULTILINE)
    assert status(sh, host, "") == "503"
    host.advance(30 * MINUTE)
    assert host.fs.text(path) == original
    assert f"changed {path}" in sh("journalctl -u converge").output


def test_a_later_layer_wins(host, sh):
    name, (first, *_, last) = agent.variable_for(host, "max_concurrent"), config_agent.layers(host)
    sh(f"echo '{name}: 777' >> {last}; echo '{name}: 5' >> {first}; converge apply")
    assert f"{name}: 777" in sh("converge vars").output
    assert re.search(r"max_concurrent\W+777", host.fs.text(host.site.operations.flags))


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        ("echo '{{{{ nothing }}}}' >> templates/issue.net.tmpl", "undefined variable 'nothing'"),
        ("echo '- a list' >> vars/common.yaml", "expected `name: value`"),
        ("echo relative >> manifest", "expected `PATH TEMPLATE [UNIT]`"),
        ("seq 99 >> hierarchy", "more than 40 entries"),
        ("rm -r templates", "No such file or directory"),
    ],
)
def test_the_agent_refuses_a_source_that_it_cannot_use(host, sh, damage, error):
    result = sh(f"cd {host.site.operations.agent_source}; {damage.format()}; converge apply")
    assert (result.exit_code, error in result.output) == (1, True), result.output


@pytest.mark.parametrize("text", ["{", "[1]", "", "a: &a [*a]"])
def test_flags_that_cannot_be_read_fail_requests_and_not_the_health_check(host, sh, text):
    host.fs.write(host.site.operations.flags, text.encode())
    assert status(sh, host, "/export") == "500"
    assert host.serves_users()


def test_writes_time_out_while_two_heavy_jobs_run_unless_one_yields(host, sh):
    first, second, *others = host.site.operations.jobs
    sh(f"systemctl stop {' '.join(each.unit for each in (second, *others))}")
    sh(f"systemctl restart {first.unit}")
    assert host.serves_everyone()
    sh(f"systemctl start {second.unit}")
    assert not host.serves_everyone()
    assert "100.00" in sh("iostat -xy 1 1").output
    seconds = batch.next_run(host, second).seconds
    sh(f"echo IOSchedulingClass=idle >> /etc/systemd/system/{second.unit}; systemctl daemon-reload")
    sh(f"systemctl restart {second.unit}")
    assert host.serves_everyone()
    assert batch.next_run(host, second).seconds > seconds


def test_a_job_refuses_a_number_of_workers_that_it_cannot_have(host, sh):
    job = host.site.operations.jobs[0]
    sh(f"sed -i 's/^workers.*/workers = 0/' {job.config}; systemctl restart {job.unit}")
    assert "workers must be from 1 to 64" in sh(f"journalctl -u {job.unit} -n 5").output
    assert not batch.keeps_up(job, host)
    assert "unsupported" in sh(f"{batch.EXECUTABLE} {job.config}").output


def test_a_lookup_waits_for_each_silent_server_before_the_one_that_answers(host, sh):
    name = host.outside.partner_name
    sh("sed -i '1i nameserver 10.255.0.9' /etc/resolv.conf")
    assert sh(f"curl -s -o /dev/null -w '%{{time_namelookup}}' https://{name}").output.startswith("5.0")
    sh("echo options timeout:2 >> /etc/resolv.conf")
    assert (network.lookup_seconds(host, name), network.lookup_seconds(host, host.site.domain)) == (2, 0)
