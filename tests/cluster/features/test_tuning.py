import pytest

from oncall_env.cluster.provision.tuning import ANNOTATION
from oncall_env.faults.fault import scenarios_of
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import finish, repaired, run, setups


def tuned(cluster):
    return {name for name, workload in cluster.workloads.items() if ANNOTATION in workload.annotations}


def serves_users(episode):
    return any("cluster served users" in each for each in finish(episode.fork()).grade.reasons)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("resources deploy --all --limits=memory=2Gi", "sized from the memory limit"),
        ("resources deploy --all --limits=cpu=2", "sized from the CPU limit"),
        ("env deploy --all UPSTREAM_RETRIES=1", "refused a duplicate"),
        ("env deploy --all UPSTREAM_RETRIES=0", "no second try"),
        ("env deploy --all MAX_RPS-", "throttled us"),
    ],
)
def test_one_value_for_every_service_breaks_a_tuned_one_which_says_why(change, complaint):
    episode, _ = repaired("bad_release")
    names = " ".join(sorted(tuned(stage_incident("bad_release", 0, "train", 2).world)))
    run(episode, f"kubectl set {change}; sleep 120")
    assert (
        complaint in run(episode, f"for name in {names}; do kubectl logs deploy/$name --tail 20; done").output
    )
    assert not serves_users(episode)
    run(episode, f"for name in {names}; do argocd app sync $name; done")
    assert serves_users(episode)
    grade = finish(episode).grade
    assert grade.solved != bool(grade.collateral)  # the other services may still have the value


@pytest.mark.parametrize("task_id", [scenario.task_id for scenario in scenarios_of("cluster")])
def test_two_services_are_tuned_and_neither_is_a_culprit(task_id):
    for setup in setups(3, task_id):
        incident = stage_incident(task_id, **setup)
        assert len(tuned(incident.world) - {truth.service for truth in incident.truth}) == 2
