"""ip, which shows addresses, links, routes and neighbours, and changes none."""

import json
from collections.abc import Callable
from ipaddress import IPv4Address
from typing import Any, NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.procfs.interfaces import Flow, Interface, interfaces, mac_of, neighbours, routes

_SWITCHES = (
    "-4",
    "-6",
    "-stats",
    "-statistics",
    "-human",
    "-oneline",
    "-json",
    "-pretty",
    "-color",
    "-brief",
)
_USAGE = "Usage: ip [ -4 | -br | -o | -s | -j ] { address | link | route | neighbour | rule } [ show ]"
_FOREVER = 2**32 - 1


class Entry(NamedTuple):
    lines: list[str]
    fields: dict[str, Any]  # for -json


def _abbreviates(word: str, *names: str) -> bool:
    return bool(word) and any(name.startswith(word) for name in names)


def _selectors(words: list[str], *keys: str) -> dict[str, str]:
    """For `[show] [up] [[dev] NAME] [KEY VALUE]...`."""
    if words and not _abbreviates(words[0], "show", "list"):
        raise UsageError(f"unsupported command '{words[0]}'")
    rest, found = iter(words[1:]), {}
    for word in rest:
        if word in ("dev", *keys):
            found[word] = next(rest, "")
        elif word != "up" and found.setdefault("dev", word) != word:
            raise UsageError(f"unsupported selector '{' '.join(words[1:])}'")
    return found


def _chosen(run: Invocation, selectors: dict[str, str]) -> list[Interface]:
    found = [one for one in interfaces(run.host) if one.name == selectors.get("dev", one.name)]
    if not found:
        run.warn(f'Device "{selectors["dev"]}" does not exist.')
        run.exit_code = 1
    return found


def _flags(one: Interface) -> list[str]:
    return [*(["LOOPBACK"] if one.is_loopback else ["BROADCAST", "MULTICAST"]), "UP", "LOWER_UP"]


def _link(one: Interface, mode: str = "") -> Entry:
    queue, kind, everyone = ("noqueue", "loopback", "00") if one.is_loopback else ("fq_codel", "ether", "ff")
    broadcast = ":".join([everyone] * 6)
    lines = [
        f"{one.number}: {one.name}: <{','.join(_flags(one))}> mtu {one.mtu} qdisc {queue} state {one.state} "
        f"{mode and f'mode {mode} '}group default qlen 1000",
        f"    link/{kind} {one.mac} brd {broadcast}",
    ]
    fields = {"ifindex": one.number, "ifname": one.name, "flags": _flags(one), "mtu": one.mtu, "qdisc": queue}
    fields |= {"operstate": one.state, **({"linkmode": mode} if mode else {}), "group": "default"}
    return Entry(
        lines, fields | {"txqlen": 1000, "link_type": kind, "address": one.mac, "broadcast": broadcast}
    )


def _count(number: int, switches: set[str]) -> str:
    if "-human" not in switches or number < 1000:
        return str(number)
    power = min(4, (len(str(number)) - 1) // 3)
    return f"{number / 1000**power:.{2 - (len(str(number)) - 1) % 3}f}{' kMGT'[power]}"


def _with_statistics(run: Invocation, switches: set[str], one: Interface, entry: Entry) -> Entry:
    if switches.isdisjoint(("-stats", "-statistics")):
        return entry
    received, sent = one.totals(run.host)
    size = max(6, *(len(_count(flow.size, switches)) for flow in (received, sent)), 10)
    packets = max(7, *(len(_count(flow.packets, switches)) for flow in (received, sent)))

    def lines(name: str, flow: Flow, last_columns: str) -> list[str]:
        return [
            f"    {name}: {'bytes':>{size - 4}} {'packets':>{packets}} errors dropped {last_columns}",
            f"    {_count(flow.size, switches):>{size}} {_count(flow.packets, switches):>{packets}}"
            "      0       0       0       0",
        ]

    figures = {
        name: {"bytes": flow.size, "packets": flow.packets, "errors": 0, "dropped": 0}
        for name, flow in (("rx", received), ("tx", sent))
    }
    added = [*lines("RX", received, " missed   mcast"), *lines("TX", sent, "carrier collsns")]
    return Entry(entry.lines + added, entry.fields | {"stats64": figures})


def _links(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    entries = []
    for one in _chosen(run, _selectors(words)):
        entry = _with_statistics(run, switches, one, _link(one, "DEFAULT"))
        brief = f"{one.name:16} {one.state:14} {one.mac} <{','.join(_flags(one))}> "
        entries.append(entry._replace(lines=[brief]) if "-brief" in switches else entry)
    return entries


def _addresses(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    selectors, entries = _selectors(words, "scope"), []
    for one in _chosen(run, selectors):
        scope, link = "host" if one.is_loopback else "global", _link(one)
        if selectors.get("scope", scope) != scope:
            continue
        broadcast = "" if one.is_loopback else f"brd {one.inet.network.broadcast_address} "
        lines = [
            f"    inet {one.inet} {broadcast}scope {scope} {one.name}",
            "       valid_lft forever preferred_lft forever",
        ]
        address = {"family": "inet", "local": str(one.inet.ip), "prefixlen": one.inet.network.prefixlen}
        address |= {"scope": scope, "label": one.name}
        address |= {"valid_life_time": _FOREVER, "preferred_life_time": _FOREVER}
        entry = Entry(
            link.lines[: 1 if "-4" in switches else 2] + lines, link.fields | {"addr_info": [address]}
        )
        if "-brief" in switches:
            entries.append(entry._replace(lines=[f"{one.name:16} {one.state:14} {one.inet} "]))
        elif "-oneline" in switches:
            entries.append(entry._replace(lines=[f"{one.number}: {one.name}{lines[0]}", lines[1]]))
        else:
            entries.append(_with_statistics(run, switches, one, entry))
    return entries


def _routes(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    if len(words) == 2 and _abbreviates(words[0], "get"):
        return _route_to(run, words[1])
    selectors = _selectors([word for word in words if word != "default"], "table")
    if (table := selectors.get("table", "main")) not in ("main", "local", "all"):
        raise UsageError(f"unsupported table '{table}'")
    (_, gateway), (network, _) = routes(run.host)
    own, chosen = interfaces(run.host)[1].inet.ip, _chosen(run, selectors)
    main = [
        Entry(
            [f"default via {gateway} dev eth0 onlink "],
            {"dst": "default", "gateway": str(gateway), "dev": "eth0", "flags": ["onlink"]},
        ),
        Entry(
            [f"{network} dev eth0 proto kernel scope link src {own} "],
            {"dst": str(network), "dev": "eth0", "protocol": "kernel", "scope": "link", "prefsrc": str(own)},
        ),
    ]
    where = "table local " * (table == "all")
    local = [
        Entry(
            [f"local {one.inet.ip} dev {one.name} {where}proto kernel scope host src {one.inet.ip} "],
            {"type": "local", "dst": str(one.inet.ip), "dev": one.name, "scope": "host"},
        )
        for one in chosen
    ]
    if table == "local" or all(one.is_loopback for one in chosen):
        main = []
    return main[:1] if "default" in words else main + local * (table != "main")


def _route_to(run: Invocation, word: str) -> list[Entry]:
    try:
        address = IPv4Address(word)
    except ValueError:
        run.warn(f'Error: any valid prefix is expected rather than "{word}".')
        run.exit_code = 1
        return []
    if run.host.hardware.owns(word):
        lines = [f"local {address} dev lo src {address} uid 0 ", "    cache <local> "]
        return [Entry(lines, {"type": "local", "dst": word, "dev": "lo", "prefsrc": word})]
    (_, gateway), (network, _) = routes(run.host)
    own, via = run.host.hardware.address, {} if address in network else {"gateway": str(gateway)}
    lines = [f"{address} {f'via {gateway} ' * bool(via)}dev eth0 src {own} uid 0 ", "    cache "]
    return [Entry(lines, {"dst": word, **via, "dev": "eth0", "prefsrc": own})]


def _neighbours(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    selectors = _selectors(words)
    return [
        Entry(
            [f"{address} {'dev eth0 ' * (not selectors)}lladdr {mac_of(address)} REACHABLE "],
            {"dst": str(address), "dev": one.name, "lladdr": mac_of(address), "state": ["REACHABLE"]},
        )
        for one in _chosen(run, selectors)
        for address in neighbours(run.host)
        if address in one.inet.network
    ]


def _rules(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    _selectors(words)
    return [
        Entry([f"{priority}:\tfrom all lookup {table}"], {"priority": priority, "src": "all", "table": table})
        for priority, table in ((0, "local"), (32_766, "main"), (32_767, "default"))
    ]


def _namespaces(run: Invocation, switches: set[str], words: list[str]) -> list[Entry]:
    _selectors(words)
    return []


_OBJECTS: dict[str, Callable[[Invocation, set[str], list[str]], list[Entry]]] = {
    "address": _addresses,
    "route": _routes,
    "rule": _rules,
    "neighbour": _neighbours,
    "neighbor": _neighbours,
    "link": _links,
    "netns": _namespaces,
}


@command("ip", None, usage_status=255, reports=True)
def ip(run: Invocation) -> None:
    words, switches = list(run.call.argv), set()
    while words and words[0].startswith("-") and words[0] != "--help":
        word = words.pop(0)
        spelling = f"-{word.lstrip('-')}"
        switch = next((name for name in _SWITCHES if _abbreviates(spelling, name)), None)
        if switch is None or spelling in ("-", "-b"):  # -b is -batch
            raise UsageError(f"unsupported option '{word}'")
        switches.add(switch)
    if words[:1] in ([], ["help"], ["--help"]):
        run.warn(_USAGE)
        run.exit_code = 255
        return
    name = next((name for name in _OBJECTS if _abbreviates(words[0], name)), None)
    if name is None:
        raise UsageError(f"unsupported object '{words[0]}'")
    entries = _OBJECTS[name](run, switches, words[1:])
    if "-6" in switches and name != "link":
        entries = []
    if "-json" not in switches:
        run.stdout += [("\\" if "-oneline" in switches else "\n").join(one.lines) + "\n" for one in entries]
    elif "-pretty" in switches:
        run.print(json.dumps([entry.fields for entry in entries], indent=4))
    else:
        run.print(json.dumps([entry.fields for entry in entries], separators=(",", ":")))
