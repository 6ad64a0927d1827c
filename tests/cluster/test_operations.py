import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.world import ClusterChange


def test_acts_are_recorded_and_a_change_to_nothing_is_not_one(cluster, web):
    cluster.changes.clear()
    operations.scale(cluster, web, cluster.workloads[web].replicas)
    operations.restart(cluster, web)
    operations.delete(cluster, cluster.pods[web][0])
    operations.delete(cluster, cluster.services[web])
    assert cluster.changes == [
        ClusterChange(web, cluster.now, stored) for stored in (cluster.workloads[web], None, None)
    ]


def test_a_refused_change_leaves_no_trace(cluster, web, roll_out):
    before = cluster.snapshot()
    with pytest.raises(operations.Refused, match="cpu limit"):
        roll_out(web, cpu_limit=1)
    assert cluster.snapshot() == before


def test_ten_old_revisions_are_kept(cluster, web, roll_out):
    for number in range(15):
        roll_out(web, seconds=15, A=number)
    assert [old.template.env["A"] for old in cluster.workloads[web].revisions] == [*map(str, range(4, 15))]


def test_deleting_a_claim_loses_its_files(shop, cluster):
    name = f"data-{shop[ShopRole.DATABASE]}-0"
    operations.delete(cluster, cluster.claims[name])
    assert cluster.claims[name].files == ()


def test_a_sync_brings_back_a_deleted_workload(cluster, web):
    operations.delete(cluster, cluster.workloads[web])
    operations.sync(cluster, web, cluster.applications[web].head)
    cluster.advance(60)
    assert cluster.flow.users_failing < 0.01
