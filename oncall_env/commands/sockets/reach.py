"""Whether a machine answers, for the tools that ask nothing else of it."""

from oncall_env.cluster.workstation import PUBLIC_ADDRESS, TOOL_PORTS, Workstation
from oncall_env.host import network
from oncall_env.host.certificates import Certificate
from oncall_env.host.firewall import ACCEPT, Packet, verdict
from oncall_env.host.machine import Host
from oncall_env.host.outside import DNS_PORT

AUTHORITY_PORT = 443
_API_PORT = 6443


def _neighbours(host: Host) -> dict[str, tuple[int, ...]]:
    """The other machines that are up, with their open TCP ports."""
    gateway = f"{host.hardware.address.rpartition('.')[0]}.1"
    machines: dict[str, tuple[int, ...]] = {gateway: (), host.hardware.bastion: (network.SSH_PORT,)}
    if isinstance(host, Workstation):
        tools = {address: (TOOL_PORTS[name],) for name, address in host.tool_addresses.items()}
        return {**machines, **tools, host.api_address: (_API_PORT,), PUBLIC_ADDRESS: (80, 443)}
    outside, now = host.outside, host.clock.true_time
    named = {outside.time_server: (), outside.authority: (AUTHORITY_PORT,)}
    machines |= {outside.look_up(name, now) or "": ports for name, ports in named.items()}
    return {**machines, outside.resolver: (DNS_PORT,)}


def open_port(host: Host, address: str, port: int) -> None:
    """Raises ConnectionRefusedError or Unreachable, unless a connection is accepted there."""
    if host.hardware.owns(address):
        try:
            network.connect(host, address, port)
        except network.Unreachable:
            raise
        except TimeoutError:
            return  # the kernel accepts on behalf of a process that hangs
    elif (ports := _neighbours(host).get(address)) is not None:
        network.send_out(host, address, port)
        if port not in ports:
            raise ConnectionRefusedError
    else:
        network.reach_partner(host, address, port)


def served_certificate(host: Host, address: str, port: int) -> Certificate | None:
    """None where the port speaks no TLS. Raises what connecting does."""
    if host.hardware.owns(address):
        return network.connect(host, address, port).program.certificate(port)
    open_port(host, address, port)
    if is_authority(host, address):
        return network.partner_certificate(host, host.outside.authority)
    return None if address in _neighbours(host) else network.partner_certificate(host)


def is_authority(host: Host, address: str) -> bool:
    return bool(host.outside.network) and address == host.outside.look_up(host.outside.authority, 0)


def answers_pings(host: Host, address: str) -> bool:
    if host.hardware.owns(address):
        packet = Packet(address, address, 0, "lo", "icmp")
        return all(verdict(host.firewall, chain, packet) == ACCEPT for chain in ("OUTPUT", "INPUT"))
    try:
        network.send_out(host, address, 0, "icmp")
    except OSError:
        return False
    return address in _neighbours(host) or host.outside.is_partner(address, host.clock.true_time)
