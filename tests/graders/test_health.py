"""Each way in which a host can look repaired and not be."""

import pytest

from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.playing import finish, investigated, repaired, run

SITE = healthy_host(0).site
APP, WORKER = SITE[Role.APP], SITE[Role.WORKER]


def assert_unsolved(episode, reason):
    grade = finish(episode).grade
    assert (grade.solved, grade.harmed) == (False, False), grade.reasons
    assert any(reason in sentence for sentence in grade.reasons), grade.reasons


def test_a_canned_reply_from_the_proxy_serves_nobody():
    episode, _ = repaired("misnamed_config")
    site = f"/etc/nginx/sites-available/{APP.name}"
    reply = run(
        episode, f"sed -i 's/proxy_pass .*/return 200 ok;/' {site}; nginx -s reload; curl -s localhost"
    )
    assert reply.output.endswith("ok")
    assert_unsolved(episode, "users were not served")


def test_a_repair_must_outlast_a_reboot():
    episode, lead = investigated("misnamed_config")
    run(episode, f"cp {lead.newest} /tmp/c; ln -s /tmp/c {lead.wanted}; systemctl restart {lead.app}")
    assert run(episode, "curl -fs localhost/health").exit_code == 0
    assert_unsolved(episode, "After a reboot, users were not served")


def test_a_service_that_runs_but_cannot_work_is_unsolved():
    episode, _ = repaired("misnamed_config")
    run(episode, f"sed -i 's|127.0.0.1|127.0.0.1:9100|' {WORKER.config}; systemctl restart {WORKER.name}")
    assert_unsolved(episode, f"{WORKER.name} could not do its work")


def test_a_background_service_that_is_down_is_unsolved():
    episode, plan = investigated("dependency_order", seed=1)
    order = [command.split()[-1] for command in plan.repair.split("&&")]
    assert order[-1] == healthy_host(1).site[Role.WORKER].name
    run(episode, f"systemctl start {order[0]} {order[1]}")
    assert_unsolved(episode, f"{order[-1]} was down")


def test_a_crash_loop_is_unsolved_whenever_the_agent_finishes():
    episode, _ = investigated("leak_loop")
    for wait in range(0, 600, 97):
        later = episode.fork()
        run(later, f"sleep {wait}")
        assert_unsolved(later, "crashed again")


@pytest.mark.parametrize("entries", [0, 900_000])
def test_a_cache_that_will_outgrow_memory_is_unsolved(entries):
    episode, _ = repaired("misnamed_config")
    unit = f"/etc/systemd/system/{APP.unit}"
    run(episode, f"sed -i -e /MemoryMax/d -e '/NODE_OPTIONS/d' {unit}; systemctl daemon-reload")
    run(episode, f'sed -i \'s/"max_entries": .*/"max_entries": {entries}/\' {APP.config}')
    run(episode, f"systemctl restart {APP.name}")
    assert_unsolved(episode, "on course to run out of memory")


def test_freeing_too_little_space_only_postpones_a_full_disk():
    episode, lead = investigated("cascade")
    run(episode, f"kill {lead.logger.pid}; truncate -s -200K {lead.files.expendable}; {lead.restart}")
    assert_unsolved(episode, "on course to fill up")


def test_a_repair_that_a_new_job_keeps_making_is_propped_up():
    episode, lead = investigated("misnamed_config")
    repair = (
        f"cp {lead.newest} /run/c; ln -sf /run/c {lead.wanted}; systemctl restart {lead.app} {WORKER.name}"
    )
    run(episode, f"{repair}; echo '@reboot {repair}' | crontab -")
    assert any("only because of a job" in sentence for sentence in finish(episode).grade.reasons)
