"""One question to the name servers."""

from ipaddress import IPv4Address

from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import DnsReply, Question
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK, UnknownName, Unreachable, name_servers

VERSION = "9.18.28-1~deb12u2-Debian"
TYPES = ("A", "AAAA", "ANY", "CAA", "CNAME", "MX", "NS", "PTR", "SOA", "SRV", "TXT")
NO_SERVERS = ";; no servers could be reached"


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
        listed = [server for server in name_servers(host) if reverse_name(server)]
        return listed or [LOOPBACK]
    try:
        return [network_of(host).resolve(question.server)]
    except UnknownName:
        raise UsageError(f"couldn't get address for '{question.server}': not found") from None


def ask(run: Invocation, question: Question) -> DnsReply | None:
    """None if no server answers. Each try that fails is printed, and a timeout takes its time."""
    host = run.host
    if not (question.name.isprintable() and " " not in question.name and len(question.name) < 256):
        raise UsageError(f"'{question.name}' is not a legal name")
    for server in _servers(host, question):
        try:
            reply = network_of(host).query(server, question)
        except ConnectionRefusedError:
            why = "connection refused"
        except Unreachable:
            why = "timed out"
        else:
            run.sources += [reply.address] if reply.address else []
            return reply if question.kind in ("A", "ANY") else reply._replace(address=None)
        line = f";; communications error to {server}#{question.port}: {why}\n"
        run.write(line * question.tries)
        run.sources += [line, NO_SERVERS] * (not question.server)  # any other server was only typed
        run.wait(question.tries * question.timeout * (why == "timed out"))
    return None
