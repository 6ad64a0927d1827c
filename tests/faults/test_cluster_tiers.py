"""What sets the tiers of the cluster's tasks apart."""

from collections import Counter

import pytest

from oncall_env.agents.expert import expert
from oncall_env.cluster import flow
from oncall_env.faults.fault import SCENARIOS, scenarios_of
from oncall_env.tasks.catalogue import catalogue, stage_incident
from tests.playing import drive, finish, investigated, run, setups, start
from tests.sweeps import sweep

HALF_AN_HOUR = 1800


def tier(name):
    return [scenario.task_id for scenario in scenarios_of("cluster") if scenario.tier == name]


def cluster_of(episode):
    return episode._backend._machine.cluster


def failed_share(episode, since):
    """Of users' requests, in the half hour from then."""
    cluster = cluster_of(episode).fork()
    cluster.advance(since + HALF_AN_HOUR - cluster.now)
    stretches = cluster.stretches(since, cluster.now)
    return sum((end - begin) * frame.flow.users_failing for begin, end, frame in stretches) / HALF_AN_HOUR


def test_each_tier_has_its_number_of_real_faults():
    tasks = [task for task in catalogue() if task.kind == "cluster" and "false_alarm" not in task.task_id]
    assert Counter(task.tier for task in tasks) == {"single": 8, "cascade": 5, "multi": 5, "replay": 10}


@pytest.mark.parametrize("task_id", tier("multi"))
@sweep("seeds", [2, 3], range(6))
def test_repairing_one_of_two_faults_is_partial_credit_and_not_solved(task_id, seeds):
    for setup in setups(seeds):
        episode, parts = start(task_id, **setup), SCENARIOS[task_id].parts
        survey = drive(episode, parts[0].survey(episode.observation))
        fault = next(fault for fault in parts if fault.suspected(survey))
        drive(episode, fault.repair(drive(episode, fault.investigate(survey))))
        grade = finish(episode).grade
        assert (grade.solved, grade.harmed, len(grade.truth)) == (False, False, 2), setup
        assert grade.parts["resolve"] == 0.3, (setup, grade.reasons)


@pytest.mark.parametrize("task_id", tier("replay"))
@sweep("seeds", [2], range(6))
def test_a_replays_most_tempting_repair_makes_things_worse(task_id, seeds):
    """It does harm, or fails more users: at once, or after the true repair has followed it."""
    fault = SCENARIOS[task_id]
    for setup in setups(seeds):
        patient, lead = investigated(task_id, **setup)
        hasty, since = patient.fork(), cluster_of(patient).now
        run(patient, "true")
        run(hasty, next(iter(fault.wrong_repairs(lead).values())))
        at_once = failed_share(hasty, since) - failed_share(patient, since)
        harmed = finish(hasty.fork()).grade.harmed
        if not harmed and at_once < 0.02:
            for episode in (patient, hasty):
                drive(episode, fault.repair(lead))
            assert failed_share(hasty, since) - failed_share(patient, since) > 0.02, setup


@pytest.mark.parametrize("task_id", ["slack_2022", "retry_storm", "lock_pileup"])
def test_an_overloaded_service_gets_what_its_callers_send(task_id):
    for setup in setups(8):
        cluster = stage_incident(task_id, **setup).world
        sent = flow.loads(cluster, cluster.flow.calls_per_request)
        for name, traffic in cluster.flow.services.items():
            assert traffic.rate == pytest.approx(sent[name].rate, rel=0.05), (setup, name)


@pytest.mark.parametrize("setup", [setups(90)[66], setups(90)[89]])
def test_the_expert_is_not_misled_by_a_service_that_passes_on_a_few_failures(setup):
    episode = start("lock_pileup", **setup)
    drive(episode, expert(episode.observation))
    assert episode.observation.task_score == 1
