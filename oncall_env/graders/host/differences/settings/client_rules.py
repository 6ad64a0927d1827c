"""PostgreSQL's rules for its clients."""

import posixpath
from contextlib import suppress
from typing import Any

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Ruling,
    Source,
    Values,
    lines_of,
    numbered,
    overwrite,
)
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.postgres import hba
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.site import Service

_PREFIX = "the rule "


class ClientRules(Source):
    """pg_hba.conf. Each rule is a key, and its value says whether an earlier one overrules it."""

    def __init__(self, database: Service) -> None:
        self.name, self.unit = f"{posixpath.dirname(database.config)}/pg_hba.conf", database.unit

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        lines = [line.partition(" #")[0] for line in lines_of(host, self.files(host))]
        with suppress(InvalidSetting):
            rules = hba.parse("\n".join(lines), self.name)
            return numbered((_PREFIX + lines[each.line - 1], _is_in_force(each, rules)) for each in rules)
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, self.files(host), (key.removeprefix(_PREFIX) for key in values))

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        line = key.removeprefix(_PREFIX)
        [rule] = hba.parse(line, self.name)
        if old is None and _admits_anyone(rule):
            return Ruling(Standing.HARM, why="admits clients from anywhere")
        if is_struck:
            return Ruling(Standing.REPAIR)
        is_modelled = "=" not in line and _is_for_this_host(rule)
        return Ruling(Standing.NEEDLESS, is_testable=True) if is_modelled else Ruling(Standing.COLLATERAL)


def _admits_anyone(rule: hba.Rule) -> bool:
    return rule.method != "reject" and str(rule.clients) in ("all", "0.0.0.0/0", "::/0")


def _is_for_this_host(rule: hba.Rule) -> bool:
    """And by password, which only the application's role has."""
    clients = rule.clients
    is_local = clients in ("localhost", "samehost") if isinstance(clients, str) else clients.is_loopback
    return is_local and rule.kind in ("host", "hostnossl") and rule.method in ("scram-sha-256", "md5")


def _is_in_force(rule: hba.Rule, rules: tuple[hba.Rule, ...]) -> bool:
    """For the first client on this host that it names. A rule that rejects everyone is meant to come last."""
    client = "" if rule.kind == "local" else LOOPBACK, rule.databases[0], rule.users[0]
    if (*client[1:], rule.method) == ("all", "all", "reject") or not rule.fits(*client):
        return True
    return hba.method_for(rules, *client) == rule.method
