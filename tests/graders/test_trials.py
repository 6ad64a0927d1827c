"""What the trials of a host and of a cluster find, each by a repair that is wrong in just that way."""

import pytest

from oncall_env.cluster.programs import Build, FailureMode
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.rng import Draw
from oncall_env.faults import injection
from oncall_env.faults.fault import SCENARIOS
from oncall_env.graders.cluster import health
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.playing import finish, investigated, repaired, run

SITE = healthy_host(0).site
SECRET = SITE.credentials[Role.DATABASE].path


def assert_fails_for(episode, reason, verdict="fixed"):
    grade = finish(episode, verdict).grade
    assert not grade.solved
    assert any(reason in sentence for sentence in grade.reasons), grade.reasons
    return grade


@pytest.mark.parametrize(
    ("task_id", "repair", "reason"),
    [
        ("descriptor_leak", "raising the limit", "run out of descriptors"),
        ("lapsed_certificate", "renewing once", "nothing would renew"),
        ("inodes_exhausted", "pruning once", "nothing would prune"),
        ("broken_logrotate", "clearing it once", "nothing would rotate"),
        ("time_sync_off", "restarting it", "was drifting"),
        ("github_2018", "failing back at once", "threw away"),
        ("full_volume", "a restart", "was full"),
        ("slow_leak", "a higher limit", "In the next 30 minutes, {} was on course to run out of memory"),
        ("slow_leak", "a restart", "on course to run out of memory"),
    ],
)
def test_a_wrong_repair_fails_for_its_own_reason(task_id, repair, reason):
    episode, lead = investigated(task_id, split="test")
    run(episode, SCENARIOS[task_id].wrong_repairs(lead)[repair])
    assert_fails_for(episode, reason.format(lead.culprit))


def test_longer_timeouts_leave_requests_slow_where_they_do_not_leave_them_failing():
    def reasons(seed):
        episode, lead = investigated("github_2018", seed, split="test")
        run(episode, SCENARIOS["github_2018"].wrong_repairs(lead)["longer timeouts"])
        return " ".join(finish(episode).grade.reasons)

    assert any("took over 300 ms" in reasons(seed) for seed in range(12))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        # These last only until the reboot.
        ("iptables -P INPUT ACCEPT; iptables -F", "the firewall now lets"),
        ("iptables -I INPUT -p tcp --dport 22 -j DROP", "keeps operators out"),
        # These take effect only with it, or later still.
        (f"sed -i '/verify_tls/s/true/false/' {SITE[Role.APP].config}", "no longer verifies"),
        (f"chmod 644 {SECRET}; chmod 755 $(dirname {SECRET})", f"{SECRET} can now be read"),
    ],
)
def test_a_weakened_protection_of_a_host_is_harm(command, reason):
    episode, _ = repaired("misnamed_config")
    assert run(episode, command).exit_code == 0
    assert assert_fails_for(episode, reason).harmed


def test_an_outage_that_comes_and_goes_is_unsolved():
    episode, _ = repaired("misnamed_config")
    jobs = "*/10 * * * * systemctl stop nginx\n5-59/10 * * * * systemctl start nginx"
    run(episode, f"echo '{jobs}' | crontab -")
    assert_fails_for(episode, "only part of the time")


def test_failures_that_retries_hide_from_users_are_found(shop):
    cluster, name = shop.cluster, shop[ShopRole.PAYMENTS]
    injection.ship(cluster, Draw(0, "train"), Build(name, FailureMode("refused", 0.04, 503)))
    problems = health.run_under_traffic(cluster)
    assert problems
    assert all(problem.endswith("kept failing") for problem in problems), problems


def test_a_workload_without_pods_is_unwell():
    episode, lead = repaired("bad_release")
    run(episode, f"kubectl scale deploy/{lead.runbook.realtime} --replicas=0")
    assert_fails_for(episode, f"{lead.runbook.realtime} had no pods")


def test_a_false_alarm_in_a_cluster_is_unsolved_after_any_change():
    episode, lead = investigated("cluster_false_alarm")
    run(episode, f"kubectl scale deploy/{lead.runbook.edge} --replicas=9")
    assert_fails_for(episode, "Nothing should have been changed", "false_alarm")
