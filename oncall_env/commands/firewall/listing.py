"""What `iptables -L` and `-S` print."""

from collections import Counter
from collections.abc import Iterator

from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets.names import port_name
from oncall_env.common.units import HOUR, MINUTE
from oncall_env.host import firewall, network
from oncall_env.host.firewall import ACCEPT, CHAINS, CLIENT_PORT, LOG, PROTOCOLS, REJECT, Packet, Rule
from oncall_env.host.machine import Host
from oncall_env.host.outside import DNS_PORT, PARTNER_PORT, STRANGER, TIME_PORT
from oncall_env.host.site import PUBLIC_PORT
from oncall_env.host.workload import REQUESTS_PER_SECOND

TABLES = {
    "filter": CHAINS,
    "nat": ("PREROUTING", "INPUT", "OUTPUT", "POSTROUTING"),
    "mangle": ("PREROUTING", *CHAINS, "POSTROUTING"),
    "raw": ("PREROUTING", "OUTPUT"),
}
_FIRST_PACKET, _LATER_PACKET = 60, 410  # bytes


def _traffic(host: Host) -> Iterator[tuple[str, Packet, int]]:
    """The first packets of connections: the chain that they meet, one of them, and how many come a minute."""
    own, outside, busy = host.hardware.address, host.outside, REQUESTS_PER_SECOND * MINUTE
    yield "INPUT", Packet(STRANGER, own, PUBLIC_PORT, "eth0"), busy
    yield "INPUT", Packet(host.hardware.bastion, own, network.SSH_PORT, "eth0"), 1
    yield "OUTPUT", Packet(own, outside.resolver, DNS_PORT, "eth0", "udp"), 12
    yield "OUTPUT", Packet(own, outside.look_up(outside.time_server, 0) or own, TIME_PORT, "eth0", "udp"), 1
    yield "OUTPUT", Packet(own, outside.partner_address(host.clock.true_time), PARTNER_PORT, "eth0"), 40
    for service in host.site.services.values():
        for chain in ("OUTPUT", "INPUT") if service.port in host.processes.ports else ():
            yield chain, Packet(network.LOOPBACK, network.LOOPBACK, service.port, "lo"), busy // 4


def counters(host: Host) -> tuple[Counter[Rule | str], Counter[Rule | str]]:
    """Packets and bytes, by rule or policy. None are kept, so the present rules judge the last hour's."""
    packets: Counter[Rule | str] = Counter()
    size: Counter[Rule | str] = Counter()
    seconds = min(host.clock.now - host.booted, HOUR + host.clock.now % HOUR)

    def count(chain: str, packet: Packet, rate: int, length: int) -> bool:
        key = firewall.deciding_rule(host.firewall, chain, packet) or chain
        packets[key] += rate * seconds // MINUTE
        size[key] += rate * seconds // MINUTE * length
        return firewall.verdict(host.firewall, chain, packet) == ACCEPT

    for chain, first, rate in _traffic(host):
        if count(chain, first, rate, _FIRST_PACKET):
            later = first._replace(state="ESTABLISHED")
            reply = Packet(later.destination, later.source, CLIENT_PORT, *later[3:6], later.port)
            count("INPUT" if chain == "OUTPUT" else "OUTPUT", reply, rate * 7, _LATER_PACKET)
    return packets, size


def show(run: Invocation, table: str, chain: str, number: int) -> None:
    """All chains unless one is named, and all of its rules unless one has this number."""
    rules_of = run.host.firewall if table == "filter" else firewall.OPEN
    policies = {name: rules_of.policies.get(name, ACCEPT) for name in ([chain] if chain else TABLES[table])}
    verbose, (packets, size) = "v" in run.options, counters(run.host)
    if table != "filter":
        packets, size = Counter(), Counter()
    if "S" in run.options:
        lines: list[tuple[str, Rule | str]] = [(f"-P {n} {p}", n) for n, p in policies.items() if not number]
        for name in policies:
            lines += [(str(r), r) for at, r in enumerate(rules_of.chain(name), 1) if number in (0, at)]
        for line, key in lines:
            start, jump, end = line.rpartition(" -j ") if " -j " in line else (line, "", "")
            run.print(f"{start}{f' -c {packets[key]} {size[key]}' * verbose}{jump}{end}")
        return
    for index, (name, policy) in enumerate(policies.items()):
        counted = f" {_short(run, packets[name])} packets, {_short(run, size[name])} bytes"
        if not number:
            run.print("\n" * bool(index) + f"Chain {name} (policy {policy}{counted * verbose})")
            run.print(
                _line(
                    run, "num", "pkts", "bytes", "target", "prot", "opt", "in", "out", "source", "destination"
                )
            )
        for at, rule in enumerate(rules_of.chain(name), 1):
            figures = [_short(run, counter.pop(rule, 0)) for counter in (packets, size)]
            if number in (0, at):
                run.print(
                    f"{_line(run, str(at), *figures, *_cells(run, rule))} {_details(run, rule)}".rstrip()
                )


def _short(run: Invocation, count: int) -> str:
    if "x" in run.options or count <= 99_999:
        return str(count)
    units = " KMGT"
    while count > 9_999:
        count, units = (count + 500) // 1000, units[1:]
    return f"{count}{units[0]}"


def _line(run: Invocation, *cells: str) -> str:
    number, packets, size, target, protocol, option, inward, outward, source, destination = cells
    verbose, wide = "v" in run.options, 3 * ("x" in run.options)
    return (
        f"{number:<4} " * ("line-numbers" in run.options)
        + f"{packets:>{5 + wide}} {size:>{5 + wide}} " * verbose
        + f"{target:10} {protocol:4} {option:3} "
        + f"{inward:6} {outward:6} " * verbose
        + f"{' ' * verbose}{source:20} {destination:20}"
    )


def _cells(run: Invocation, rule: Rule) -> list[str]:
    numeric = "n" in run.options

    def cell(key: str, text: str) -> str:
        return "!" * (key in rule.negated) + text

    def place(key: str) -> str:
        text = getattr(rule, key).removesuffix("/32") or "0.0.0.0/0"
        return cell(
            key, text if numeric else {"0.0.0.0/0": "anywhere", network.LOOPBACK: "localhost"}.get(text, text)
        )

    anywhere = "*" if numeric else "any"
    interfaces = [cell("interface", rule.interface or anywhere), anywhere]
    protocol = str(PROTOCOLS.get(rule.protocol, 0)) if numeric else rule.protocol or "all"
    sides = interfaces[::-1] if rule.chain == "OUTPUT" else interfaces
    return [rule.target, cell("protocol", protocol), "--", *sides, place("source"), place("destination")]


def _details(run: Invocation, rule: Rule) -> str:
    many, words = "," in rule.ports + rule.source_ports, []
    for key, side in (("source_ports", "s"), ("port", "d"), ("ports", "d")):
        if value := str(getattr(rule, key) or ""):
            spans = [
                [port_name(int(p), numeric="n" in run.options) for p in s.split(":")]
                for s in value.split(",")
            ]
            text = "!" * (key in rule.negated) + ",".join(map(":".join, spans))
            words.append(f"{side}ports {text}" if many else f"{side}pt{'s' * (':' in value)}:{text}")
    if words:
        words.insert(0, "multiport" if many else rule.protocol)
    if rule.states:
        words.append(
            f"{'! ' * ('states' in rule.negated)}{'ct' * (not rule.by_state_module)}state {rule.states}"
        )
    if rule.comment:
        words.append(f"/* {rule.comment} */")
    if rule.target == REJECT:
        words.append(f"reject-with {rule.rejection or firewall.PORT_UNREACHABLE}")
    if rule.target == LOG:
        words.append("LOG flags 0 level 4" if "n" in run.options else "LOG level warn")
        words += [f'prefix "{rule.log_prefix}"'] * bool(rule.log_prefix)
    return " ".join(words)
