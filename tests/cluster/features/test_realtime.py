import pytest

from oncall_env.cluster.provision.shop import ShopRole


@pytest.mark.parametrize(("pace", "survives"), [(0, False), (400, True)])
def test_a_restarted_gateway_survives_only_if_it_paces_its_clients(shop, cluster, roll_out, pace, survives):
    name = shop[ShopRole.REALTIME]
    roll_out(name, seconds=300, RECONNECTS_PER_SECOND=pace)
    assert {pod.restarts == 0 for pod in cluster.pods[name]} == {survives}
