import os
from pathlib import Path

import pytest
from hypothesis import settings

from oncall_env.cluster.provision.shop import build_shop
from oncall_env.cluster.workstation import build_workstation
from oncall_env.commands import open_shell, system_image
from oncall_env.common.protocol import DEFAULT_DIFFICULTY
from oncall_env.common.rng import Streams
from oncall_env.tasks.catalogue import healthy_host

settings.register_profile("long", max_examples=2_000)  # twenty times the usual


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that are marked long")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: a wide sweep or a long run, left out without --long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture
def host():
    return healthy_host()


@pytest.fixture
def sh(host):
    shell = open_shell(host)
    yield shell.run
    shell.close()


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("ONCALL_REFERENCE_DATA")
    if not folder:
        pytest.skip("ONCALL_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture
def shop():
    return build_shop(Streams(0, "train"), DEFAULT_DIFFICULTY)


@pytest.fixture
def station(shop):
    """In front of the healthy `shop`, whose cluster it shares."""
    return build_workstation(shop, system_image(workstation=True))


@pytest.fixture
def ops(station):
    """Runs a command line on the workstation."""
    shell = open_shell(station)
    yield shell.run
    shell.close()
