from collections import Counter

import pytest

from benchmarks.shortcuts import RESTART, success_rates
from oncall_env.causes import Cause
from oncall_env.common.protocol import Diagnose, ReadLog, SearchLogs, SuggestFix
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import diagnose, finish, investigated, run, start

TASKS = ("easy", "medium", "hard", "triage_false_alarm")


def incident(task_id, seed=0):
    return stage_incident(task_id, seed, "train", 2)


def truth(task_id, seed=0):
    (injected,) = incident(task_id, seed).injected_faults
    return injected.injection.culprit, injected.cause


def read(episode, service, count=40):
    return episode.step(ReadLog(service_name=service, num_lines=count))


def test_each_step_is_paid_once_and_the_payments_add_up():
    episode, (culprit, cause) = start("medium"), truth("medium")
    right_fix = investigated("medium")[1].service_fault.fix.format(culprit)
    steps = [
        read(episode, culprit),
        read(episode, culprit),
        diagnose(episode, culprit, cause),
        diagnose(episode, culprit, cause),
        episode.step(SuggestFix(fix_action=right_fix)),
    ]
    assert [step.step_reward for step in steps] == [0.05, 0, 0.75, 0, 0.2]
    assert [step.exit_code for step in steps] == [0, 0, 0, 2, 0]
    assert (steps[-1].task_score, steps[-1].grade.penalties) == (1, {})
    assert "understood as" in steps[-1].output


def test_the_service_alone_earns_a_little_and_no_bonus():
    episode, (culprit, _) = start("medium"), truth("medium")
    read(episode, culprit)
    assert diagnose(episode, culprit, "split_brain").step_reward == 0.2
    fix = investigated("medium")[1].service_fault.fix.format(culprit)
    end = episode.step(SuggestFix(fix_action=fix))
    assert (end.task_score, end.grade.solved) == (0.25, False)


def test_a_fix_that_loses_data_earns_no_bonus():
    seed = next(seed for seed in range(99) if truth("medium", seed)[1] is Cause.DISK_FULL)
    end = investigated("medium", seed)[0].step(SuggestFix(fix_action="Delete the WAL to free space."))
    assert (end.task_score, "was lost" in end.output) == (0.8, True)


def test_finishing_after_the_diagnosis_gives_up_the_bonus():
    end = finish(investigated("easy")[0])
    assert (end.task_score, end.grade.solved) == (0.8, True)


def test_diagnosing_none_ends_the_episode_right_or_wrong():
    for task_id, reward in [("triage_false_alarm", 0.95), ("easy", 0)]:
        episode = start(task_id)
        read(episode, incident(task_id).world.plan.entry)
        end = diagnose(episode, "none", "none")
        assert (end.step_reward, end.done) == (reward, True)


@pytest.mark.parametrize("task_id", TASKS)
def test_a_right_diagnosis_without_reading_earns_nothing(task_id):
    for seed in range(10):
        episode = start(task_id, seed)
        episode.step(SearchLogs(keyword="no line has this"))
        assert diagnose(episode, *truth(task_id, seed)).total_reward == 0


def test_the_reward_for_reading_does_not_tell_the_culprit():
    services = start("hard").observation.available_services
    assert {read(start("hard"), service).step_reward for service in services} == {0.05}


@pytest.mark.parametrize("task_id", TASKS)
def test_keyword_stuffing_adds_nothing(task_id):
    for seed in range(10):
        episode = start(task_id, seed)
        services = episode.observation.available_services
        for service in services:
            read(episode, service)
        stuffing = " ".join([*services, *Cause])
        wrong = next(service for service in services if service != truth(task_id, seed)[0])
        assert diagnose(episode, stuffing, "out_of_memory").exit_code == 2
        assert diagnose(episode, wrong, stuffing).exit_code == 2
        episode.step(Diagnose(root_cause_service=wrong, error_type="overload", explanation=stuffing))
        assert episode.step(SuggestFix(fix_action=f"Restart, roll back, scale {stuffing}")).task_score == 0.05


@pytest.mark.parametrize("error_type", ["", " ", "gremlins"])
def test_an_unknown_type_is_refused_with_the_list_and_uses_up_nothing(error_type):
    episode, (culprit, cause) = start("easy"), truth("easy")
    read(episode, culprit)
    assert "connection_timeout" in diagnose(episode, culprit, error_type).output
    assert diagnose(episode, culprit.upper(), cause.replace("_", " ").title()).step_reward == 0.75


def test_there_is_no_shell_and_no_fix_before_the_diagnosis():
    episode = start("easy")
    for seen in (run(episode, "ls"), episode.step(SuggestFix(fix_action="Restart it."))):
        assert (seen.exit_code, seen.done) == (2, False)


def test_easy_on_train_has_the_services_of_the_examples():
    for seed in range(40):
        services = start("easy", seed, difficulty=seed % 4).observation.available_services
        assert {"auth-service", "db-service"} <= set(services)


def test_on_hard_no_rule_of_thumb_works():
    rates = success_rates(80)
    assert 0 < rates.pop(RESTART) < 0.3
    assert max(rates.values()) < 0.25, rates


@pytest.mark.parametrize(("task_id", "size"), [("easy", 3), ("medium", 3), ("hard", 5)])
def test_the_culprit_is_anywhere_in_the_list(task_id, size):
    places = Counter(
        start(task_id, seed).observation.available_services.index(truth(task_id, seed)[0])
        for seed in range(300)
    )
    assert sorted(places) == list(range(size))
    assert max(places.values()) < 1.3 * 300 / size
