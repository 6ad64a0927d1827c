import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.monitoring import alerts
from oncall_env.cluster.provision.shop import APPLICATIONS, ShopRole, build_shop
from oncall_env.common.rng import Streams
from oncall_env.common.units import MINUTE
from oncall_env.faults import injection


def firing(cluster):
    found = [dict(alert.labels) for alert in alerts.active(cluster) if alert.is_firing]
    return {(labels["alertname"], labels.get("service") or labels.get("container")) for labels in found}


@pytest.mark.parametrize("difficulty", range(4))
def test_a_healthy_shop_has_none_even_during_a_rolling_update(difficulty):
    shop = build_shop(Streams(difficulty, "train"), difficulty)
    assert not alerts.active(shop.cluster)
    rolling = [shop[role] for role in APPLICATIONS if not shop.cluster.workloads[shop[role]].recreates]
    operations.restart(shop.cluster, rolling[0])
    for _ in range(5):
        shop.cluster.advance(MINUTE)
        assert not firing(shop.cluster)


def test_they_tell_who_suffers_rather_than_who_is_to_blame(shop, outage):
    sufferers = {("HighErrorRate", shop[role]) for role in (ShopRole.EDGE, ShopRole.WEB, ShopRole.CHECKOUT)}
    assert firing(shop.cluster) == {("UserRequestsFailing", None), *sufferers}


def test_one_is_pending_before_it_fires(shop, cluster):
    cluster.advance(alerts.INTERVAL - cluster.now % alerts.INTERVAL)
    operations.scale(cluster, shop[ShopRole.EDGE], 0)
    cluster.advance(alerts.INTERVAL)
    [alert] = alerts.active(cluster)
    assert not alert.is_firing
    cluster.advance(10 * MINUTE)
    [later] = alerts.active(cluster)
    assert later.is_firing
    assert later.active_at == alert.active_at


def test_they_end_soon_after_the_repair(shop, cluster, outage):
    operations.scale(cluster, shop[ShopRole.PAYMENTS], 3)
    assert firing(cluster)
    cluster.advance(3 * MINUTE)
    assert not alerts.active(cluster)


def test_a_crash_loop_raises_the_alerts_about_pods(shop, cluster):
    cluster.advance(1)
    injection.outgrow_memory(cluster, shop[ShopRole.AUTH], 2)
    cluster.settle()
    cluster.advance(5 * MINUTE)
    assert {("PodsNotReady", shop[ShopRole.AUTH]), ("PodsRestarting", shop[ShopRole.AUTH])} <= firing(cluster)
