"""The settings of the site's own services and of nginx, and PostgreSQL's access rules."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.places import is_inert
from oncall_env.graders.host.differences.settings import servers
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Source,
    Values,
    lines_of,
    numbered,
    overwrite,
)
from oncall_env.graders.host.logs import is_rotated
from oncall_env.host.machine import Host
from oncall_env.host.programs import nginx_syntax
from oncall_env.host.programs.nginx_syntax import ConfigError, Directive
from oncall_env.host.site import Role, Service, Site
from oncall_env.host.unit_files import read_unit

_NEEDLESS, _COLLATERAL = Standing.NEEDLESS, Standing.COLLATERAL
_LOCAL = r"(127\.0\.0\.1|localhost)"
_ANY_ADDRESS = r"((0\.0\.0\.0|10(\.\d+){3}|\*|\[::\]):)?"
_OF_MEMORY = (Cause.OUT_OF_MEMORY, Cause.MEMORY_LEAK)
_INSIDE = " > "  # between a block of nginx's and what it holds


class ServiceConfig(Source):
    """The JSON file that a service's unit names."""

    keys = (
        Key(r"(server|database|cache)\.host", f'"{_LOCAL}"'),
        Key(r"(server|database|cache)\.port", r"\d+"),
        Key(r"(upstream|api)\.url", rf'"http://{_LOCAL}(:\d+)?/?"'),
        Key(r"logging\.level", '"(info|warn|debug)"', guards=(Cause.DISK_FULL,)),
        Key(r"logging\.level", '"error"'),
        Key(r"logging\.file", r'"(?!/(tmp|dev|home)/)(/[\w-][\w.-]*)+"'),
        Key(r"response_cache\.max_entries", r"\d+", guards=_OF_MEMORY),
        Key(r"response_cache\.enabled", "true|false"),
        Key(r"pool\.processes", r"\d+"),
    )

    def __init__(self, service: Service) -> None:
        self.name, self.unit, self._usual = f"the config of {service.name}", service.unit, service.config

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        ruling = super().rule(comparison, key, old, new, is_struck)
        if key != "logging.file" or not new or not ruling.is_testable:
            return ruling
        path = json.loads(new)
        is_free = not comparison.paged.fs.find(path) and is_inert(comparison, path)
        return (
            ruling if is_free and is_rotated(comparison.now, path) else Ruling(Standing.COLLATERAL, is_free)
        )

    def files(self, host: Host) -> list[str]:
        unit = read_unit(host.fs, self.unit)
        named = re.search(r"--config (/\S+)", unit.get("ExecStart") if unit else "")
        return [named[1] if named else self._usual]

    def read(self, host: Host) -> Values:
        with suppress(OSError, ValueError, RecursionError, AttributeError):
            document = json.loads(host.fs.text(self.files(host)[0]))
            sections = {name: keys or {"": None} for name, keys in document.items()}
            values = {
                f"{name}.{key}": json.dumps(v) for name, keys in sections.items() for key, v in keys.items()
            }
            return values or {UNREADABLE: ""}
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        document: dict[str, dict[str, object]] = {}
        for name, value in values.items():
            section, _, key = name.partition(".")
            document.setdefault(section, {})[key] = json.loads(value or "null")
        overwrite(host, self.files(host), [json.dumps(document)])


class Nginx(Source):
    """Each directive has a key that names the blocks around it."""

    name, unit, folders = "nginx's config", "nginx.service", ("/etc/nginx",)
    keys = (
        Key(
            r"http > upstream \S+ > server",
            rf"{_LOCAL}:\d+( max_fails=\d| fail_timeout=\d\d?s)*",
            removal=_NEEDLESS,
        ),
        Key(r"http > upstream \S+ > keepalive", r"[1-9]\d{0,2}"),
        Key(r"http > upstream \S+ > server #\d", rf"{_LOCAL}:\d+", _COLLATERAL, removal=_NEEDLESS),
        Key(r"http > server > listen (\[::\]:)?80( #2)?", rf"{_ANY_ADDRESS}80( default_server)?"),
        Key(
            r"http > server > listen (\[::\]:)?443( #2)?",
            rf"(?=.* ssl){_ANY_ADDRESS}443( ssl| default_server)+",
        ),
        Key(r"http > server > location / > proxy_pass", rf"http://({_LOCAL}:\d+|[\w-]+)"),
        Key(r"http > server > location / > proxy_read_timeout", r"\d{1,3}s", only_up=True),
        Key(r"events > worker_connections", r"\d{1,5}", only_up=True),
    )

    def files(self, host: Host) -> list[str]:
        with suppress(ConfigError):
            return list(nginx_syntax.read_directives(host.fs)[1])
        return [nginx_syntax.MAIN_FILE, f"/etc/nginx/sites-available/{host.site[Role.APP].name}"]

    def read(self, host: Host) -> Values:
        with suppress(ConfigError):
            return dict(_flattened(nginx_syntax.read_directives(host.fs)[0]))
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, [nginx_syntax.MAIN_FILE], _nested(values, ""))


def _flattened(directives: tuple[Directive, ...], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, directive in numbered((_key_of(each), each) for each in directives).items():
        yield prefix + key, " ".join(directive.arguments) + "{" * (directive.block is not None)
        yield from _flattened(directive.block or (), prefix + key + _INSIDE)


def _key_of(directive: Directive) -> str:
    if directive.name == "listen":
        return "listen " + re.sub(r"^[\w.*]+:", "", directive.arguments[0])
    words = directive.arguments if directive.block is not None else ()
    return " ".join([directive.name, *words]).replace(">", "")


def _nested(values: Values, prefix: str) -> Iterator[str]:
    for key, value in values.items():
        if key.startswith(prefix) and _INSIDE not in (own := key.removeprefix(prefix)):
            if value.endswith("{"):
                yield from (f"{own.split()[0]} {value}", *_nested(values, key + _INSIDE), "}")
            else:
                yield f"{own.split()[0]} {value};"


class ClientRules(Source):
    """pg_hba.conf, in which the first rule that fits wins."""

    def __init__(self, database: Service) -> None:
        self.name, self.unit = f"{posixpath.dirname(database.config)}/pg_hba.conf", database.unit

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        return numbered(("the rule", line) for line in lines_of(host, self.files(host)))


def sources(site: Site) -> list[Source]:
    """Those of a host's services. A workstation has none."""
    if not site.services:
        return []
    return [
        *(ServiceConfig(site[role]) for role in (Role.APP, Role.BACKEND, Role.WORKER)),
        Nginx(),
        *servers.sources(site),
        ClientRules(site[Role.DATABASE]),
    ]
