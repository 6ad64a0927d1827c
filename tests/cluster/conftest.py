import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import ShopRole


@pytest.fixture
def cluster(shop):
    return shop.cluster


@pytest.fixture
def web(shop):
    """A deployment that rolls its pods over."""
    name = shop[ShopRole.WEB]
    operations.put(shop.cluster, shop.cluster.workloads[name]._replace(recreates=False))
    return name


@pytest.fixture
def roll_out(cluster):
    """Changes a workload's variables, named in capitals, and its resources. Then so many seconds pass."""

    def change(name, seconds=60, **changes):
        env = {key: str(value) for key, value in changes.items() if key.isupper()}
        resources = {key: value for key, value in changes.items() if key not in env}
        template = cluster.workloads[name].template.with_env(**env).with_resources(**resources)
        operations.set_template(cluster, name, template)
        cluster.advance(seconds)

    return change
