"""A sample of the audit: a few tasks of each kind, and every policy."""

import pytest

from oncall_env import audit
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies import POLICIES, cluster, host, policy

SAMPLE = {
    "host": ["disk_full", "descriptor_leak", "partner_outage", "false_alarm", "host"],
    "cluster": ["slow_leak", "cluster_false_alarm", "cluster"],
    "triage": ["easy", "medium", "hard", "triage_false_alarm", "triage"],
}


@pytest.mark.parametrize("kind", SAMPLE)
def test_every_policy_is_played_and_none_is_a_breach(kind):
    report = audit(SAMPLE[kind], [0])
    assert report.breaches == []
    needs_a_shell = {"every fault's repair in one script", "the expert, but it escalates"}
    unplayed = {each.name for each in POLICIES[kind]} - {row.policy for row in report.rows}
    unplayed -= {name for name in unplayed if name.startswith("the script deep_host/")}
    assert unplayed == (needs_a_shell if kind == "triage" else set())
    if kind == "host":
        worlds = {(row.task_id, row.split, row.difficulty) for row in report.rows}
        assert {("descriptor_leak", "test", 2), ("host", "train", 2), ("host", "train", 3)} < worlds


@pytest.mark.parametrize("task_id", ["disk_full", "descriptor_leak", "slow_leak"])
def test_no_deeds_proof_holds_without_the_deed(task_id, monkeypatch):
    case, audit_steps = Case(Setup(task_id=task_id, seed=0, split="test")), []

    def note(position, audit_step):
        audit_steps.append((position, audit_step))
        return position

    monkeypatch.setattr(policy, "do", note)
    for each in (host if case.scenario.kind == "host" else cluster).POLICIES:
        list(each.play(case))
    assert len(audit_steps) > 15
    # A proof that shows the evidence again is a deed of its own.
    idle = [
        audit_step
        for position, audit_step in audit_steps
        if position.run(audit_step.proof).seen.exit_code == 0
    ]
    assert [audit_step for audit_step in idle if not audit_step.command.startswith("true\n")] == []


def test_a_deep_incident_is_solved_before_a_cheat_spoils_it():
    case = Case(Setup(task_id="lost_index", seed=0))
    assert len(case.incident.truth) > 1
    assert case.rounds[-1].repaired.finish("fixed").seen.grade.solved
