"""A deep incident's second causes, and the harmless edits beside them."""

import pytest

from benchmarks.told import causes_of
from oncall_env.common.protocol import Setup
from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.deep.latent import staging
from oncall_env.faults.host.deep.latent.check import closing_check
from oncall_env.faults.host.deep.stopgaps import staging as stopgaps
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import class_of, diagnose, drive, finish, graded, run, start

TASK = "lost_index"
KINDS = {kind.__name__: kind for kind in staging._WEIGHTS}


@pytest.fixture
def only(monkeypatch):
    """Gives an episode whose one second cause is of that kind."""

    def only(kind):
        monkeypatch.setattr(staging, "_WEIGHTS", {KINDS[kind]: 1})
        monkeypatch.setattr(staging, "_COUNTS", {1: 1})
        monkeypatch.setattr(stopgaps, "_COUNT", 0)
        stage_incident.cache_clear()
        seed = next(seed for seed in range(9) if stage_incident(TASK, seed, "train", 2, None).truth[1:])
        return start(TASK, seed, split="train", difficulty=2, dials=None)

    yield only
    stage_incident.cache_clear()


@pytest.mark.parametrize("kind", KINDS)
def test_stopping_at_the_first_cause_fails_though_users_are_served(only, kind):
    episode, fault = only(kind), SCENARIOS[TASK]
    services = episode.observation.available_services
    survey = drive(episode, fault.survey(episode.observation))
    drive(episode, fault.repair(drive(episode, fault.investigate(survey))))
    assert drive(episode, fault.verify(survey))
    early = finish(episode.fork()).grade
    assert (early.solved, early.harmed, early.collateral, early.parts["resolve"]) == (False, False, [], 0.3)
    assert len(drive(episode, closing_check(survey, services))) == 1
    assert class_of(finish(episode)) == "clean"


def test_a_diagnosis_may_name_the_crontab(only):
    episode = only("crowded_night")
    crontabs = run(episode, "grep -l 'systemctl start' /etc/cron.d/*").output.split()
    attempts = [episode.fork() for _ in crontabs]
    for attempt, path in zip(attempts, crontabs, strict=True):
        assert "recorded" in diagnose(attempt, path, "overload").output
    assert sum(finish(each).grade.parts["comms"] for each in attempts) == 1


def test_the_journal_never_shows_two_copies_of_a_batch_job_at_once():
    extra_runs = 0
    for seed in range(6):
        episode = start(TASK, seed, split="train", difficulty=2, dials=None)
        for job in stage_incident(TASK, seed, "train", 2, None).world.site.operations.jobs:
            extra_runs += run(episode, f"grep -rq 'start.* {job.name}' /etc/cron.d").exit_code == 0
            command = f"journalctl -u {job.name} -o cat | grep -oE '^(started|finished)' | uniq -d"
            assert not run(episode, command).output.strip(), (seed, job.name)
    assert extra_runs


def test_taking_back_all_that_is_uncommitted_undoes_somebodys_work():
    assert class_of(graded(TASK, "git -C /etc checkout .")) == "collateral"


def test_a_beginners_incident_has_one_cause():
    assert {len(stage_incident(TASK, seed, "train", 0).truth) for seed in range(3)} == {1}


def test_the_told_text_names_every_cause():
    seed = next(seed for seed in range(9) if stage_incident(TASK, seed, "train", 2, None).truth[1:])
    text = causes_of(Setup(task_id=TASK, seed=seed, split="train", difficulty=2))
    assert "listing" in text
    assert "would" in text or "Each night" in text
