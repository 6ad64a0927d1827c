import sys
from itertools import combinations

import pytest

from oncall_env.cluster.provision.shop import build_shop
from oncall_env.common import names
from oncall_env.common.rng import Pool, Streams, words
from oncall_env.tasks.catalogue import catalogue, healthy_host
from tests.playing import SPLITS

GENERATED = {kind: pool for kind, pool in vars(names).items() if isinstance(pool, Pool) and kind[0] != "_"}


def shared(groups):
    return {item for first, second in combinations(map(set, groups), 2) for item in first & second}


@pytest.mark.parametrize(
    ("first", "train", "validation"),
    [("a b c d e f", "a b c d", "e f"), ("a b c d", "a b c", "d"), ("a b", "a", "b"), ("a", "a", "a")],
)
def test_validation_takes_the_last_third_of_a_pools_first_part(first, train, validation):
    assert [" ".join(words(first, "z").of(split)) for split in SPLITS] == [train, validation, "z"]


def test_no_pool_gives_two_splits_the_same_item():
    catalogue()
    modules = [module for name, module in sys.modules.items() if name.startswith("oncall_env.")]
    values = [
        (f"{module.__name__}.{name}", each) for module in modules for name, each in vars(module).items()
    ]
    pools = {name: each for name, each in values if type(each) is Pool}
    assert len(pools) > 40
    assert [name for name, pool in pools.items() if shared(map(repr, pool.of(each)) for each in SPLITS)] == []


def test_there_are_thousands_of_names_and_each_is_of_one_kind_and_one_split():
    every = [name for pool in GENERATED.values() for split in SPLITS for name in pool.of(split)]
    assert len(every) == len(set(every))
    assert all(len(pool.train) + len(pool.test) > 1000 for pool in GENERATED.values())
    assert all(name.isalpha() and name.islower() for name in every)


def test_no_generated_name_is_that_of_an_account_a_command_a_unit_or_a_task(host, sh):
    drawn = {*host.site.teams, *(service.user for service in host.site.own.values())}
    listed = sh("ls /usr/bin /usr/sbin /lib/systemd/system /etc /var/lib /var/log /run").output.split()
    taken = {*host.accounts.groups, *(name.partition(".")[0] for name in listed)} - drawn
    taken |= {task.task_id for task in catalogue()}
    assert {"grep", "postgres", "cron", "cascade"} <= taken
    assert not taken & {name for pool in GENERATED.values() for name in (*pool.train, *pool.test)}


def test_the_splits_hosts_share_no_name_or_path():
    def seen(split):
        for host in (healthy_host(seed, split) for seed in range(12)):
            site = host.site
            yield from (host.hostname, host.outside.company, host.outside.partner, site.domain)
            yield from (site.app_root, site.data_mount, site.jobs_root, site.handover, site.change_log)
            yield from (*site.teams, *site.workload.tenants)
            yield from (part for each in site.own.values() for part in (each.name, each.user, each.config))

    assert not shared(seen(split) for split in SPLITS)


def test_the_splits_shops_share_no_name():
    def seen(split):
        for shop in (build_shop(Streams(seed, split), 0) for seed in range(4)):
            plan = shop.cluster.plan
            yield from (plan.company, plan.namespace, *shop.names.values(), *shop.cluster.nodes)

    assert not shared(seen(split) for split in SPLITS)
