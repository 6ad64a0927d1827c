import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.features import database
from oncall_env.cluster.provision import builder
from oncall_env.cluster.provision.shop import ShopRole, batch_job
from oncall_env.common.rng import Streams


@pytest.fixture
def diverged(shop, cluster):
    """The database, a minute after a failover that left writes behind."""
    cluster.replication = cluster.replication._replace(primary=1, promoted=cluster.now, stranded=900)
    cluster.settle()
    cluster.advance(60)
    return shop[ShopRole.DATABASE]


def test_a_switchover_between_diverged_members_loses_writes(cluster, diverged):
    assert database.switch_over(cluster, diverged) == cluster.replication.lost > 0


def test_fencing_and_reconciling_first_loses_none(cluster, diverged):
    with pytest.raises(operations.Refused, match="still taking writes"):
        database.reconcile(cluster, diverged)
    database.fence(cluster, diverged, True)
    database.reconcile(cluster, diverged)
    assert database.switch_over(cluster, diverged) == 0
    assert cluster.flow.users_failing > 0.1
    database.fence(cluster, diverged, False)
    assert cluster.flow.users_failing < 0.01


@pytest.mark.parametrize(
    "cut_off",
    [
        lambda cluster, name, holder: database.terminate(cluster, holder),
        lambda cluster, name, holder: operations.delete(cluster, cluster.serving_pods(name)[0]),
        lambda cluster, name, holder: [database.switch_over(cluster, name) for _ in range(2)],
    ],
)
def test_a_lock_fails_users_until_its_holder_is_cut_off(shop, cluster, cut_off):
    job = batch_job(cluster, Streams(0, "train").named("job"), holds=True)
    builder.launch_job(cluster, job)
    cluster.advance(60)
    assert cluster.flow.users_failing > 0.1
    cut_off(cluster, shop[ShopRole.DATABASE], cluster.pods[job.program.name][0])
    assert [session.holds_lock for _, session in database.sessions(cluster)] == [False]
    cluster.advance(0 if cluster.serving_pods(shop[ShopRole.DATABASE]) else 60)
    assert cluster.flow.users_failing < 0.01
