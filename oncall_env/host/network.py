"""Names and TCP, as one host sees them. Failures are the OSErrors that a real client would get."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from oncall_env.common.units import DAY
from oncall_env.host.certificates import Certificate, TlsError, issue
from oncall_env.host.firewall import ACCEPT, CLIENT_PORT, DROP, Firewall, Packet, verdict
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.outside import DNS_PORT, PARTNER_PORT, STRANGER
from oncall_env.host.processes import FIRST_LEAKED_FD, Process
from oncall_env.host.site import PUBLIC_PORT, Role

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

LOOPBACK = "127.0.0.1"
ANY_ADDRESS = "0.0.0.0"
SSH_PORT = 22
HOSTS, RESOLV_CONF = "/etc/hosts", "/etc/resolv.conf"
NOT_TLS = "wrong version number"
_CLIENT_PORTS = 28_000
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_TIMEOUT = re.compile(rb"^options[^#\n]*\btimeout:([0-9]{1,2})", re.MULTILINE)
_NAME_SERVER = re.compile(r"^nameserver[ \t]+(\S+)", re.MULTILINE)


class UnknownName(OSError):
    """A host name did not resolve."""


class NoResolver(UnknownName):
    """No name server answered."""


class Unreachable(TimeoutError):
    """The connection was never set up."""


class Connection(NamedTuple):
    """One end of a connection."""

    pid: int
    fd: int
    address: str
    port: int
    peer_address: str
    peer_port: int
    state: str = "ESTABLISHED"


def resolve(host: Host, name: str) -> str:
    """As the C library does: by /etc/hosts, and then by the servers in /etc/resolv.conf."""
    if _IPV4.fullmatch(name):
        return name
    if address := _hosts(_settings(host, HOSTS)).get(name.lower()):
        return address
    if not any(resolver_answers(host, server) for server in name_servers(host)):
        raise NoResolver(name)
    if address := ask_resolver(host, name):
        return address
    raise UnknownName(name)


def lookup_seconds(host: Host, name: str) -> int:
    """How long that waits for the servers that do not answer, before it asks one that does."""
    if _IPV4.fullmatch(name) or name.lower() in _hosts(_settings(host, HOSTS)):
        return 0
    silent = takewhile(lambda server: not resolver_answers(host, server), name_servers(host))
    timeouts = _TIMEOUT.findall(_settings(host, RESOLV_CONF))
    return sum(not host.hardware.owns(server) for server in silent) * max(1, int([5, *timeouts][-1]))


def _settings(host: Host, path: str) -> bytes:
    node = host.fs.find(path)
    return node.settings if node else b""


@lru_cache(maxsize=64)
def _hosts(data: bytes) -> dict[str, str]:
    """The first line with a name wins."""
    lines = [line.partition("#")[0].lower().split() for line in data.decode(errors="replace").splitlines()]
    rows = [words for words in reversed(lines) if words and _IPV4.fullmatch(words[0])]
    return {name: address for address, *names in rows for name in names}


def name_servers(host: Host) -> list[str]:
    """The addresses in /etc/resolv.conf that the C library uses, which are the first three."""
    return _NAME_SERVER.findall(_settings(host, RESOLV_CONF).decode(errors="replace"))[:3]


def resolver_answers(host: Host, address: str) -> bool:
    return address == host.outside.resolver and _round_trip(host, address, DNS_PORT, "udp") == ACCEPT


def ask_resolver(host: Host, name: str) -> str | None:
    """The address that the company's resolver gives for a name, if it knows one."""
    name = name.lower().rstrip(".")
    own = host.hardware.address if name == host.site.domain else None
    return own or host.outside.look_up(name, host.clock.true_time)


def _round_trip(host: Host, address: str, port: int, protocol: str) -> str:
    """What the firewall makes of a packet to another machine, and of its reply."""
    own = host.hardware.address
    out = verdict(host.firewall, "OUTPUT", Packet(own, address, port, "eth0", protocol))
    back = verdict(
        host.firewall, "INPUT", Packet(address, own, CLIENT_PORT, "eth0", protocol, "ESTABLISHED", port)
    )
    return out if out != ACCEPT or back == ACCEPT else DROP


def _let_through(outcome: str) -> None:
    if outcome != ACCEPT:
        raise Unreachable if outcome == DROP else ConnectionRefusedError


def send_out(host: Host, address: str, port: int, protocol: str = "tcp") -> None:
    """Raises where the firewall is in the way to another machine."""
    _let_through(_round_trip(host, address, port, protocol))


def admission(host: Host, source: str, port: int) -> str:
    """What the firewall makes of a connection from another machine."""
    own = host.hardware.address
    inward = verdict(host.firewall, "INPUT", Packet(source, own, port, "eth0"))
    reply = Packet(own, source, CLIENT_PORT, "eth0", state="ESTABLISHED", source_port=port)
    back = verdict(host.firewall, "OUTPUT", reply)
    return inward if inward != ACCEPT or back == ACCEPT else DROP


@lru_cache(maxsize=256)
def local_admission(firewall: Firewall, address: str, port: int, protocol: str = "tcp") -> str:
    """What the firewall makes of a connection within the host. Packet and reply each meet both chains."""
    first = Packet(address, address, port, "lo", protocol)
    reply = first._replace(port=CLIENT_PORT, state="ESTABLISHED", source_port=port)
    for packet in (first, reply):
        for chain in ("OUTPUT", "INPUT"):
            if (outcome := verdict(firewall, chain, packet)) != ACCEPT:
                return outcome if packet is first else DROP
    return ACCEPT


def connect(host: Host, name: str, port: int, source: str = "") -> Process:
    """The process on this host that accepts a connection, from `source` if that is another machine."""
    address = LOOPBACK if name in (LOOPBACK, ANY_ADDRESS) else resolve(host, name)
    if not host.hardware.owns(address):
        raise Unreachable
    if source:
        _let_through(admission(host, source, port))
    else:
        _let_through(local_admission(host.firewall, address, port))
    if port not in host.processes.ports:
        raise ConnectionRefusedError
    server = host.processes[host.processes.ports[port]]
    for listener in server.listens:
        if listener.port == port and listener.address not in (address, ANY_ADDRESS):
            raise ConnectionRefusedError
    if server.stopped:
        raise TimeoutError
    return server


def fetch(host: Host, name: str, port: int, request: HttpRequest, address: str = "") -> HttpResponse:
    """`address` is given by a client that has looked the name up itself."""
    address = address or (LOOPBACK if name in (LOOPBACK, ANY_ADDRESS) else resolve(host, name))
    if host.hardware.owns(address):
        request = request._replace(port=port, client=address)
        return _answer(host, connect(host, address, port), name, request, host.clock.now)
    reach_partner(host, address, port)
    if request.tls is Tls.OFF:
        raise ConnectionResetError
    if request.tls is Tls.CHECKED:
        partner_certificate(host).check(host.seed, name, host.clock.now)
    return host.outside.answer(request, host.clock.lag, name)


def reach_partner(host: Host, address: str, port: int) -> None:
    """Raises unless the partner accepts a connection there. No other machine does."""
    send_out(host, address, port)
    if port != PARTNER_PORT or not host.outside.is_partner(address, host.clock.true_time):
        raise Unreachable


def partner_certificate(host: Host, name: str = "") -> Certificate:
    """Or that of another machine outside, by its name."""
    issued = (host.clock.true_time // (30 * DAY) - 1) * 30 * DAY
    own = f"*.{host.outside.partner}.example" if host.outside.endpoints else host.outside.partner_name
    return issue(host.seed, name or own, "Public CA R3", issued)


def visit(host: Host, request: HttpRequest) -> HttpResponse:
    """A user's request, from the internet."""
    server = connect(host, host.hardware.address, PUBLIC_PORT, STRANGER)
    request = request._replace(port=PUBLIC_PORT, tls=Tls.CHECKED, client=STRANGER)
    return _answer(host, server, host.site.domain, request, host.clock.true_time)


def _answer(host: Host, server: Process, name: str, request: HttpRequest, clients_time: int) -> HttpResponse:
    if request.tls is not Tls.OFF:
        certificate = server.program.certificate(request.port)
        if certificate is None:
            raise TlsError(NOT_TLS)
        if request.tls is Tls.CHECKED:
            certificate.check(host.seed, name, clients_time)
    return server.program.answer(host, server, request)


def connections(host: Host) -> Iterator[Connection]:
    """Both ends of each local connection, and our end of the operator's."""
    for process in host.processes:
        for index, port in enumerate(process.program.peers):
            if port in host.processes.ports:
                source = 32_768 + (process.pid * 7 + index * 2) % _CLIENT_PORTS
                yield Connection(process.pid, 21 + index, LOOPBACK, source, LOOPBACK, port)
                yield Connection(
                    host.processes.ports[port], 24 + source % 40, LOOPBACK, port, LOOPBACK, source
                )
    for session in host.stored.open_sessions(host.processes.table):
        for _, port, _ in host.processes[session.server_pid].listens[:1]:
            yield Connection(session.client_pid, 21, LOOPBACK, session.port, LOOPBACK, port)
            yield Connection(
                session.server_pid, 64 + session.port % 40, LOOPBACK, port, LOOPBACK, session.port
            )
    if host.shell_pid in host.processes:
        sshd = host.processes[host.shell_pid].ppid
        yield Connection(
            sshd, 4, host.hardware.address, SSH_PORT, host.hardware.bastion, 40_000 + sshd % 20_000
        )


def leaked_descriptors(host: Host, process: Process) -> range:
    """There cannot be more than there are ports."""
    return range(
        FIRST_LEAKED_FD, FIRST_LEAKED_FD + min(process.leaked_sockets(host.clock.now), _CLIENT_PORTS)
    )


def leaked_connections(host: Host) -> Iterator[Connection]:
    """The backend has closed these, and forgotten them."""
    for process in host.processes:
        for fd in leaked_descriptors(host, process):
            source, port = 32_768 + (process.pid * 7 + fd * 3) % _CLIENT_PORTS, host.site[Role.BACKEND].port
            yield Connection(process.pid, fd, LOOPBACK, source, LOOPBACK, port, "CLOSE_WAIT")
