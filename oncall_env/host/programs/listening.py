"""Listening on the several addresses that a server's config may name."""

import errno
from collections.abc import Sequence

from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.tree import os_error


def own_address(host: Host, name: str) -> str | None:
    """The IPv4 address that a name in a config stands for, or None for one of IPv6. Raises OSError."""
    if ":" in name:
        return None
    address = network.ANY_ADDRESS if name == "*" else network.resolve(host, name)
    if not host.hardware.owns(address):
        raise os_error(errno.EADDRNOTAVAIL, address)
    return address


def covering(addresses: Sequence[str]) -> str:
    """A process has one listener for a port, so one that is wanted on two networks is taken on all."""
    is_one_network = len({each.startswith("127.") or each for each in addresses}) == 1
    return min(addresses) if is_one_network else network.ANY_ADDRESS
