"""DROP rules. Needed and faulty ones are drawn alike, and differ only in the packets that they match."""

from oncall_env.common.rng import Draw, Pool
from oncall_env.host.firewall import DROP, SAVED_RULES, Packet, Rule, parse_rule
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.outside import PARTNER_PORT
from oncall_env.host.provision.etckeeper.edits import draw_trace, recorded
from oncall_env.host.site import Role

_UNUSED_PORTS = (25, 111, 445, 2375, 3306, 9229, 11211, 27017)
_REASONS = Pool(
    ("hardening", "audit finding", "pen test", "baseline", "scanner noise", "close the port"),
    ("compliance", "least privilege"),
)
_OF_LOCAL_PORTS = {
    "INPUT": (
        *("", "-i lo", "-s 127.0.0.0/8", "-d 127.0.0.1", "! -i eth0", "! -s 10.0.0.0/8"),
        *("-i eth0", "! -i lo", "! -s 127.0.0.0/8", "! -d 127.0.0.0/8", "-s 10.0.0.0/8"),
    ),
    "OUTPUT": ("", "-o lo", "-d 127.0.0.0/8", "! -d 10.0.0.0/8", "-o eth0", "! -o lo", "! -d 127.0.0.0/8"),
}
_OF_THE_PARTNER = ("-o eth0", "! -o lo", "-d 192.0.2.0/24", "-d 192.0.3.0/24", "-o eth0 -d 172.16.0.0/12")


def drops_calls(rule: Rule) -> bool:
    """Whether it drops a service's calls to its port: to the partner's, or else to one on the same host."""
    packet = Packet(LOOPBACK, LOOPBACK, rule.port, "lo")
    if rule.port == PARTNER_PORT:
        packet = Packet("10.0.1.1", "192.0.2.100", rule.port, "eth0")
    return rule.target == DROP and rule.matches(packet)


def called_ports(host: Host) -> list[int]:
    """By the application."""
    return [PARTNER_PORT, *(host.site[role].port for role in host.site.needs[Role.APP])]


def draw_rule(draw: Draw, port: int, *, is_harmless: bool) -> Rule:
    chain = "OUTPUT" if port == PARTNER_PORT else draw.choice(list(_OF_LOCAL_PORTS))
    while True:
        scope = draw.choice(_OF_THE_PARTNER if port == PARTNER_PORT else _OF_LOCAL_PORTS[chain])
        rule = parse_rule(chain, f"{scope} -p tcp --dport {port} -j DROP".split())
        if port in _UNUSED_PORTS or drops_calls(rule) != is_harmless:
            ticket = f"CHG-{draw.randrange(1000, 9999)}"
            return rule._replace(comment=draw.choice([ticket, f"{draw.pick(_REASONS)}, {ticket}"]))


def insert(host: Host, draw: Draw, rule: Rule) -> None:
    """Anywhere before the first rule of its chain that accepts, both in force and saved."""
    rules = host.firewall.chain(rule.chain)
    drops = next((number for number, each in enumerate(rules) if each.target != DROP), len(rules))
    rules.insert(draw.randint(0, drops), rule)
    host.firewall = host.firewall.with_chain(rule.chain, rules)
    host.fs.write(SAVED_RULES, host.firewall.saved().encode())


def add_drop_rule(host: Host, draw: Draw) -> None:
    port = draw.choice([*called_ports(host), draw.choice(_UNUSED_PORTS)])
    with recorded(host, trace=draw_trace(host, draw)):
        insert(host, draw, draw_rule(draw, port, is_harmless=True))
