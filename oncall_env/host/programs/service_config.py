"""The JSON configuration of the site's own services."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from oncall_env.host.http import Tls
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs import postgres, redis
from oncall_env.host.programs.node import system_error, uncaught

HTTP = "http"
LOG_LEVELS = ("debug", "info", "warn", "error")
_DEPENDENCIES = ("database", "cache", "upstream", "partner", "api")
_MOST_PROCESSES = 256

T = TypeVar("T")


class Dependency(NamedTuple):
    section: str
    label: str  # as log lines name it
    protocol: str
    host: str
    port: int
    user: str
    secret: str
    tls: Tls = Tls.OFF


class ServiceConfig(NamedTuple):
    listen: tuple[str, int] | None
    token: str | None  # that clients must present
    dependencies: tuple[Dependency, ...]
    log_file: str
    log_level: str
    cache_limit: int | None  # 0 for no limit, None for no cache
    sessions: str | None  # the directory
    processes: int


class _Document:
    def __init__(self, path: str, content: Any, env: Mapping[str, str]) -> None:
        self.checks_tls = env.get("NODE_TLS_REJECT_UNAUTHORIZED") != "0"
        self.path = path
        self.content = content

    def get(self, section: str, key: str, kind: type[T]) -> T:
        try:
            value = self.content[section][key]
        except (KeyError, TypeError):
            raise uncaught(f"ConfigError: {self.path}: missing required key {section}.{key}") from None
        if type(value) is not kind:
            expected = {str: "a string", int: "an integer", bool: "true or false"}[kind]
            raise self.invalid(f"{section}.{key}", expected)
        return value

    def invalid(self, key: str, expected: str) -> Exception:
        return uncaught(f"ConfigError: {self.path}: {key} must be {expected}")

    def count(self, section: str, key: str) -> int:
        if not 0 < (count := self.get(section, key, int)) <= _MOST_PROCESSES:
            raise self.invalid(f"{section}.{key}", f"between 1 and {_MOST_PROCESSES}")
        return count

    def endpoint(self, section: str) -> tuple[str, int]:
        port = self.get(section, "port", int)
        if not 0 < port < 65_536:
            raise self.invalid(f"{section}.port", "between 1 and 65535")
        return self.get(section, "host", str), port

    def dependency(self, section: str) -> Dependency:
        if section == "database":
            user, password = self.get(section, "user", str), self.get(section, "password", str)
            return Dependency(section, "postgres", postgres.PROTOCOL, *self.endpoint(section), user, password)
        if section == "cache":
            password = self.get(section, "password", str)
            return Dependency(section, "redis", redis.PROTOCOL, *self.endpoint(section), "", password)
        try:
            url = urlsplit(self.get(section, "url", str))
            endpoint = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
        except ValueError:
            raise self.invalid(f"{section}.url", "a URL") from None
        name = self.get(section, "name", str)
        # The partner takes a signature, which the application makes of the time and its name.
        token = {"api": "", "partner": name}.get(section)
        checks = section != "partner" or self.get(section, "verify_tls", bool)
        tls = (
            Tls.OFF if url.scheme != "https" else Tls.CHECKED if checks and self.checks_tls else Tls.UNCHECKED
        )
        token = self.get(section, "token", str) if token is None else token
        return Dependency(section, name, HTTP, *endpoint, "", token, tls)


def load(host: Host, process: Process, path: str, sections: tuple[str, ...]) -> ServiceConfig:
    """Read the sections that a build needs. Raises Crash, as the service would."""
    try:
        document = _Document(
            path, json.loads(host.fs.text(path, host.accounts.users[process.user])), process.env
        )
    except OSError as error:
        raise uncaught(f"{system_error(error)}\n    at Object.readFileSync (node:fs:452:35)") from None
    except (ValueError, RecursionError) as error:
        raise uncaught(f"SyntaxError: {path} is not valid JSON: {error}") from None
    level = document.get("logging", "level", str).lower()
    if level not in LOG_LEVELS:
        raise document.invalid("logging.level", f"one of {', '.join(LOG_LEVELS)}")
    guarded = "auth" in sections and document.get("auth", "required", bool)
    caches = "response_cache" in sections and document.get("response_cache", "enabled", bool)
    return ServiceConfig(
        listen=_overridden(document.endpoint("server"), process.env) if "server" in sections else None,
        token=document.get("auth", "token", str) if guarded else None,
        dependencies=tuple(document.dependency(s) for s in sections if s in _DEPENDENCIES),
        log_file=document.get("logging", "file", str),
        log_level=level,
        cache_limit=max(0, document.get("response_cache", "max_entries", int)) if caches else None,
        sessions=document.get("sessions", "directory", str) if "sessions" in sections else None,
        processes=document.count("pool", "processes") if "pool" in sections else 1,
    )


def _overridden(listen: tuple[str, int], env: Mapping[str, str]) -> tuple[str, int]:
    port = env.get("PORT", "")
    return (listen[0], int(port)) if re.fullmatch(r"[1-9][0-9]{0,3}|[1-5][0-9]{4}", port) else listen
