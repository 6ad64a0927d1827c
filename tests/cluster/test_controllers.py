import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.objects import WorkloadKind
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.world import replace_every_pod


def fewest_ready(cluster, name):
    return min(len(frame.state.ready_pods(name)) for frame in cluster.frames)


@pytest.mark.parametrize("recreates", [False, True])
def test_only_a_recreating_deployment_has_a_gap(cluster, web, roll_out, recreates):
    workload = cluster.workloads[web]
    operations.put(cluster, workload._replace(recreates=recreates))
    roll_out(web, A=1)
    assert fewest_ready(cluster, web) == (0 if recreates else workload.replicas)
    assert [pod.template.env["A"] for pod in cluster.ready_pods(web)] == ["1"] * workload.replicas


def test_old_pods_serve_while_new_ones_crash_and_stay_after_an_undo(cluster, web, roll_out):
    good, names = cluster.workloads[web].template, [pod.name for pod in cluster.pods[web]]
    roll_out(web, seconds=900, MAX_RPS="x")
    assert cluster.flow.users_failing < 0.01
    operations.set_template(cluster, web, good)
    assert [pod.name for pod in cluster.pods[web]] == names


@pytest.mark.parametrize("drained", [False, True])
def test_old_pods_that_are_removed_during_a_stuck_rollout_are_replaced(cluster, web, roll_out, drained):
    roll_out(web, seconds=900, MAX_RPS="x")
    old = cluster.ready_pods(web)
    if drained:
        operations.drain(cluster, old[0].node)
    else:
        for pod in old:
            operations.delete(cluster, pod)
    cluster.advance(60)
    assert [pod.revision for pod in cluster.ready_pods(web)] == [pod.revision for pod in old]
    assert cluster.find_pod(old[0].name) is None


def test_a_stateful_set_rolls_one_pod_at_a_time_from_the_top(shop, cluster, roll_out):
    name = shop[ShopRole.INDEX]
    start, startup = cluster.now, cluster.programs[name].startup_seconds
    roll_out(name, seconds=4 * startup, A=1)
    made = {pod.ordinal: pod.created - start for pod in cluster.ready_pods(name)}
    assert made == {3: 0, 2: startup, 1: 2 * startup, 0: 3 * startup}
    assert fewest_ready(cluster, name) == 3


def test_a_bad_change_stops_at_a_stateful_sets_first_pod_and_can_be_undone(shop, cluster, roll_out):
    name = shop[ShopRole.INDEX]
    roll_out(name, seconds=900, MAX_RPS="x")
    assert [pod.ordinal for pod in cluster.ready_pods(name)] == [0, 1, 2]
    roll_out(name, seconds=120, MAX_RPS=0)
    assert len(cluster.ready_pods(name)) == 4


def test_a_daemon_set_has_a_pod_on_every_node_even_a_cordoned_one(cluster, roll_out):
    operations.drain(cluster, next(iter(cluster.nodes)))
    roll_out("chrony", A=1)
    assert sorted(pod.node for pod in cluster.ready_pods("chrony")) == sorted(cluster.nodes)


def test_a_jobs_pod_is_never_replaced(cluster):
    job = next(name for name, workload in cluster.workloads.items() if workload.kind is WorkloadKind.JOB)
    operations.delete(cluster, cluster.pods[job][0])
    cluster.advance(600)
    assert cluster.pods[job] == ()


def test_careful_maintenance_replaces_all_but_jobs_and_hurts_nobody(cluster):
    cluster.advance(1)
    replace_every_pod(cluster)
    kept = {cluster.workloads[pod.workload].kind for pod in cluster.all_pods() if pod.created < cluster.now}
    assert kept == {WorkloadKind.JOB}
    assert cluster.flow.users_failing < 0.01
