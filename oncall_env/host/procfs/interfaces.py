"""The host's network interfaces and routes, and what has crossed them. There is one card, and no IPv6."""

from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import NamedTuple

from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.workload import REQUESTS_PER_SECOND

ANYWHERE = IPv4Network("0.0.0.0/0")


class Flow(NamedTuple):
    packets: int
    size: int  # in bytes

    def times(self, count: int) -> "Flow":
        return Flow(self.packets * count, self.size * count)


class Interface(NamedTuple):
    number: int
    name: str
    inet: IPv4Interface
    mtu: int
    receives: Flow  # each second
    sends: Flow

    @property
    def is_loopback(self) -> bool:
        return self.inet.is_loopback

    @property
    def mac(self) -> str:
        return "00:00:00:00:00:00" if self.is_loopback else mac_of(self.inet.ip)

    @property
    def state(self) -> str:
        return "UNKNOWN" if self.is_loopback else "UP"

    def totals(self, host: Host) -> tuple[Flow, Flow]:
        """Received and sent since the boot."""
        up = host.clock.now - host.booted
        return self.receives.times(up), self.sends.times(up)


class Route(NamedTuple):
    destination: IPv4Network
    gateway: IPv4Address  # 0.0.0.0 on the host's own network


def mac_of(address: IPv4Address) -> str:
    return f"52:54:00:{address.packed[1:].hex(':')}"


def interfaces(host: Host) -> list[Interface]:
    """The loopback, and then the card."""
    local, received, sent = (
        of_a_request.times(REQUESTS_PER_SECOND)
        for of_a_request in (Flow(22, 7_310), Flow(9, 1_640), Flow(8, 4_870))
    )
    return [
        Interface(1, "lo", IPv4Interface(f"{LOOPBACK}/8"), 65_536, local, local),
        Interface(2, "eth0", IPv4Interface(f"{host.hardware.address}/16"), 1500, received, sent),
    ]


def routes(host: Host) -> list[Route]:
    """The default one first. All are over the card."""
    network = interfaces(host)[1].inet.network
    return [Route(ANYWHERE, network[1]), Route(network, ANYWHERE[0])]


def neighbours(host: Host) -> list[IPv4Address]:
    """The machines on its own network that it has lately talked to."""
    return [routes(host)[0].gateway, IPv4Address(host.hardware.bastion)]
