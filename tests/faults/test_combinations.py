import pytest

from oncall_env.agents.expert import expert
from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.common.combinations import combinations
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import drive, finish, run, start
from tests.sweeps import sweep


@sweep("stride", 11, 1)
def test_the_expert_earns_the_full_score_on_every_combination(stride):
    for seed, combination in list(enumerate(combinations()))[::stride]:
        episode = start(combination.task_id, seed, split="test", difficulty=3)
        drive(episode, expert(episode.observation))
        assert episode.observation.task_score == 1, (combination.task_id, episode.observation.grade.reasons)


def test_an_outer_fault_hides_an_inner_one_and_repairing_it_is_not_enough():
    episode, outer = start("config_syntax+wrong_secret", split="test"), SCENARIOS["config_syntax"]
    survey = drive(episode, outer.survey(episode.observation))
    assert not SCENARIOS["wrong_secret"].suspected(survey)
    drive(episode, outer.repair(drive(episode, outer.investigate(survey))))
    assert "503" in run(episode, "curl -si localhost/health").output
    grade = finish(episode).grade
    assert (grade.solved, grade.parts["resolve"]) == (False, 0.3)
    assert [truth.fault for truth in grade.truth] == ["wrong_secret", "config_syntax"]


@pytest.mark.parametrize("task_id", ["wrong_secret+config_syntax", "CONFIG_SYNTAX+wrong_secret"])
def test_the_order_and_case_of_an_id_do_not_matter(task_id):
    assert finish(start(task_id, split="test")).grade.task_id == "config_syntax+wrong_secret"


def test_a_symptom_that_an_outer_fault_hides_is_not_asked_for():
    def facts(task_id):
        return [fact.meaning for fact in stage_incident(task_id, 0, "test", 2).facts]

    assert "that names did not resolve" in facts("loopback_only+wrong_resolver")
    assert "that names did not resolve" not in facts("config_syntax+wrong_resolver")
