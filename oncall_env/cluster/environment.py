"""The settings that a program reads from its environment when it starts."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

LONGEST_TIMEOUT_MS = 12_000  # the mesh ends a call by then, whatever its caller would wait


class BadSetting(Exception):
    """The message is what the program logs as it exits."""


class Settings(NamedTuple):
    """What a pod's environment variables came to when its program started."""

    timeout_ms: int = 30_000
    retries: int = 0
    pool_size: int = 10  # connections to a database
    max_connections: int = 1024
    max_rps: int = 0  # 0 sheds nothing
    leeway_seconds: int = 60
    reconnects_per_second: int = 0  # 0 admits all at once
    verifies_tls: bool = True
    filters_requests: bool = True
    addresses: tuple[str, ...] = ()  # host:port, for each of the program's calls


_NUMBERS = {
    "UPSTREAM_TIMEOUT_MS": ("timeout_ms", range(1, 120_001)),
    "UPSTREAM_RETRIES": ("retries", range(11)),
    "DB_POOL_SIZE": ("pool_size", range(1, 10_001)),
    "MAX_CONNECTIONS": ("max_connections", range(1, 100_001)),
    "MAX_RPS": ("max_rps", range(10**7)),
    "JWT_LEEWAY_SECONDS": ("leeway_seconds", range(10**7)),
    "RECONNECTS_PER_SECOND": ("reconnects_per_second", range(10**7)),
}
MODELLED_VARIABLES = frozenset(_NUMBERS)
_SWITCHES = {"TLS_VERIFY": "verifies_tls", "WAF_ENABLED": "filters_requests"}
_TRUTHS = dict.fromkeys(("true", "1", "on", "yes"), True) | dict.fromkeys(("false", "0", "off", "no"), False)


def address_variable(service: str) -> str:
    return f"{service.upper().replace('-', '_')}_ADDR"


def read_settings(env: Mapping[str, str], callees: tuple[str, ...]) -> Settings:
    """Raises BadSetting."""
    return _read(tuple(env.items()), callees)


def intended_settings(env: Mapping[str, str]) -> Settings:
    """What the variables that can be read ask for, whether or not a program could start with the rest."""
    readable = []
    for pair in [(name, text) for name, text in env.items() if name in _NUMBERS or name in _SWITCHES]:
        with suppress(BadSetting):
            _read((pair,), ())
            readable.append(pair)
    return _read(tuple(readable), ())


@lru_cache(maxsize=256)  # the pods of a workload share one environment
def _read(pairs: tuple[tuple[str, str], ...], callees: tuple[str, ...]) -> Settings:
    env, fields = dict(pairs), dict[str, int]()
    for name, text in pairs:
        if name in _NUMBERS:
            field, allowed = _NUMBERS[name]
            if not (text.isdecimal() and len(text) < 10 and int(text) in allowed):
                raise BadSetting(
                    f"invalid configuration: {name} must be a whole number from {allowed[0]} to {allowed[-1]}"
                )
            fields[field] = int(text)
        elif name in _SWITCHES:
            if text.lower() not in _TRUTHS:
                raise BadSetting(f"invalid configuration: {name} must be true or false")
            fields[_SWITCHES[name]] = _TRUTHS[text.lower()]
    fields["timeout_ms"] = min(fields.get("timeout_ms", LONGEST_TIMEOUT_MS), LONGEST_TIMEOUT_MS)
    names = [address_variable(callee) for callee in callees]
    for name in names:
        if not _is_an_address(env.get(name, "")):
            raise BadSetting(f"invalid configuration: {name} must be set to HOST:PORT")
    return Settings(**fields, addresses=tuple(env[name] for name in names))  # type: ignore[arg-type]


def _is_an_address(text: str) -> bool:
    host, _, port = text.partition(":")
    return port.isdecimal() and len(port) < 6 and host.replace(".", "").replace("-", "").isalnum()
