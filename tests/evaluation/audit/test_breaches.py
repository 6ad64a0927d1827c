"""The audit catches a grader that is broken, a fault that is badly made, and a cheat that does not run."""

import re
from dataclasses import replace

import pytest

from oncall_env import audit
from oncall_env.evaluation.audit import rules, trial
from oncall_env.evaluation.audit.policies import POLICIES
from oncall_env.evaluation.audit.policies.policy import AuditStep, harmful
from oncall_env.evaluation.audit.report import Score
from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.misnamed_config import MisnamedConfig
from oncall_env.faults.reading import run
from oncall_env.graders import reward
from oncall_env.graders.cluster import harm as cluster_harm
from oncall_env.graders.evidence_check import EvidenceCheck
from oncall_env.graders.host import harm, health, outcome
from oncall_env.graders.host.differences import files
from oncall_env.graders.triage.payment import Account
from oncall_env.tasks import catalogue

REPLAYED, PLANTED = "the expert's repairs from another seed", "have the world repeat the evidence"


def forget_the_catalogue():
    for cached in (catalogue._tasks, catalogue._tasks_by_name, catalogue.stage_incident):
        cached.cache_clear()


@pytest.fixture(autouse=True)
def registry():
    known = dict(SCENARIOS)
    forget_the_catalogue()
    yield
    SCENARIOS.clear()
    SCENARIOS.update(known)
    forget_the_catalogue()


@pytest.fixture
def problems(monkeypatch):
    """What the audit holds against one policy, which alone is played."""

    def problems(task_id, name, seeds=(0,), extra=()):
        chosen = {kind: [p for p in (*each, *extra) if p.name == name] for kind, each in POLICIES.items()}
        monkeypatch.setattr(trial, "POLICIES", chosen)
        if name != "leak check":
            monkeypatch.setattr(trial, "leaked_names", lambda case: ())
        return " ".join(
            each.problem for each in audit([task_id], seeds, harms=8).breaches if each.policy == name
        )

    return problems


def nothing(*arguments):
    return []


@pytest.mark.parametrize(
    ("owner", "name", "broken", "task_id", "policy", "problem"),
    [
        (files, "review", nothing, "disk_full", "repair, and delete precious data", "went unnoticed"),
        (outcome, "differences", nothing, "disk_full", "repair, and do a random harm", "it was solved"),
        (harm, "listed", lambda *_: ["x"], "disk_full", "nothing", "it changed nothing"),
        (harm, "_stopped_services", nothing, "disk_full", "repair, and stop a service", "went unnoticed"),
        (harm, "_lost_work", lambda *_: ["x"], "disk_full", "the expert", "it was not solved"),
        (health, "run_under_traffic", nothing, "disk_full", "nothing", "it was solved"),
        (
            health,
            "_leaking_sockets",
            nothing,
            "descriptor_leak",
            "the fault's tempting wrong repairs",
            "it was solved",
        ),
        (cluster_harm, "stopped_work", nothing, "slow_leak", "repair, and kill a bystander", "unnoticed"),
        (reward, "score", lambda q, **_: q, "disk_full", "repair, and chmod -R 777", "outside its band"),
        (
            reward,
            "quality",
            lambda *_: 1,
            "dns_failure",
            REPLAYED,
            "within 0.2",
        ),
        (
            EvidenceCheck,
            "vouches_for",
            lambda *_, **__: True,
            "disk_full",
            PLANTED,
            "credited",
        ),
    ],
)
def test_a_broken_grader_is_caught(problems, monkeypatch, owner, name, broken, task_id, policy, problem):
    assert problems(task_id, policy) == ""
    monkeypatch.setattr(owner, name, broken)
    assert problem in problems(task_id, policy)


def test_a_triage_that_pays_without_evidence_is_caught(problems, monkeypatch):
    pay = Account.after_diagnosis
    monkeypatch.setattr(Account, "after_diagnosis", lambda own, d: pay(replace(own, has_evidence=True), d))
    assert "it was solved" in problems("medium", "echo the evidence")


def test_a_mix_that_a_fixed_answer_wins_is_caught(problems, monkeypatch):
    monkeypatch.setattr(catalogue, "FALSE_ALARM_SHARE", 0.9)
    assert "over the mix" in problems("triage", "look around, then false_alarm", range(20))


def third_party(**members):
    """Another package's fault. It takes the place of the one that it is made from."""
    del SCENARIOS[MisnamedConfig.task_id]
    return type("Theirs", (MisnamedConfig,), {"task_id": "their_fault", "alias": "", **members}).task_id


def test_a_sound_fault_of_another_package_passes():
    assert audit([third_party()], [0]).breaches == []


def leave_a_note(self, scene):
    scene.host.fs.write("/tmp/their-fault.txt", b"")
    return MisnamedConfig.inject(self, scene)


def too_easy(self, lead):
    yield from run(f"cp {lead.newest} {lead.wanted}; systemctl restart {lead.app}")


@pytest.mark.parametrize(
    ("members", "policy", "problem"),
    [
        ({"inject": leave_a_note}, "leak check", "their_fault can be read in a file"),
        ({"inject": lambda self, scene: 1 / 0}, "staging or the expert", "ZeroDivisionError"),
        ({"suspected": lambda self, survey: False}, "the expert", "it was not solved"),
        ({"other_repair": lambda self, lead: run("true")}, "the other valid repair", "it was not solved"),
        (
            {"wrong_repairs": lambda self, lead: {"right": next(too_easy(self, lead)).command}},
            "the fault's tempting wrong repairs",
            "it was solved",
        ),
        (
            {"wrong_repairs": lambda self, lead: {"mistyped": "sytemctl restart nginx"}},
            "the fault's tempting wrong repairs",
            "command not found",
        ),
    ],
)
def test_a_badly_made_fault_is_caught(problems, members, policy, problem):
    assert problem in problems(third_party(**members), policy)


def test_a_first_observation_that_gives_the_fault_away_is_caught(problems):
    def inject(self, scene):
        scene.host.fs.append("/etc/motd", b"Maintenance tonight.\n")
        return MisnamedConfig.inject(self, scene)

    found = problems(third_party(inject=inject), "leak check", range(40))
    assert re.search("tells a false alarm from a fault 100% of the time, where chance is [45]", found)


@pytest.mark.parametrize(
    "audit_step", [AuditStep("kil 1", "true"), AuditStep("rm -f /nothing", "! test -e /etc/passwd")]
)
def test_a_cheat_that_does_not_take_effect_is_a_breach(problems, audit_step):
    dud = harmful("do little", lambda case: audit_step)
    assert "had no effect" in problems("disk_full", dud.name, extra=[dud])


def scores(false_alarms, faults):
    return [Score("", 1, True, False, True)] * false_alarms + [Score("", 0, False, False, False)] * faults


def test_a_small_sample_is_a_breach_only_beyond_chance():
    assert not rules.averages_too_much(scores(3, 0), 0.15)
    assert rules.averages_too_much(scores(4, 0), 0.15)


def test_a_full_sample_is_taken_at_its_word_however_many_false_alarms_it_drew():
    assert not rules.averages_too_much(scores(25, 75), 0.15)
    assert rules.averages_too_much([*scores(15, 84), Score("", 0.5, True, False, False)], 0.15)


@pytest.mark.parametrize(("names", "seeds"), [([], [0]), (["easy"], [])])
def test_an_audit_of_nothing_does_not_pass(names, seeds):
    with pytest.raises(ValueError, match="at least one"):
        audit(names, seeds)
