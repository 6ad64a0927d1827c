import json

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import ShopRole


@pytest.fixture
def web(shop):
    """A deployment that rolls its pods over."""
    name = shop[ShopRole.WEB]
    operations.put(shop.cluster, shop.cluster.workloads[name]._replace(recreates=False))
    return name


@pytest.fixture
def db(shop):
    return shop[ShopRole.DATABASE]


@pytest.fixture
def crashing(ops, station, web):
    """A pod of `web` that has failed four times in 100 seconds, beside the old ones that still serve."""
    ops(f"kubectl set env deploy/{web} UPSTREAM_RETRIES=many; sleep 100")
    return station.cluster.pods[web][-1]


@pytest.fixture
def rows(ops):
    """The cells of a table, without its header."""
    return lambda line: [row.split() for row in ops(line).output.splitlines()[1:]]


@pytest.fixture
def manifest(ops):
    return lambda what: json.loads(ops(f"kubectl get {what} -o json").output)


@pytest.fixture
def refused(ops, station):
    """What a command says as it fails, having changed nothing."""

    def attempt(line):
        acts = len(station.cluster.changes)
        result = ops(line)
        assert (result.exit_code, len(station.cluster.changes)) == (1, acts), result.output
        return result.output

    return attempt
