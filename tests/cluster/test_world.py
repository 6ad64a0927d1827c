import pytest

from oncall_env.cluster import logs, operations
from oncall_env.cluster.provision.shop import ShopRole, build_shop
from oncall_env.common.rng import Streams


def eventful(seed=0):
    """A shop with a cold cache and a crash loop, so that much is about to happen by itself."""
    shop = build_shop(Streams(seed, "train"), 2)
    cluster, name = shop.cluster, shop[ShopRole.AUTH]
    operations.delete(cluster, cluster.pods[shop[ShopRole.CACHE]][0])
    operations.set_template(cluster, name, cluster.workloads[name].template.with_env(MAX_RPS="x"))
    return cluster


def story(cluster):
    return cluster.pods, cluster.events, cluster.flow, logs.lines(cluster)


@pytest.mark.parametrize("difficulty", range(4))
@pytest.mark.parametrize("split", ["train", "test"])
def test_a_shop_left_alone_stays_healthy(split, difficulty):
    for seed in range(5):
        cluster = build_shop(Streams(seed, split), difficulty).cluster
        cluster.advance(3600)
        assert max(frame.flow.users_failing for frame in cluster.frames) < 0.01
        assert all(pod.ready and not pod.restarts for pod in cluster.all_pods())
        assert not any(event.warning for event in cluster.events)


def test_the_seed_decides_everything():
    one, same, other = eventful(1), eventful(1), eventful(2)
    for cluster in (one, same, other):
        cluster.advance(300)
    assert story(one) == story(same) != story(other)


def test_neither_looking_nor_the_size_of_steps_changes_what_happens():
    watched, alone = eventful(), eventful()
    for _ in range(20):
        watched.advance(17)
        story(watched)
    alone.advance(20 * 17)
    assert story(watched) == story(alone)


def test_a_fork_goes_its_own_way():
    cluster, untouched = eventful(), eventful()
    clone = cluster.fork()
    operations.drain(clone, next(iter(clone.nodes)))
    operations.delete(clone, clone.workloads[clone.plan.entry])
    clone.advance(600)
    assert story(clone)[2].users_failing == 1
    for each in (cluster, untouched):
        each.advance(600)
    assert (story(cluster), cluster.changes) == (story(untouched), untouched.changes)


def test_a_fork_left_alone_has_the_same_future():
    cluster = eventful()
    clone = cluster.fork()
    for each in (clone, cluster):
        each.advance(600)
    assert story(clone) == story(cluster)


def test_the_past_is_kept_as_it_was(cluster, web):
    start = cluster.now
    cluster.advance(60)
    operations.scale(cluster, web, 0)
    cluster.advance(60)
    operations.scale(cluster, web, 3)
    cluster.advance(60)
    failing = [cluster.frame_at(start + seconds).flow.users_failing > 0.5 for seconds in (59, 60, 125, 180)]
    assert failing == [False, True, True, False]
    stretches = list(cluster.stretches(start - 100, cluster.now))
    assert sum(until - since for since, until, _ in stretches) == 280


def test_a_cron_job_runs_on_schedule_until_it_is_suspended(cluster):
    job = min(cluster.cron_jobs.values(), key=lambda job: job.minutes)
    period = job.minutes * 60
    cluster.advance(2 * period)
    operations.put(cluster, cluster.cron_jobs[job.name]._replace(suspended=True))
    cluster.advance(2 * period)
    runs = [note.time for note in cluster.notes if note.workload == job.name]
    assert runs == [job.last_run + period, job.last_run + 2 * period]
