import os
from contextlib import closing

import pytest

from oncall_env.common.units import MB
from oncall_env.twin import TwinUnavailable
from oncall_env.twin.guest.image import built_image
from oncall_env.twin.guest.machine import Guest, Hardware


@pytest.fixture(scope="session")
def image():
    """Outside CI, a test skips where no guest can run."""
    try:
        return built_image()
    except TwinUnavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def hardware(image):
    return Hardware("bare", "10.1.0.5", ["10.1.0.1"], 96 * MB, "/data", 64 * MB, 2000)


@pytest.fixture(scope="module")
def guest(hardware):
    """Debian as it boots, with nothing staged on it."""
    with closing(Guest(hardware)) as guest:
        guest.must(
            "ip address add 10.1.0.5/16 dev eth0; ip link set eth0 up; ip route add default via 10.1.0.1"
        )
        yield guest
