from oncall_env.cluster import kubelet
from oncall_env.common.units import MB


def test_a_pods_use_is_the_flows(rows, station, web):
    cluster = station.cluster
    expected = [
        [pod.name, f"{round(cohort.cpu)}m", f"{kubelet.memory_at(pod, cluster.now) // MB}Mi"]
        for cohort in cluster.flow.services[web].cohorts
        for pod in cohort.pods
    ]
    assert rows(f"kubectl top pods -l app={web}") == sorted(expected)


def test_a_throttled_pod_sits_at_its_limit(ops, rows, web):
    ops(f"kubectl set resources deploy/{web} --requests=cpu=20m --limits=cpu=20m; sleep 30")
    assert {row[1] for row in rows(f"kubectl top pods -l app={web}")} == {"20m"}


def test_the_nodes_add_up_to_the_pods(rows):
    pods = [int(row[2][:-1]) for row in rows("kubectl top pods -A --sort-by=cpu")]
    assert pods == sorted(pods, reverse=True)
    assert sum(int(row[1][:-1]) for row in rows("kubectl top nodes")) == sum(pods)


def test_a_container_that_is_down_has_no_metrics(refused, crashing):
    assert "Metrics not available" in refused(f"kubectl top pod {crashing.name}")
