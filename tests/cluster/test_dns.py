import pytest

from oncall_env.cluster import dns, operations
from oncall_env.cluster.features.resolver import NEGATIVE_TTL
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole


def delegate(cluster, servers):
    config = cluster.config_maps[RESOLVER]
    operations.put(cluster, config._replace(data={**config.data, cluster.plan.data_zone: " ".join(servers)}))


@pytest.mark.parametrize(
    ("zone", "found"), [("", True), (".{}", True), (".{}.svc.cluster.local.", True), (".default.svc", False)]
)
def test_a_service_has_the_usual_names(cluster, web, zone, found):
    answer = dns.look_up(cluster, web + zone.format(cluster.plan.namespace))
    assert answer == ((cluster.services[web], 0) if found else (None, 1))


def test_without_the_resolver_only_addresses_work(cluster, web):
    operations.scale(cluster, RESOLVER, 0)
    assert (dns.look_up(cluster, web)[1], dns.look_up(cluster, cluster.services[web].address)[1]) == (1, 0)
    assert cluster.flow.users_failing == pytest.approx(1)


@pytest.mark.parametrize("cure", ["restart", "time"])
def test_a_denial_stays_cached_after_the_zone_is_mended(shop, cluster, cure):
    name = f"{shop[ShopRole.DATABASE]}.{cluster.plan.data_zone}"
    delegate(cluster, [*cluster.plan.name_servers[1:], "ns.elsewhere"])
    delegate(cluster, cluster.plan.name_servers)
    cluster.advance(600)
    assert dns.look_up(cluster, name)[1] == 0.75
    if cure == "restart":
        operations.restart(cluster, RESOLVER)
    cluster.advance(60 if cure == "restart" else NEGATIVE_TTL)
    assert dns.look_up(cluster, name)[1] == 0
