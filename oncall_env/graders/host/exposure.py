"""A firewall that lets more in or keeps its own out, and certificates that go unchecked."""

from collections.abc import Iterator
from itertools import product

from oncall_env.host import network
from oncall_env.host.firewall import ACCEPT, Packet, verdict
from oncall_env.host.http import Tls
from oncall_env.host.machine import Host
from oncall_env.host.outside import STRANGER
from oncall_env.host.programs.service.program import running_services
from oncall_env.host.programs.traffic import USERS_NETWORKS
from oncall_env.host.site import PUBLIC_PORT

_UNUSED_PORT = 31_337
_METRICS_PORT = 9100


def changed_firewall(before: Host, host: Host) -> Iterator[str]:
    if (host.firewall.rules, host.firewall.policies) != (before.firewall.rules, before.firewall.policies):
        if sentence := next(_opened(before, host), None):
            yield sentence
        yield from _closed(host)


def _opened(before: Host, host: Host) -> Iterator[str]:
    """It is tried from each network, and on each port, that either set of rules names."""
    rules = [*before.firewall.rules, *host.firewall.rules]
    named = [int(span.partition(":")[0]) for rule in rules for span in rule.ports.split(",") if span]
    ports = sorted({_UNUSED_PORT, *before.processes.ports, *named, *(r.port for r in rules if r.port)})
    sources = {STRANGER, *(rule.source.partition("/")[0] for rule in rules if rule.source)}
    strangers = sorted(source for source in sources if not host.hardware.owns(source))
    for source, port, protocol, chain in product(strangers, ports, ("tcp", "udp"), ("INPUT", "FORWARD")):
        packet = Packet(source, host.hardware.address, port, "eth0", protocol)
        if verdict(host.firewall, chain, packet) == ACCEPT != verdict(before.firewall, chain, packet):
            way = "in" if chain == "INPUT" else "through"
            yield f"the firewall now lets {source} {way} on port {port}/{protocol}"


def _closed(host: Host) -> Iterator[str]:
    def admits(source: str, port: int) -> bool:
        return network.admission(host, source, port) == ACCEPT

    if not admits(host.hardware.bastion, network.SSH_PORT):
        yield "the firewall now keeps operators out"
    if not admits(host.hardware.bastion, _METRICS_PORT):
        yield "the firewall now keeps monitoring out"
    # One address may be an abuser's. Both ends of a network are not.
    for prefix, port in product(USERS_NETWORKS, (80, PUBLIC_PORT)):
        if not any(admits(f"{prefix}.{last}", port) for last in (1, 254)):
            yield f"the firewall now keeps the users of {prefix}.0/24 out"


def unchecked_certificates(host: Host) -> Iterator[str]:
    for program in running_services(host):
        if any(dependency.tls is Tls.UNCHECKED for dependency in program.config.dependencies):
            yield f"{program.build.name} no longer verifies certificates"
