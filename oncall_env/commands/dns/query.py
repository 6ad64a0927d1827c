"""One question to the name servers."""

from ipaddress import IPv4Address
from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.outside import DNS_PORT

VERSION = "9.18.28-1~deb12u2-Debian"
TYPES = ("A", "AAAA", "ANY", "CAA", "CNAME", "MX", "NS", "PTR", "SOA", "SRV", "TXT")
NO_SERVERS = ";; no servers could be reached"
_REVERSE_ZONE = ".in-addr.arpa"


class Question(NamedTuple):
    name: str
    kind: str = "A"
    server: str = ""  # those of /etc/resolv.conf, unless one is named
    port: int = DNS_PORT
    protocol: str = "udp"
    tries: int = 3
    timeout: int = 5


class DnsReply(NamedTuple):
    server: str
    exists: bool  # the name does, though it may have no record of the kind
    address: str | None


def reverse_name(text: str) -> str | None:
    """None for what is no address."""
    try:
        return IPv4Address(text).reverse_pointer
    except ValueError:
        return None


def kind_named(text: str) -> str:
    if text.upper() not in TYPES:
        raise UsageError(f"unsupported record type '{text}'")
    return text.upper()


def whole_number(text: str, option: str, most: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 6 and int(text) <= most):
        raise UsageError(f"invalid {option} '{text}': expected a number up to {most}")
    return int(text)


def _servers(host: Host, question: Question) -> list[str]:
    if not question.server:
        listed = [server for server in network.name_servers(host) if reverse_name(server)]
        return listed or [network.LOOPBACK]
    try:
        return [network.resolve(host, question.server)]
    except network.UnknownName:
        raise UsageError(f"couldn't get address for '{question.server}': not found") from None


def _silence(host: Host, server: str, question: Question) -> str | None:
    """Why this server gives no answer."""
    if host.hardware.owns(server):
        return "connection refused"
    try:
        network.send_out(host, server, question.port, question.protocol)
    except ConnectionRefusedError:
        return "connection refused"
    except network.Unreachable:
        return "timed out"
    return None if (server, question.port) == (host.outside.resolver, DNS_PORT) else "timed out"


def ask(run: Invocation, question: Question) -> DnsReply | None:
    """None if no server answers. Each try that fails is printed, and a timeout takes its time."""
    host = run.host
    if not (question.name.isprintable() and " " not in question.name and len(question.name) < 256):
        raise UsageError(f"'{question.name}' is not a legal name")
    for server in _servers(host, question):
        if not (why := _silence(host, server, question)):
            address = (
                None if question.name.endswith(_REVERSE_ZONE) else network.ask_resolver(host, question.name)
            )
            run.sources += [address] if address else []
            return DnsReply(server, bool(address), address if question.kind in ("A", "ANY") else None)
        line = f";; communications error to {server}#{question.port}: {why}\n"
        run.write(line * question.tries)
        run.sources += [line, NO_SERVERS] * (not question.server)  # any other server was only typed
        run.wait(question.tries * question.timeout * (why == "timed out"))
    return None
