import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.features import cache
from oncall_env.cluster.provision.shop import ShopRole


def test_one_cold_shard_fills_by_itself(shop, cluster):
    name = shop[ShopRole.CACHE]
    usual = cache.hit_ratio(cluster, name)
    operations.delete(cluster, cluster.pods[name][0])
    assert cache.hit_ratio(cluster, name) == pytest.approx(usual * 2 / 3)
    cluster.advance(600)
    assert cache.hit_ratio(cluster, name) == usual


def test_a_wholly_cold_cache_fills_only_once_load_is_shed(shop, cluster, roll_out):
    name, reader = shop[ShopRole.CACHE], shop[ShopRole.CATALOG]
    usual = cluster.flow.services[reader].cohorts[0].rate
    for pod in cluster.pods[name]:
        operations.delete(cluster, pod)
    cluster.advance(900)
    assert cache.hit_ratio(cluster, name) == 0
    assert cluster.flow.users_failing > 0.3
    roll_out(reader, seconds=300, MAX_RPS=round(usual / 10))
    roll_out(reader, MAX_RPS=0)
    assert cluster.flow.users_failing < 0.01
