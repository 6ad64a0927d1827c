import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.outcomes import failing
from oncall_env.cluster.provision.shop import ShopRole


def in_trouble(shop):
    services = shop.cluster.flow.services
    return {role for role in ShopRole if failing(services[shop[role]].outcomes) > 0.02}


def test_failure_climbs_to_the_callers_and_no_further(shop, cluster):
    operations.scale(cluster, shop[ShopRole.PAYMENTS], 0)
    assert in_trouble(shop) == {ShopRole.CHECKOUT, ShopRole.WEB, ShopRole.EDGE}
    # The share of users that each hop sends on towards a payment
    assert cluster.flow.users_failing == pytest.approx(0.75 * 0.4 * 0.8, abs=0.01)


def test_what_lies_behind_a_failure_falls_quiet(shop, cluster):
    operations.scale(cluster, shop[ShopRole.STORAGE], 0)
    assert cluster.flow.services[shop[ShopRole.INDEX]].rate == 0


def test_every_request_ends_somehow(shop, cluster, roll_out):
    roll_out(shop[ShopRole.AUTH], cpu_request=50, cpu_limit=50)
    for traffic in cluster.flow.services.values():
        assert sum(share for share, _, _ in traffic.outcomes) == pytest.approx(1, abs=1e-4)


def test_too_little_cpu_fails_requests_and_more_replicas_mend_it(shop, cluster, roll_out):
    name = shop[ShopRole.PAYMENTS]
    limit = int(cluster.flow.services[name].cohorts[0].demand * 0.8)
    roll_out(name, cpu_request=limit, cpu_limit=limit)
    assert ShopRole.PAYMENTS in in_trouble(shop)
    operations.scale(cluster, name, 4 * cluster.workloads[name].replicas)
    cluster.advance(60)
    assert not in_trouble(shop)


def test_retries_keep_an_overload_going_after_its_trigger(shop, cluster, roll_out):
    caller, name = shop[ShopRole.CHECKOUT], shop[ShopRole.PAYMENTS]
    usual, replicas = cluster.flow.services[name].rate, cluster.workloads[name].replicas
    roll_out(caller, UPSTREAM_RETRIES=8)
    assert not in_trouble(shop)
    for count in (1, replicas):
        operations.scale(cluster, name, count)
        cluster.advance(120)
    assert ShopRole.PAYMENTS in in_trouble(shop)
    assert cluster.flow.services[name].rate > 3 * usual
    roll_out(caller, UPSTREAM_RETRIES=1)
    assert not in_trouble(shop)


def test_shedding_spares_what_lies_behind(shop, cluster, roll_out):
    name, behind = shop[ShopRole.STORAGE], shop[ShopRole.INDEX]
    usual = cluster.flow.services[behind].rate
    roll_out(name, MAX_RPS=round(cluster.flow.services[name].cohorts[0].rate / 2))
    assert cluster.flow.services[behind].rate == pytest.approx(usual / 2, rel=0.1)
    assert {status for _, _, status in cluster.flow.services[name].outcomes} >= {200, 429}


def test_larger_pools_use_up_the_databases_connections(shop, roll_out):
    roll_out(shop[ShopRole.PAYMENTS], DB_POOL_SIZE=500)
    assert ShopRole.DATABASE in in_trouble(shop)


def test_a_skewed_clock_fails_only_the_pods_on_its_node(cluster, web):
    node = cluster.nodes[cluster.pods[web][0].node]
    operations.put(cluster, node._replace(clock_skew=600))
    for cohort in cluster.flow.services[web].cohorts:
        assert any(status == 401 for _, _, status in cohort.outcomes) == (cohort.pods[0].node == node.name)


def test_a_volume_fills_at_its_own_time_and_growing_it_helps(shop, cluster):
    name = f"data-{shop[ShopRole.DATABASE]}-0"
    claim = cluster.claims[name].at(cluster.now)
    operations.put(cluster, claim._replace(growth=(claim.capacity - claim.used(cluster.now)) // 100 + 1))
    cluster.advance(99)
    assert not in_trouble(shop)
    cluster.advance(1)
    assert ShopRole.DATABASE in in_trouble(shop)
    operations.put(cluster, cluster.claims[name].at(cluster.now)._replace(capacity=2 * claim.capacity))
    assert not in_trouble(shop)
