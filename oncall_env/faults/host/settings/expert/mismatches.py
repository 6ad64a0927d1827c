"""Where a client's settings and its server's disagree."""

import re
from urllib.parse import SplitResult, urlsplit

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.settings.expert import client_rules, evidence, refusals
from oncall_env.faults.host.settings.expert.owners import read_terms
from oncall_env.faults.host.settings.expert.subjects import (
    POSTGRES,
    REDIS,
    Subject,
    clients_of,
    read_subject,
    together,
)
from oncall_env.faults.host.settings.sheets import LineSheet
from oncall_env.faults.host.settings.symptoms import NO_RULE
from oncall_env.faults.host.settings.terms import ADDRESS_KEYS
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.network import ANY_ADDRESS, LOOPBACK

# What Redis answers to a write, with the key behind that and the value that a server on its own needs
_OF_A_REPLICA = {"READONLY": ("replicaof", "no one"), "NOREPLICAS": ("min-replicas-to-write", "0")}


def why_the_call_fails(client: Subject, section: str, error: str) -> Play[Plan]:
    """`error` is what the client logged of the server that the section names."""
    if section == "database" and re.search(f"{NO_RULE}|does not exist|password authentication", error):
        database, owner = yield from evidence.database_and_owner()
        for key, right in (("database.name", database), ("database.user", owner)):
            if client.sheet.meaning(key) != right:
                return client.set(key, right)
        require(re.search(NO_RULE, error))
        return (yield from client_rules.let_in(client.survey, database, owner))
    if section == "cache" and re.match(r"[A-Z]{3,} ", error):
        return (yield from _turned_away(client, error))
    return (yield from _unreachable(client, section))


def _turned_away(client: Subject, error: str) -> Play[Plan]:
    server = yield from read_subject(client.survey, REDIS)
    sheet, word = server.sheet, error.split()[0]
    if "DB index" in error:
        keyspace = yield from run(f"{server.redis_cli} info keyspace")
        return client.set("cache.db", "".join(re.findall(r"db(\d+):", keyspace)[:1]) or "0")
    if word == "MISCONF":
        find("(Permission denied)", (yield from run(f"tail -n 4 {server.log}")))
        return (yield from refusals.move(server, "dir"))
    if word in _OF_A_REPLICA:
        key, alone = _OF_A_REPLICA[word]
        replication = yield from run(f"{server.redis_cli} info replication")
        require(key in sheet.values and "connected_slaves:0" in replication and ":up" not in replication)
        what = "made it refuse writes, though no other Redis is there"
        return server.plan(key, what, sheet.without(key), sheet.with_value(key, alone))
    password = client.sheet.values["cache.password"]
    assert isinstance(sheet, LineSheet)
    require(password in [line.parts["value"] for line in sheet.lines("requirepass")[:-1]])
    return server.set("requirepass", password)


def _unreachable(client: Subject, section: str) -> Play[Plan]:
    url, name = _called(client, section), evidence.server_for(client, section)
    address, port = yield from evidence.listener_of(name)
    if url.hostname not in refusals.LOCAL and not (yield from _is_this_host(str(url.hostname))):
        return _call(client, section, "host", LOOPBACK, "localhost")
    if (address, port) in ((LOOPBACK, str(url.port)), (ANY_ADDRESS, str(url.port))):
        raise Stumped(name)
    server = yield from read_subject(client.survey, name)
    if port == str(url.port):
        field, key = "host", next(each for each in ADDRESS_KEYS if each in server.sheet.values)
        obvious = refusals.listen_locally(server, key)
    else:
        field, key = "port", "port" if isinstance(server.sheet, LineSheet) else "server.port"
        # Whichever of the two has moved goes back, since other clients may know the old port too.
        # A server's log also has moves that were meant, so only its last two starts count.
        starts = "IPv4.*port|, port=" if key == "port" else f"1:{url.port}([^0-9]|$)"
        earlier = yield from run(f"grep -E '{starts}' {server.log} | tail -n 2")
        has_moved = re.search(rf"(port[ =]|1:){url.port}\b", earlier)
        obvious = server.set(key, str(url.port)) if has_moved else _call(client, section, field, port)
    if not (terms := (yield from read_terms(client.survey, name, key))):
        return obvious
    plan = yield from _complete_the_move(server, key, field, str(terms.value))
    return plan._replace(wrong_repairs={**plan.wrong_repairs, "undoing the move": obvious.repair})


def _complete_the_move(server: Subject, key: str, field: str, place: str) -> Play[Plan]:
    """The server goes first, and a service before those that call it."""
    survey, clients = server.survey, (yield from clients_of(server.survey, server.name))
    plans = [server.set(key, place)] if server.sheet.meaning(key) != place else []
    names = {each.name for each in clients}
    for client in sorted(
        clients, key=lambda c: (c.name == survey.app, len(names & {*c.sheet.values.values()}))
    ):
        named = (k.partition(".")[0] for k, text in client.sheet.values.items() if text == server.name)
        section = {POSTGRES: "database", REDIS: "cache"}.get(server.name) or next(named)
        url = _called(client, section)
        if place not in (url.hostname, str(url.port)):
            plans.append(_call(client, section, field, place))
    plan = together(plans)
    summary = f"The owner of {server.name} has it move to {place}, which was half done. {plan.summary}"
    return plan._replace(summary=summary)


def _called(client: Subject, section: str) -> SplitResult:
    values = client.sheet.values
    return urlsplit(
        values.get(f"{section}.url") or f"//{values[f'{section}.host']}:{values[f'{section}.port']}"
    )


def _call(client: Subject, section: str, field: str, text: str, other: str = "") -> Plan:
    """Have it call another host or port. `other` would do too."""
    if f"{section}.url" not in client.sheet.values:
        return client.set(f"{section}.{field}", text, other)
    url = _called(client, section)
    parts = ({"host": url.hostname, "port": url.port, field: each} for each in (text, other or text))
    first, second = map("http://{host}:{port}".format_map, parts)
    return client.set(f"{section}.url", first, second)


def _is_this_host(name: str) -> Play[bool]:
    return not name[0].isdigit() and (yield from run(f"getent hosts {name}")).startswith("127.")
