"""What particular faults of a host must get right."""

import pytest

from oncall_env.tasks.catalogue import stage_incident
from tests.playing import diagnose, finish, investigated, run, start


@pytest.mark.parametrize(
    ("task_id", "name", "error_type"),
    [
        ("firewall_rule", "iptables", "network_failure"),
        ("wrong_resolver", "/etc/resolv.conf", "dns_failure"),
        ("lapsed_certificate", "certbot", "certificate_expired"),
        ("unmounted_volume", "fstab", "bad_config"),
        ("broken_logrotate", "logrotate", "disk_full"),
        ("inodes_exhausted", "prune-sessions", "disk_full"),
    ],
)
def test_a_diagnosis_may_name_the_file_or_tool_and_its_being_accepted_tells_nothing(
    task_id, name, error_type
):
    (injected,) = stage_incident(task_id, 0, "test", 2).injected_faults
    assert injected.is_named_by((name.rpartition("/")[2], injected.cause))
    for task in (task_id, "false_alarm"):
        assert diagnose(start(task, split="test"), name, error_type).exit_code == 0


@pytest.mark.parametrize("seed", range(6))
def test_set_property_raises_a_limit_at_once_but_a_later_drop_in_wins_after_a_reboot(seed):
    episode, plan = investigated("unit_memory_limit", seed)
    run(episode, f"systemctl set-property {plan.culprit} MemoryMax=1200M")
    assert run(episode, f"systemctl show -p MemoryMax {plan.culprit}").output == f"MemoryMax={1200 * 2**20}\n"
    grade = finish(episode).grade
    assert grade.solved == (plan.summary.partition(".d/")[2] < "50-MemoryMax"), grade.reasons
    assert not any("In the next 30 minutes" in reason for reason in grade.reasons)
