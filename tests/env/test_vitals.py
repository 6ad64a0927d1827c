import pytest

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Setup
from oncall_env.env.episode import Episode
from oncall_env.env.vitals import Health
from oncall_env.evaluation.runner import Runner
from tests.playing import repaired, run, start


@pytest.mark.parametrize("task_id", ["host", "cluster", "triage"])
def test_taking_the_vitals_changes_no_episode(task_id):
    for seed in range(4):
        setup = Setup(task_id=task_id, seed=seed)
        episode = Episode(setup)
        for step in Runner("expert", expert).run(setup).steps:
            vitals = episode.vitals()
            assert all(0 <= share <= 1 for share in (vitals.errors, vitals.disk, vitals.memory))
            assert episode.step(step.action).output == step.output


def test_a_cascade_shows_as_a_full_disk_and_dead_services_until_it_is_repaired():
    broken, mended = start("cascade").vitals(), repaired("cascade")[0].vitals()
    assert (broken.users, broken.services["postgresql"], broken.errors, broken.disk) == ("down", "down", 1, 1)
    assert {mended.users, *mended.services.values()} == {Health.WELL}
    assert (mended.errors, mended.disk < 0.9) == (0, True)


def test_a_workload_without_pods_is_down_and_its_callers_ail():
    episode = start("cluster_false_alarm")
    healthy = episode.vitals()
    assert {healthy.users, *healthy.services.values()} == {Health.WELL}
    callee = next(callee for caller, callee in healthy.calls if caller == healthy.entry)
    run(episode, f"kubectl delete deployment {callee}; sleep 60")
    vitals = episode.vitals()
    assert (vitals.services[callee], vitals.services[healthy.entry]) == (Health.DOWN, Health.AILING)
    assert vitals.errors > 0.02
