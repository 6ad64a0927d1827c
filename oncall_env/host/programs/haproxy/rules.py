"""HAProxy's ACLs, the conditions that are made of them, and its rules for requests."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from oncall_env.host.programs.haproxy.keywords import keywords
from oncall_env.host.programs.haproxy.syntax import Line, milliseconds, number


class Samples(NamedTuple):
    """What an ACL can fetch of a request. One that fetches anything else never matches."""

    url: str
    method: str = "GET"
    host: str = ""
    src: str = "127.0.0.1"
    dst_port: int = 0
    ssl_fc: bool = True
    size: int = 0
    connections: int = 1
    always_true: bool = True

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]


_AMOUNTS = ("size", "connections")
_TEXTS, _NUMBERS = ("path", "url", "method", "host"), ("dst_port", *_AMOUNTS)
_FETCHES = {
    **{name: name for name in ("path", "url", "method", "src", "dst_port", "ssl_fc", "always_true")},
    **dict.fromkeys(("hdr(host)", "req.hdr(host)"), "host"),
    **dict.fromkeys(("req.hdr_val(content-length)", "hdr_val(content-length)", "req.body_size"), "size"),
    **dict.fromkeys(("fe_conn", "be_conn"), "connections"),
}
_MATCHES: dict[str, Callable[[str, str], bool]] = {
    "str": operator.eq,
    "beg": str.startswith,
    "end": str.endswith,
    "sub": operator.contains,
}
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ge", "gt", "le", "lt")}
_BUILT_IN = {
    **dict.fromkeys(("TRUE", "HTTP", "HTTP_1.1"), "always_true"),
    "FALSE": "always_false",
    "HTTP_CONTENT": "req.body_size gt 0",
    "LOCALHOST": "src 127.0.0.0/8",
    "METH_GET": "method GET HEAD",
    **{f"METH_{name}": f"method {name}" for name in ("DELETE", "HEAD", "OPTIONS", "POST", "PUT", "TRACE")},
}
_MOST_PATTERNS = 200  # each request may be compared with them all
_ERROR_STATUSES = (200, 400, 401, 403, 404, 405, 407, 408, 410, 413, 425, 429, 500, 501, 502, 503, 504)


class Criterion(NamedTuple):
    """One `acl` line, or what stands between braces."""

    sample: str  # a field of `Samples`, or none
    match: str
    patterns: tuple[str, ...]
    ignores_case: bool

    def holds(self, samples: Samples) -> bool:
        value = getattr(samples, self.sample, False)
        if self.sample in _NUMBERS:
            return any(_COMPARISONS[self.match](value, int(pattern)) for pattern in self.patterns)
        if self.sample == "src":
            return any(ip_address(value) in ip_network(each, strict=False) for each in self.patterns)
        if self.sample in _TEXTS and self.match in _MATCHES:
            fold = str.lower if self.ignores_case else str
            return any(_MATCHES[self.match](fold(str(value)), fold(each)) for each in self.patterns)
        return value is True


Acl = tuple[Criterion, ...]  # any of them


class Rule(NamedTuple):
    """An `http-request` or a `use_backend`."""

    action: str
    alternatives: tuple[tuple[tuple[Acl, bool], ...], ...] = ((),)  # of ACLs, each with what it must give
    is_unless: bool = False
    number: int = 0  # a status, or milliseconds
    text: str = ""  # a body, or a backend's name

    def applies(self, samples: Samples) -> bool:
        return self.is_unless != any(
            all(any(each.holds(samples) for each in acl) == wanted for acl, wanted in terms)
            for terms in self.alternatives
        )

    @property
    def is_a_limit(self) -> bool:
        """Whether it applies only beyond some size or number of connections."""
        return not self.is_unless and all(
            any(wanted and all(each.sample in _AMOUNTS for each in acl) for acl, wanted in terms)
            for terms in self.alternatives
        )

    def criteria(self) -> Iterator[Criterion]:
        return (each for terms in self.alternatives for acl, _ in terms for each in acl)

    def thresholds(self) -> Iterator[int]:
        """The numbers that it compares anything with."""
        return (int(text) for each in self.criteria() if each.sample in _NUMBERS for text in each.patterns)


def criterion(words: tuple[str, ...]) -> Criterion:
    """Raises ValueError, with HAProxy's message."""
    expression, *rest = words or ("",)
    fetch = re.split(r"[(,]", expression)[0]
    if fetch not in keywords("fetch"):
        problem = f"unknown fetch method '{fetch}'" if fetch else "missing fetch method"
        raise ValueError(f"{problem} in ACL expression '{expression}'.")
    base, _, suffix = fetch.rpartition("_")
    match, ignores_case = "str", False
    if suffix in _MATCHES:
        expression, match = expression.replace(fetch, base, 1), suffix
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        ignores_case |= flag == "-i"
        match = rest.pop(0) if flag in ("-m", "-f") and rest else match
    sample = _FETCHES.get(expression.lower(), "")
    if sample in _NUMBERS:
        match = rest.pop(0) if rest and rest[0] in _COMPARISONS else "eq"
    for pattern in rest:
        if sample in _NUMBERS and not re.fullmatch(r"[0-9]{1,18}", pattern):
            raise ValueError(f"'{pattern}' is neither a number nor a supported operator.")
        if sample == "src" and not _is_network(pattern):
            raise ValueError(f"'{pattern}' is not a valid IPv4 or IPv6 address.")
    return Criterion(sample, match, tuple(rest), ignores_case)


def _is_network(text: str) -> bool:
    try:
        return bool(ip_network(text, strict=False))
    except ValueError:
        return False


def _with_condition(rule: Rule, words: tuple[str, ...], acls: Mapping[str, Acl]) -> Rule:
    """`words` start with `if` or `unless`, if there are any. Raises ValueError."""
    alternatives: list[list[tuple[Acl, bool]]] = [[]]
    rest, wanted = list(words[1:]), True
    while rest:
        word = rest.pop(0)
        name = word.lstrip("!")
        wanted ^= (len(word) - len(name)) % 2 == 1
        if name in ("or", "||"):
            alternatives.append([])
        elif name:
            alternatives[-1].append((_anonymous(rest) if name == "{" else _named(name, acls), wanted))
            wanted = True
    return rule._replace(alternatives=tuple(map(tuple, alternatives)), is_unless=words[:1] == ("unless",))


def _anonymous(rest: list[str]) -> Acl:
    """Takes its words from the list."""
    if "}" not in rest:
        raise ValueError("missing closing '}' in condition.")
    words = tuple(rest[: rest.index("}")])
    del rest[: len(words) + 1]
    return (criterion(words),)


def _named(name: str, acls: Mapping[str, Acl]) -> Acl:
    if name not in acls and name not in _BUILT_IN:
        raise ValueError(f"no such ACL : '{name}'.")
    return acls.get(name) or (criterion(tuple(_BUILT_IN[name].split())),)


def _action(line: Line, words: tuple[str, ...]) -> Rule:
    if line.keyword == "use_backend":
        return Rule("use_backend", text=words[0] if words else "")
    action, *arguments = ("redirect", *words) if line.keyword == "redirect" else words or ("",)
    given = dict(zip(arguments[::2], arguments[1::2], strict=False))
    if action.partition("(")[0] not in keywords("http-request"):
        expected = ", ".join(f"'{each}'" for each in sorted(keywords("http-request")))
        raise line.error(f"'http-request' expects {expected}, but got '{action}'.", "parsing [{}]: ")
    if action == "set-timeout" and "server" in given:
        return Rule(action, number=milliseconds(line, given["server"]))
    if action == "redirect":
        return Rule(action, number=number(given.get("code", "302")))
    if action not in ("deny", "tarpit", "return"):
        return Rule(action if action == "allow" else "")
    if len(arguments) % 2 and not {"hdr", "default-errorfiles"} & set(arguments):
        expected = "expects either 'if' or 'unless' followed by a condition"
        raise line.error(f"'http-request {action}' {expected} but found '{arguments[-1]}'.", "parsing [{}]: ")
    usual = {"deny": "403", "tarpit": "500", "return": "200"}[action]
    status = number(given.get("deny_status") or given.get("status", usual))
    if not 200 <= status <= 599:
        raise line.error(
            f"error detected while parsing 'http-request {action}' rule : Unexpected status code '{status}'."
        )
    has_page = action != "return" and status in _ERROR_STATUSES
    return Rule("deny" if has_page else "return", number=status, text=given.get("string", ""))


@lru_cache(maxsize=64)
def read_rules(lines: tuple[Line, ...]) -> tuple[Rule, ...]:
    """Those among a section's lines that have an effect. Raises ConfigError."""
    acls: dict[str, Acl] = {}
    rules = []
    for line in lines:
        keyword, words = line.keyword, line.arguments
        first = "".join(words[:1])
        try:
            if keyword == "acl":
                acls[first] = (*acls.get(first, ()), criterion(words[1:]))
            elif keyword in ("http-request", "use_backend", "redirect"):
                start = next((n for n, word in enumerate(words) if word in ("if", "unless")), len(words))
                rules.append(_with_condition(_action(line, words[:start]), words[start:], acls))
        except ValueError as error:
            parts = {"acl": f"ACL '{first}'", "use_backend": "switching rule"}
            part = parts.get(keyword, f"an '{keyword} {first}' condition")
            raise line.error(f"error detected while parsing {part} : {error}") from None
    if sum(len(each.patterns) + 1 for rule in rules for each in rule.criteria()) > _MOST_PATTERNS:
        raise lines[-1].error("too many patterns in the rules of one section")
    return tuple(rule for rule in rules if rule.action)
