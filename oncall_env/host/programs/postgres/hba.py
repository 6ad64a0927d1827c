"""pg_hba.conf: who may connect, from where, and how they prove who they are."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from oncall_env.host.programs.settings_table import InvalidSetting

BY_PASSWORD = ("scram-sha-256", "md5", "password")
_METHODS = (*BY_PASSWORD, "trust", "reject", "peer", "ident", "pam", "gss", "ldap", "radius", "cert")
_PLAIN = ("host", "hostnossl", "hostnogssenc")  # no client here encrypts
_FIELD = re.compile(r'#.*|(?:"[^"]*"|,[ \t]*|[^\s#])+')


class Rule(NamedTuple):
    line: int
    kind: str
    databases: tuple[str, ...]
    users: tuple[str, ...]
    clients: IPv4Network | IPv6Network | str  # or a name, or none for the local socket
    method: str

    def fits(self, address: str, database: str, user: str) -> bool:
        """No address means the local socket."""
        databases = {"all", database, *("sameuser", "samerole") * (database == user)}
        if databases.isdisjoint(self.databases) or {"all", user, f"+{user}"}.isdisjoint(self.users):
            return False
        if self.kind not in (_PLAIN if address else ("local",)):
            return False
        if isinstance(self.clients, str):
            return self.clients in ("", "all", "samehost", "samenet", "localhost")
        return ip_address(address) in self.clients


def _clients(fields: Iterator[str]) -> IPv4Network | IPv6Network | str:
    text = _next(fields, "IP address specification")
    address, slash, _ = text.partition("/")
    try:
        ip_address(address)
    except ValueError:
        if slash:
            raise InvalidSetting(f'specifying both host name and CIDR mask is invalid: "{text}"') from None
        return text
    mask = "" if slash else _next(fields, "netmask specification")
    try:
        return ip_network(text if slash else f"{text}/{ip_address(mask)}", strict=False)
    except ValueError:
        wrong_mask = f'invalid IP mask "{mask}": Name or service not known'
        raise InvalidSetting(f'invalid CIDR mask in address "{text}"' if slash else wrong_mask) from None


def _next(fields: Iterator[str], what: str) -> str:
    if (field := next(fields, None)) is None:
        raise InvalidSetting(f"end-of-line before {what}")
    return field


def _rule(line: int, fields: Iterator[str]) -> Rule:
    if (kind := next(fields)) not in ("local", "hostssl", "hostgssenc", *_PLAIN):
        raise InvalidSetting(f'invalid connection type "{kind}"')
    databases, users = (
        tuple(name.strip('" \t') for name in _next(fields, f"{what} specification").split(","))
        for what in ("database", "role")
    )
    clients = "" if kind == "local" else _clients(fields)
    if (method := _next(fields, "authentication method")) not in _METHODS:
        raise InvalidSetting(f'invalid authentication method "{method}"')
    if method == "peer" and kind != "local":
        raise InvalidSetting("peer authentication is only supported on local sockets")
    if option := next((field for field in fields if "=" not in field), None):
        raise InvalidSetting(f"authentication option not in name=value format: {option}")
    return Rule(
        line, kind, databases, users, clients, "peer" if (kind, method) == ("local", "ident") else method
    )


@lru_cache(maxsize=16)
def parse(text: str, path: str) -> tuple[Rule, ...]:
    """Raises InvalidSetting."""
    rules = []
    for number, line in enumerate(text.split("\n"), start=1):
        fields = [field for field in _FIELD.findall(line) if field[0] != "#"]
        try:
            rules += [_rule(number, iter(fields))] if fields else []
        except InvalidSetting as error:
            raise InvalidSetting(f'{error}\nCONTEXT:  line {number} of configuration file "{path}"') from None
    if not rules:
        raise InvalidSetting(f'configuration file "{path}" contains no entries')
    return tuple(rules)


@lru_cache(maxsize=64)
def method_for(rules: Sequence[Rule], address: str, database: str, user: str) -> str | None:
    """That of the first rule that fits."""
    return next((rule.method for rule in rules if rule.fits(address, database, user)), None)
