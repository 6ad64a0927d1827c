from collections import Counter

from oncall_env.cluster import operations
from oncall_env.cluster.objects import GENERAL_POOL, PodPhase
from oncall_env.cluster.provision.shop import STANDBY_POOL, ShopRole


def general(cluster):
    return [name for name, node in cluster.nodes.items() if node.pool == GENERAL_POOL]


def test_replicas_spread_over_the_general_pool(cluster, web):
    operations.scale(cluster, web, 8)
    assert Counter(pod.node for pod in cluster.pods[web]) == dict.fromkeys(general(cluster), 2)


def test_no_node_is_promised_more_than_it_has(cluster, web, roll_out):
    roll_out(web, cpu_request=2500, cpu_limit=2500)
    operations.scale(cluster, web, 20)
    for name, node in cluster.nodes.items():
        requests = [pod.template.resources.cpu_request for pod in cluster.all_pods() if pod.node == name]
        assert sum(requests) <= node.cpu
    assert any(pod.phase is PodPhase.PENDING for pod in cluster.pods[web])
    assert any(event.reason == "FailedScheduling" for event in cluster.events)


def test_a_pending_pod_starts_as_soon_as_there_is_a_node(cluster, web):
    for name in general(cluster):
        operations.put(cluster, cluster.nodes[name]._replace(cordoned=True))
    operations.delete(cluster, cluster.pods[web][0])
    cluster.advance(400)
    assert cluster.pods[web][-1].phase is PodPhase.PENDING
    operations.put(cluster, cluster.nodes[name]._replace(cordoned=False))
    assert (cluster.pods[web][-1].node, cluster.pods[web][-1].phase) == (name, PodPhase.STARTING)


def test_a_node_selector_binds(cluster, web):
    node, template = general(cluster)[-1], cluster.workloads[web].template
    operations.set_template(cluster, web, template._replace(node_selector={"kubernetes.io/hostname": node}))
    cluster.advance(60)
    assert {pod.node for pod in cluster.pods[web]} == {node}


def test_the_standby_returns_to_its_pool_and_its_volume(shop, cluster):
    name = shop[ShopRole.DATABASE]
    claim = cluster.claims[f"data-{name}-1"]
    operations.delete(cluster, cluster.find_pod(f"{name}-1"))
    assert cluster.nodes[cluster.find_pod(f"{name}-1").node].pool == STANDBY_POOL
    assert cluster.claims[claim.name] is claim
