"""The packet filter: iptables' table `filter`, and the file that it is loaded from at boot."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network
from typing import Any, NamedTuple

SAVED_RULES = "/etc/iptables/rules.v4"
CHAINS = ("INPUT", "FORWARD", "OUTPUT")
ACCEPT, DROP, REJECT, LOG = "ACCEPT", "DROP", "REJECT", "LOG"
MOST_RULES = 500
CLIENT_PORT = 49_152
NO_SUCH_CHAIN = "No chain/target/match by that name."
PORT_UNREACHABLE = "icmp-port-unreachable"
PORT_NAMES = {
    "ssh": 22,
    "domain": 53,
    "http": 80,
    "ntp": 123,
    "https": 443,
    "postgresql": 5432,
    "redis": 6379,
}
PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17}
_STATES = ("INVALID", "NEW", "RELATED", "ESTABLISHED", "UNTRACKED")
_REJECTIONS = re.compile(r"tcp-reset|icmp-(net|host|port|proto)-unreachable|icmp-(net|host|admin)-prohibited")
_MODULES = ("tcp", "udp", "icmp", "multiport", "conntrack", "state", "comment")


class Packet(NamedTuple):
    """What a rule can match a packet by."""

    source: str
    destination: str
    port: int  # that it goes to
    interface: str
    protocol: str = "tcp"
    state: str = "NEW"
    source_port: int = CLIENT_PORT


class Rule(NamedTuple):
    """An empty field matches everything."""

    chain: str
    target: str = ""
    protocol: str = ""
    source: str = ""
    destination: str = ""
    interface: str = ""
    port: int = 0
    states: str = ""
    comment: str = ""
    ports: str = ""  # in place of `port`: a range such as 80:90, or a list
    source_ports: str = ""
    negated: frozenset[str] = frozenset()  # the fields that have a `!`
    by_state_module: bool = False  # the older spelling of `states`
    rejection: str = ""  # where it is not the usual one
    log_prefix: str = ""

    def matches(self, packet: Packet) -> bool:
        if self.port and (self.port == packet.port) == ("port" in self.negated):  # most rules end here
            return False
        return all(self._fits(key, packet) != (key in self.negated) for key in _TESTED if getattr(self, key))

    def _fits(self, key: str, packet: Packet) -> bool:
        wanted = getattr(self, key)
        match key:
            case "source" | "destination":
                return _is_within(getattr(packet, key), wanted)
            case "ports" | "source_ports":
                port = packet.port if key == "ports" else packet.source_port
                spans = (span.split(":") for span in wanted.split(","))
                return any(int(span[0]) <= port <= int(span[-1]) for span in spans)
            case "states":
                return packet.state in wanted.split(",")
            case "interface" if wanted.endswith("+"):
                return packet.interface.startswith(wanted[:-1])
        return bool(wanted == getattr(packet, key))

    def __str__(self) -> str:
        """As iptables-save writes it."""

        def option(key: str, name: str) -> str:
            value = getattr(self, key)
            return f"{'! ' * (key in self.negated)}{name} {value}" if value else ""

        def module(name: str, *options: str) -> list[str]:
            return [f"-m {name}", *options] if any(options) else []

        many = "," in self.ports + self.source_ports
        ports = [option(key, name + "s" * many) for key, name in _PORT_OPTIONS.items()]
        states = ("state", "--state") if self.by_state_module else ("conntrack", "--ctstate")
        words = [
            f"-A {self.chain}",
            option("source", "-s"),
            option("destination", "-d"),
            option("interface", "-o" if self.chain == "OUTPUT" else "-i"),
            option("protocol", "-p"),
            *module("multiport" if many else self.protocol, *ports),
            *module(states[0], option("states", states[1])),
            *module("comment", self.comment and f"--comment {_quoted(self.comment)}"),
            option("target", "-j"),
            f"--reject-with {self.rejection or PORT_UNREACHABLE}" * (self.target == REJECT),
            self.log_prefix and f"--log-prefix {_quoted(self.log_prefix)}",
        ]
        return " ".join(filter(None, words))


_TESTED = ("protocol", "interface", "port", "ports", "source_ports", "states", "source", "destination")
_PORT_OPTIONS = {"source_ports": "--sport", "port": "--dport", "ports": "--dport"}


@lru_cache(maxsize=1024)
def _is_within(address: str, network: str) -> bool:
    return IPv4Address(address) in IPv4Network(network)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w-]+", text, re.ASCII) else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


@dataclass(frozen=True, eq=False)
class Firewall:
    """The rules in order, and each chain's policy. It is immutable: a change makes a new one."""

    rules: tuple[Rule, ...] = ()
    policies: Mapping[str, str] = field(default_factory=lambda: dict.fromkeys(CHAINS, ACCEPT))

    def chain(self, name: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.chain == name]

    def with_chain(self, name: str, rules: Sequence[Rule]) -> "Firewall":
        chains = (rules if chain == name else self.chain(chain) for chain in CHAINS)
        return Firewall(tuple(rule for chain in chains for rule in chain), self.policies)

    def saved(self) -> str:
        chains = [f":{chain} {policy} [0:0]" for chain, policy in self.policies.items()]
        rules = [rule for chain in CHAINS for rule in self.chain(chain)]
        return "".join(f"{line}\n" for line in ["*filter", *chains, *rules, "COMMIT"])


OPEN = Firewall()


def deciding_rule(firewall: Firewall, chain: str, packet: Packet) -> Rule | None:
    """None leaves the packet to the chain's policy."""
    deciding = (rule for rule in firewall.chain(chain) if rule.target not in ("", LOG))
    return next((rule for rule in deciding if rule.matches(packet)), None)


@lru_cache(maxsize=1024)
def verdict(firewall: Firewall, chain: str, packet: Packet) -> str:
    """ACCEPT, DROP or REJECT: the target of the first rule that decides, or else the chain's policy."""
    rule = deciding_rule(firewall, chain, packet)
    return rule.target if rule else firewall.policies[chain]


RULE_OPTIONS = {
    spelling: key
    for key, spellings in {
        "target": "-j --jump",
        "protocol": "-p --protocol",
        "source": "-s --source --src",
        "destination": "-d --destination --dst",
        "in": "-i --in-interface",
        "out": "-o --out-interface",
        "module": "-m --match",
        "ports": "--dport --destination-port --dports --destination-ports",
        "source_ports": "--sport --source-port --sports --source-ports",
        "states": "--ctstate --state",
        "comment": "--comment",
        "rejection": "--reject-with",
        "log_prefix": "--log-prefix",
    }.items()
    for spelling in spellings.split()
}


def _options(words: Sequence[str]) -> Iterator[tuple[str, str, bool]]:
    """Each option, its value, and whether a `!` came before it."""
    rest = iter(words)
    for word in rest:
        option = next(rest, "!") if word == "!" else word
        if option not in RULE_OPTIONS:
            problem = f"unsupported option '{option}'" if option[:1] == "-" else f"Bad argument `{option}'"
            raise ValueError(problem)
        if (value := next(rest, None)) is None:
            raise ValueError(f'option "{option}" requires an argument')
        yield option, value, word == "!"


def _ports(text: str) -> str:
    def number(word: str) -> int:
        port = int(word) if re.fullmatch(r"[0-9]{1,5}", word) else PORT_NAMES.get(word, 0)
        if not 0 < port < 65_536:
            raise ValueError(f"invalid port/service `{word}' specified")
        return port

    spans = [[number(word) for word in span.split(":", 1)] for span in text.split(",")]
    if any(span[0] > span[-1] for span in spans):
        raise ValueError("invalid portrange (min > max)")
    return ",".join(":".join(map(str, span)) for span in spans)


def _network(text: str) -> str:
    try:
        network = IPv4Network("0.0.0.0/0" if text == "0/0" else text, strict=False)
    except ValueError:
        raise ValueError(f"unsupported host/network `{text}': give one address or network") from None
    return str(network) if network.prefixlen else ""


def _value(key: str, text: str) -> str:
    """In the one spelling that iptables prints, so that a rule can be found again by any other."""
    match key:
        case "ports" | "source_ports":
            return _ports(text)
        case "source" | "destination":
            return _network(text)
        case "protocol":
            name = {str(number): name for name, number in PROTOCOLS.items()}.get(text, text.lower())
            if name not in ("all", *PROTOCOLS):
                raise ValueError(f'unsupported protocol "{text}"')
            return "" if name == "all" else name
        case "states":
            if not set(given := text.upper().split(",")) <= set(_STATES):
                raise ValueError(f'Bad ctstate "{text}"')
            return ",".join(state for state in _STATES if state in given)
        case "target" if text not in (ACCEPT, DROP, REJECT, LOG):
            raise ValueError(f"unsupported target '{text}'")
        case "module" if text not in _MODULES:
            raise ValueError(f"unsupported match '{text}'")
        case "rejection" if not _REJECTIONS.fullmatch(text):
            raise ValueError(f'unknown reject type "{text}"')
        case "in" | "out" if not re.fullmatch(r"[\w.:+-]{1,15}", text):
            raise ValueError(f"invalid interface name `{text}'")
        case "comment" | "log_prefix" if not text.isprintable() or len(text) > 255:
            raise ValueError("unsupported: a text of more than one line or 255 characters")
    return "" if (key, text) == ("rejection", PORT_UNREACHABLE) else text


def _is_known_yet(option: str, given: Mapping[str, str], modules: set[str]) -> bool:
    """Most long options come with a module, a protocol or a target that was named before them."""
    key = RULE_OPTIONS[option]
    if key in ("ports", "source_ports"):
        has_ports = given.get("protocol") in ("tcp", "udp")
        return has_ports and ("multiport" in modules or not option.endswith("s"))
    if target := {"rejection": REJECT, "log_prefix": LOG}.get(key):
        return given.get("target") == target
    needed = {"--ctstate": "conntrack", "--state": "state", "--comment": "comment"}.get(option)
    return needed is None or needed in modules


def parse_rule(chain: str, words: Sequence[str]) -> Rule:
    """Raises ValueError, with iptables' message."""
    given: dict[str, Any] = {}
    modules: set[str] = set()
    negated: set[str] = set()
    for option, text, is_negated in _options(words):
        key = RULE_OPTIONS[option]
        if not _is_known_yet(option, given, modules):
            raise ValueError(f'unknown option "{option}"')
        if key in ("ports", "source_ports") and "," in text and "multiport" not in modules:
            raise ValueError(f"invalid port/service `{text}' specified")
        if key == ("in" if chain == "OUTPUT" else "out"):
            raise ValueError(f"unsupported option '{option}' in {chain}")
        value, key = _value(key, text), "interface" if key in ("in", "out") else key
        if key == "ports" and value.isdigit():
            key = "port"
        if is_negated and not (key in _TESTED and value):
            raise ValueError(f"unexpected ! flag before {option}")
        if key in given:
            raise ValueError(f"multiple {option} flags not allowed")
        if key == "module":
            modules.add(value)
        else:
            given[key] = int(value) if key == "port" else value
            negated |= {key} if is_negated else set()
    if chain not in CHAINS:
        raise ValueError(NO_SUCH_CHAIN)
    by_state_module = "states" in given and "--state" in words
    return Rule(chain, negated=frozenset(negated), by_state_module=by_state_module, **given)


class BadLine(ValueError):
    """Saved rules that cannot be loaded, with the `number` of the line at fault."""

    def __init__(self, number: int, problem: str) -> None:
        super().__init__(problem)
        self.number = number


@lru_cache(maxsize=64)
def parse_saved(text: str, before: Firewall = OPEN, *, flush: bool = True) -> Firewall:
    """What iptables-restore makes of a firewall. Raises BadLine."""
    firewall, table, number = before, "", 0
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            words = [] if line.lstrip().startswith("#") else shlex.split(re.sub(r"^\[\d+:\d+\]", "", line))
            if table and words == ["COMMIT"]:
                table = ""
            elif not table and len(words) == 1 and words[0] in ("*filter", "*nat", "*mangle", "*raw"):
                table = words[0]
                firewall = OPEN if flush and table == "*filter" else firewall
            elif words:
                firewall = _follow(firewall, table, words)
            if len(firewall.rules) > MOST_RULES:
                raise ValueError(f"unsupported: more than {MOST_RULES} rules")
        except ValueError as error:
            raise BadLine(number, str(error)) from None
    if table:
        raise BadLine(number + 1, "COMMIT expected")
    return firewall


def _follow(firewall: Firewall, table: str, words: list[str]) -> Firewall:
    match table, words:
        case "*filter", ["-A" | "--append", chain, *rest]:
            return Firewall((*firewall.rules, parse_rule(chain, rest)), firewall.policies)
        case "*filter", ["-I" | "--insert", chain, *rest]:
            place = int(rest.pop(0)) - 1 if rest and re.fullmatch(r"[1-9][0-9]{0,5}", rest[0]) else 0
            rules = firewall.chain(chain)
            if place > len(rules):
                raise ValueError("Index of insertion too big.")
            return firewall.with_chain(chain, [*rules[:place], parse_rule(chain, rest), *rules[place:]])
        case "*filter", [chain, "ACCEPT" | "DROP" as policy, *_] if chain[:1] == ":" and chain[1:] in CHAINS:
            return Firewall(firewall.rules, {**firewall.policies, chain[1:]: policy})
        case "*nat" | "*mangle" | "*raw", [chain, "ACCEPT", *_] if chain[:1] == ":":
            return firewall
    raise ValueError(f"unsupported line '{' '.join(words)}'")
