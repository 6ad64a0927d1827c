import pytest

from oncall_env.cluster import links, operations
from oncall_env.cluster.environment import Settings
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import NetworkPolicy
from oncall_env.cluster.outcomes import OK, failing
from oncall_env.cluster.programs import ServiceCall
from oncall_env.cluster.provision.shop import ShopRole

QUICK = [(1, 10, OK)]
HALF_SLOW = [(0.5, 10, OK), (0.5, 5000, OK)]


@pytest.fixture
def call(shop, cluster):
    """A hundred calls a second from the checkout, to a service that answers as it is told to."""

    def connect(answers, role=ShopRole.PAYMENTS, essential=True, **settings):
        callee = shop[role]
        address = f"{callee}:{cluster.programs[callee].port}"
        asked = ServiceCall(callee, 1, essential=essential)
        return links.connect(
            cluster, shop[ShopRole.CHECKOUT], asked, address, Settings(**settings), 1, 100, answers
        )

    return connect


def test_a_timeout_turns_slowness_into_failure(call):
    assert failing(call(HALF_SLOW, timeout_ms=6000).outcomes) == 0
    assert sorted(call(HALF_SLOW, timeout_ms=1000).outcomes) == [(0.5, 10, OK), (0.5, 1000, 504)]


def test_retries_buy_fewer_failures_with_more_load_and_time(call):
    link = call(HALF_SLOW, timeout_ms=1000, retries=2)
    assert (failing(link.outcomes), link.arrivals) == (0.125, 175)
    assert (0.125, 3000, 504) in link.outcomes


def test_an_error_that_was_answered_is_not_retried(call):
    link = call([(1, 10, 500)], retries=5)
    assert (link.results, link.outcomes) == ({CallResult.ERROR: 100}, [(1, 10, 502)])


def test_a_call_that_is_not_essential_costs_only_time(call):
    assert call([(1, 5000, OK)], essential=False, timeout_ms=300).outcomes == [(1, 300, OK)]


def test_slow_queries_exhaust_a_pool(call):
    assert call(QUICK, ShopRole.DATABASE, pool_size=10).starved == 0
    link = call([(1, 400, OK)], ShopRole.DATABASE, pool_size=10)
    assert (link.starved, link.arrivals, failing(link.outcomes)) == pytest.approx((0.75, 25, 0.75))
    assert call([(1, 400, OK)], ShopRole.DATABASE, pool_size=40).starved == 0


def test_a_service_without_pods_refuses_at_once(call, shop, cluster):
    operations.scale(cluster, shop[ShopRole.PAYMENTS], 0)
    link = call(QUICK)
    assert (link.results[CallResult.REFUSED], link.outcomes) == (100, [(1, 1, 502)])


def test_a_policy_drops_packets_until_another_allows_them(call, shop, cluster):
    deny = NetworkPolicy("deny", cluster.plan.namespace, shop[ShopRole.PAYMENTS], "Ingress", (), cluster.now)
    operations.put(cluster, deny)
    assert call(QUICK, timeout_ms=700).outcomes == [(1, 700, 504)]
    operations.put(cluster, deny._replace(name="allow", allows=(shop[ShopRole.CHECKOUT],)))
    assert failing(call(QUICK).outcomes) == 0


def test_a_lossy_node_costs_its_pods_share(call, shop, cluster):
    pods = cluster.pods[shop[ShopRole.PAYMENTS]]
    operations.put(cluster, cluster.nodes[pods[0].node]._replace(packet_loss=0.4))
    share = sum(pod.node == pods[0].node for pod in pods) / len(pods)
    assert failing(call(QUICK).outcomes) == pytest.approx(0.4 * share)


def test_an_expired_certificate_stops_those_who_verify(call, shop, cluster):
    name = f"{shop[ShopRole.PAYMENTS]}-tls"
    cluster.certificates[name] = cluster.certificates[name]._replace(expires=cluster.now)
    assert call(QUICK).results[CallResult.BAD_CERTIFICATE] == 100
    assert failing(call(QUICK, verifies_tls=False).outcomes) == 0
