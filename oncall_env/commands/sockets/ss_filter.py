"""The filters of ss: `state established '( sport = :80 or dport = :80 )'`."""

import ipaddress
import operator
import re
from collections.abc import Callable
from typing import TypeAlias

from oncall_env.commands.options import UsageError
from oncall_env.commands.sockets.names import port_number
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.procfs.sockets import Socket, as_ip

Test: TypeAlias = Callable[[Socket], bool]

LISTENING, ESTABLISHED = "listening", "established"
_PASSING = {
    "syn-sent",
    "syn-recv",
    "fin-wait-1",
    "fin-wait-2",
    "time-wait",
    "close-wait",
    "last-ack",
    "closing",
}
CONNECTED = frozenset({ESTABLISHED, *_PASSING})
ALL_STATES = CONNECTED | {LISTENING, "closed"}
_STATES = {
    **{state: frozenset({state}) for state in ALL_STATES},
    "listen": frozenset({LISTENING}),
    "estab": frozenset({ESTABLISHED}),
    "all": ALL_STATES,
    "connected": CONNECTED,
    "synchronized": CONNECTED - {"syn-sent"},
    "bucket": frozenset({"syn-recv", "time-wait"}),
    "big": ALL_STATES - {"syn-recv", "time-wait"},
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    spelling: compare
    for spellings, compare in (
        ("= == eq", operator.eq),
        ("!= ne neq", operator.ne),
        ("< lt", operator.lt),
        ("> gt", operator.gt),
        ("<= le leq", operator.le),
        (">= ge geq", operator.ge),
    )
    for spelling in spellings.split()
}
_TOKEN = re.compile(r"[()]|[^\s()]+")
_MOST_TOKENS = 200


class Filter:
    """`states` is None where the filter names none."""

    def __init__(self, host: Host, words: list[str]) -> None:
        self._host = host
        self._tokens: list[str] = _TOKEN.findall(" ".join(words))
        if len(self._tokens) > _MOST_TOKENS:
            raise UsageError("the filter is too long")
        self.states = self._states()
        self.has_tests = bool(self._tokens)  # of addresses and ports
        self.matches: Test = self._alternatives() if self._tokens else lambda socket: True
        if self._tokens:
            raise _syntax_error()

    def _accept(self, *spellings: str) -> str | None:
        return self._tokens.pop(0) if self._tokens and self._tokens[0] in spellings else None

    def _next(self) -> str:
        if not self._tokens:
            raise _syntax_error()
        return self._tokens.pop(0)

    def _states(self) -> frozenset[str] | None:
        states: frozenset[str] | None = None
        while keyword := self._accept("state", "exclude", "excl"):
            name = self._next()
            if name.lower() not in _STATES:
                raise UsageError(f"wrong state name: {name}")
            if keyword == "state":
                states = (states or frozenset()) | _STATES[name.lower()]
            else:
                states = (ALL_STATES if states is None else states) - _STATES[name.lower()]
        return states

    def _alternatives(self) -> Test:
        """As in the real grammar, `and` and `or` bind alike, from the left."""
        test = self._term()
        while self._tokens and self._tokens[0] != ")":
            either = self._accept("or", "|", "||")
            if not either:
                self._accept("and", "&", "&&")
            test = _joined(any if either else all, test, self._term())
        return test

    def _term(self) -> Test:
        word = self._next()
        if word in ("not", "!"):
            negated = self._term()
            return lambda socket: not negated(socket)
        if word == "(":
            inner = self._alternatives()
            if not self._accept(")"):
                raise _syntax_error()
            return inner
        if word in ("sport", "dport"):
            compare = _COMPARISONS[self._accept(*_COMPARISONS) or "="]
            port = _port(self._next().removeprefix(":"))
            return lambda socket: compare(socket.port if word == "sport" else socket.peer_port, port)
        if word in ("src", "dst"):
            self._accept("=", "==", "eq")
            return self._endpoint(self._next(), local=word == "src")
        raise _syntax_error()

    def _endpoint(self, text: str, *, local: bool) -> Test:
        prefix, _, port_text = text.partition(":")
        addresses = self._addresses(prefix)
        port = None if port_text in ("", "*") else _port(port_text)

        def matches(socket: Socket) -> bool:
            address, found = (
                (socket.address, socket.port) if local else (socket.peer_address, socket.peer_port)
            )
            return port in (None, found) and as_ip(address) in addresses

        return matches

    def _addresses(self, prefix: str) -> ipaddress.IPv4Network:
        address, _, bits = ("0/0" if prefix in ("", "*") else prefix).partition("/")
        try:
            if address[:1].isdigit():
                address += ".0" * (3 - address.count("."))
            return ipaddress.IPv4Network(f"{network.resolve(self._host, address)}/{bits or 32}", strict=False)
        except (ValueError, network.UnknownName):
            raise UsageError(f'an inet prefix is expected rather than "{prefix}".') from None


def _joined(combine: Callable[[list[bool]], bool], first: Test, second: Test) -> Test:
    return lambda socket: combine([first(socket), second(socket)])


def _port(text: str) -> int:
    port = port_number(text)
    if port is None:
        raise UsageError(f'"{text}" does not look like a port.')
    return port


def _syntax_error() -> UsageError:
    return UsageError('bison bellows (while parsing filter): "syntax error!" Sorry.')
