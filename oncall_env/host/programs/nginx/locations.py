"""Which of an nginx server's locations answers a request, and whom it lets in."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import NamedTuple

from pydantic_core import SchemaError, SchemaValidator, core_schema

from oncall_env.host.programs.nginx.limits import Limits

MAX_REGEXES = 32  # in one configuration: a hostile one is slow to compile


class Upstream(NamedTuple):
    """An address and a port."""

    address: str
    port: int
    max_conns: int = 0  # of a server in an `upstream` block


class AccessRule(NamedTuple):
    """An `allow` or a `deny`."""

    allows: bool
    clients: IPv4Network | IPv6Network


class Location(NamedTuple):
    """A `location` block, with the access rules and limits that it has or inherits."""

    modifier: str  # =, ^~, ~, ~* or none
    pattern: str
    upstreams: tuple[Upstream, ...] | None  # from `proxy_pass`; empty where none of them can be used
    canned: tuple[int, str] | None  # from `return`
    access: tuple[AccessRule, ...]
    limits: Limits
    nested: tuple[Location, ...]

    @property
    def is_regex(self) -> bool:
        return self.modifier.startswith("~")

    def admits(self, client: str) -> bool:
        """By the first rule that holds the client's address."""
        return next((rule.allows for rule in self.access if ip_address(client) in rule.clients), True)


@lru_cache(maxsize=2 * MAX_REGEXES)
def _search(pattern: str) -> Callable[[str], bool]:
    """Runs in linear time. A pattern that needs backtracking matches nothing."""
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:
        return lambda _: False


def locate(locations: tuple[Location, ...], path: str) -> Location | None:
    """An exact match, else the first regular expression that matches, else the longest prefix."""
    longest = None
    for location in locations:
        if location.modifier == "=" and path == location.pattern:
            return location
        is_prefix = location.modifier in ("", "^~") and path.startswith(location.pattern)
        if is_prefix and (longest is None or len(location.pattern) > len(longest.pattern)):
            longest = location
    found = longest and (locate(longest.nested, path) or longest)
    if longest and found and (longest.modifier == "^~" or found.modifier == "=" or found.is_regex):
        return found
    for location in locations:
        if location.is_regex and _search("(?i)" * (location.modifier == "~*") + location.pattern)(path):
            return locate(location.nested, path) or location
    return found
