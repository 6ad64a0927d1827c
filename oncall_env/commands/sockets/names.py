"""The names that tools print in place of addresses and ports."""

from oncall_env.commands.processes.selection import is_number
from oncall_env.host import network
from oncall_env.host.base_files import SERVICES
from oncall_env.host.machine import Host

_PORTS = {name: port for port, name in SERVICES.items()}


def name_error(error: network.UnknownName) -> str:
    """In the C library's words."""
    is_temporary = isinstance(error, network.NoResolver)
    return "Temporary failure in name resolution" if is_temporary else "Name or service not known"


def port_name(port: int, *, numeric: bool) -> str:
    if not port:
        return "*"
    return str(port) if numeric else SERVICES.get(port, str(port))


def port_number(text: str) -> int | None:
    return int(text) if is_number(text) else _PORTS.get(text)


def address_name(host: Host, address: str, *, numeric: bool) -> str:
    names = {network.LOOPBACK: "localhost", host.hardware.address: host.hostname}
    return address if numeric else names.get(address, address)
