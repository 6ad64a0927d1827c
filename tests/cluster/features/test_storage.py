from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import ShopRole


def test_the_index_needs_three_members(shop, cluster):
    operations.scale(cluster, shop[ShopRole.INDEX], 3)
    assert cluster.flow.users_failing < 0.01
    operations.scale(cluster, shop[ShopRole.INDEX], 2)
    assert cluster.flow.users_failing > 0.1


def test_a_store_that_started_before_its_index_must_start_again(shop, cluster):
    store, index = shop[ShopRole.STORAGE], shop[ShopRole.INDEX]
    operations.scale(cluster, index, 0)
    operations.scale(cluster, index, 4)
    operations.restart(cluster, store)
    cluster.advance(600)
    assert cluster.flow.users_failing > 0.1
    operations.restart(cluster, store)
    cluster.advance(60)
    assert cluster.flow.users_failing < 0.01
