"""HAProxy's settings, and the copy of the certificate that it serves."""

import re
import shlex
from contextlib import suppress
from typing import Any

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings.proxy import ProxySource
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Values,
    numbered,
    overwrite,
)
from oncall_env.host.certificates import live_directory
from oncall_env.host.machine import Host
from oncall_env.host.programs.haproxy import HAPROXY
from oncall_env.host.programs.haproxy.config import read_sections
from oncall_env.host.programs.haproxy.rules import Rule, read_rules
from oncall_env.host.programs.haproxy.syntax import MAIN_FILE, ConfigError, Line

_NEEDLESS = Standing.NEEDLESS
_PEM = "the certificate"
_INSIDE = " > "  # between a section and one of its lines
_ANY_ADDRESS = r"(0\.0\.0\.0|10(\.\d+){3}|\*)?"
_CHECKED = r"( check| inter \d\d?s| fall \d| rise \d| maxconn \d+)*"
_BY_PATH = r"path(_beg|_end)? /[\w/-]+"
_FOR_A_PATH = rf"(!?\w+|!?\{{ {_BY_PATH} \}})"
_BEYOND = r"(req\.hdr_val\(content-length\)|req\.body_size|fe_conn) gt \d+"
_SPAN = r"\d+(ms|s|m)?"


class Haproxy(ProxySource):
    """Each line has a key that names its section, and is its own value."""

    keys = (
        Key(r"frontend \S+ > bind 80", f"bind {_ANY_ADDRESS}:80"),
        Key(r"frontend \S+ > bind 443", rf"bind {_ANY_ADDRESS}:443 ssl crt /etc/haproxy/certs/[\w.-]*"),
        Key(r"frontend \S+ > use_backend .*", rf"use_backend [\w-]+ if {_FOR_A_PATH}"),
        Key(r"(global|frontend \S+) > maxconn", r"maxconn \d{4,5}", only_up=True),
        Key(r"backend \S+", r"backend [\w-]+ # after 1 defaults"),
        Key(r"backend \S+ > server", rf"server \S+ (127\.0\.0\.1|localhost):\d+{_CHECKED}"),
        Key(r"(defaults|backend \S+) > timeout server( #2)?", f"timeout server {_SPAN}", removal=_NEEDLESS),
        Key(
            r"(defaults|frontend \S+) > timeout client", r"timeout client (([6-9]\d|[1-5]\d\d)(s|000)|[1-9]m)"
        ),
        Key(
            r"backend \S+ > http-request set-timeout .*",
            f"http-request set-timeout server {_SPAN} if {_FOR_A_PATH}",
        ),
        Key(r".* > acl .*", rf"acl \w+ ({_BY_PATH}|{_BEYOND})"),
        Key(
            r".* > http-request deny .*",
            rf"http-request deny deny_status \d+ if( {_FOR_A_PATH}| \{{ {_BEYOND} \}})+",
        ),
    )

    def __init__(self) -> None:
        super().__init__(HAPROXY)

    def line_of(self, key: str, value: str) -> str:
        return value

    def files(self, host: Host) -> list[str]:
        return [MAIN_FILE, HAPROXY.key_file(host.site)]

    def read(self, host: Host) -> Values:
        with suppress(ConfigError):
            pairs, defaults = [(_PEM, _text(host, HAPROXY.key_file(host.site)))], 0
            for section in read_sections(host):
                # A section takes the defaults before it, so its place is a setting too.
                name, defaults = (
                    f"{section.kind} {section.name}".strip(),
                    defaults + (section.kind == "defaults"),
                )
                pairs.append((name, f"{_spelled(section.head)} # after {defaults} defaults"))
                pairs += [(name + _INSIDE + _key_of(line), _spelled(line)) for line in section.lines]
            return numbered(pairs)
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        heads = (key for key in values if _INSIDE not in key and key != _PEM)
        keys = (
            key
            for head in heads
            for key in (head, *(each for each in values if each.startswith(head + _INSIDE)))
        )
        overwrite(host, [MAIN_FILE], (values[key] for key in keys))

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if re.search(" > (acl|http-request deny) ", key) and _bans(comparison.now) - _bans(comparison.paged):
            return Ruling(Standing.COLLATERAL, why="turns requests away whatever their size or number")
        if key != _PEM:
            return super().rule(comparison, key, old, new, is_struck)
        # Whether there was a need to renew is judged by certbot's own files.
        live = live_directory(comparison.now.site.domain)
        chain, secret = (_text(comparison.now, f"{live}/{name}.pem") for name in ("fullchain", "privkey"))
        return Ruling(Standing.REPAIR if new in (chain + secret, secret + chain) else Standing.COLLATERAL)


def _bans(host: Host) -> set[Rule]:
    """The rules that deny, and are no limit."""
    rules: list[Rule] = []
    with suppress(ConfigError):
        rules = [rule for section in read_sections(host) for rule in read_rules(section.lines)]
    return {rule for rule in rules if rule.action == "deny" and not rule.is_a_limit}


def _text(host: Host, path: str) -> str:
    node = host.fs.find(path)
    return node.settings.decode(errors="replace") if node else ""


def _spelled(line: Line) -> str:
    text = " ".join(
        shlex.quote(word) if re.search(r"""[\s#"'\\]|^$""", word) else word for word in line.words
    )
    return re.sub(r" ge ([1-9]\d{0,17})\b", lambda found: f" gt {int(found[1]) - 1}", text)


def _key_of(line: Line) -> str:
    """A rule is known by all but its limit."""
    if line.keyword == "bind":
        return f"bind {''.join(line.arguments[:1]).rpartition(':')[2]}"
    is_a_rule = line.keyword in ("acl", "http-request", "use_backend")
    return (
        re.sub(r"\b(gt|server) \d+\w*", r"\1", _spelled(line)).replace(">", "") if is_a_rule else line.keyword
    )
