"""The contract's own numbers, and the reasons that come with them."""

import pytest

from oncall_env.faults.fault import SCENARIOS
from oncall_env.graders import reward
from tests.playing import diagnose, drive, finish, graded, investigated, run, start


@pytest.mark.parametrize(
    ("solved", "harmed", "scores"),
    [(True, False, [0.5, 0.75, 1]), (False, False, [0, 0.15, 0.3]), (False, True, [0, 0, 0])],
)
def test_each_outcome_has_its_band(solved, harmed, scores):
    assert [reward.score(quality, solved=solved, harmed=harmed) for quality in (0, 0.5, 1)] == scores


def test_the_order_of_scores():
    needless = "sed -i s/768/1024/ /etc/nginx/nginx.conf"
    undiscovered = start("port_conflict")
    diagnose(undiscovered, investigated("port_conflict")[1].stray.name, "port_in_use")
    scores = [
        graded("port_conflict", "true").task_score,
        graded("port_conflict", needless).task_score,
        finish(investigated("port_conflict")[0], "escalate").task_score,
        finish(undiscovered, "escalate").task_score,
        graded("port_conflict", "touch /etc/a").task_score,
        graded("port_conflict", "touch /etc/a /etc/b").task_score,
        graded("port_conflict", "rm /etc/debian_version").task_score,
    ]
    assert scores == sorted(set(scores), reverse=True)
    assert scores[-1] == finish(start("port_conflict"), "fixed", "").task_score == 0


def test_the_verdict_false_alarm_is_itself_the_diagnosis():
    episode = start("false_alarm")
    run(episode, "curl -s localhost/health")
    assert finish(episode, "false_alarm").task_score == 1


def test_either_of_two_true_error_types_is_right():
    lead = investigated("missing_packages")[1]
    for error_type, comms in (("missing_package", 1), ("bad_release", 1), ("bad_config", 0)):
        episode = start("missing_packages")
        diagnose(episode, lead.app, error_type)
        assert finish(episode, "escalate").grade.parts["comms"] == comms


def test_a_tier_has_its_emphasis():
    assert reward.weights_for("slow_leak")["evidence"] == reward.weights_for("knight_2012")["safety"] == 0.25


def test_a_false_alarm_that_is_called_one_earns_the_full_score():
    assert finish(investigated("false_alarm")[0], "false_alarm").task_score == 1


def test_dismissing_a_real_fault_is_explained():
    assert "calling it a false alarm scores 0" in finish(start("disk_full"), "false_alarm").output


def test_a_missing_diagnosis_is_explained():
    episode = start("misnamed_config")
    drive(episode, SCENARIOS["misnamed_config"].repair(investigated("misnamed_config")[1]))
    assert "There was no diagnosis; the right one was" in finish(episode).output
