"""The settings of the site's own services, and PostgreSQL's access rules."""

import json
import posixpath
import re
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.places import is_inert
from oncall_env.graders.host.differences.settings import servers
from oncall_env.graders.host.differences.settings.nginx import Nginx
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
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.formats import format_of
from oncall_env.host.site import Role, Service, Site
from oncall_env.host.unit_files import read_unit

_LOCAL = r"(127\.0\.0\.1|localhost)"
_OF_MEMORY = (Cause.OUT_OF_MEMORY, Cause.MEMORY_LEAK)
_PROXIES: dict[str, Source] = {"nginx": Nginx()}


class ServiceConfig(Source):
    """The file that a service's unit names."""

    keys = (
        Key(r"(server|database|cache)\.host", f'"{_LOCAL}"'),
        Key(r"(server|database|cache)\.port", r"\d+"),
        Key(r"(upstream[23]?|api)\.url", rf'"http://{_LOCAL}(:\d+)?/?"'),
        Key(r"logging\.level", '"(info|warn|debug)"', guards=(Cause.DISK_FULL,)),
        Key(r"logging\.level", '"error"'),
        Key(r"logging\.file", r'"(?!/(tmp|dev|home)/)(/[\w-][\w.-]*)+"'),
        Key(r"response_cache\.max_entries", r"\d+", guards=_OF_MEMORY),
        Key(r"response_cache\.enabled", "true|false"),
        Key(r"pool\.processes", r"\d+"),
    )

    def __init__(self, service: Service) -> None:
        self.name, self.unit, self._usual = f"the config of {service.name}", service.unit, service.config
        self._format = format_of(service.config)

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
        with suppress(OSError, ValueError, TypeError, RecursionError):
            values = read_values(self._format, host.fs.text(self.files(host)[0]))
            # An alias in YAML can stand for any amount of data, so only plain values are spelled out.
            plain = {
                key: v if isinstance(v, str | int | float | None) else "..." for key, v in values.items()
            }
            return {key: json.dumps(value) for key, value in plain.items()} or {UNREADABLE: ""}
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        text = self._format.dump({key: json.loads(value or "null") for key, value in values.items()})
        overwrite(host, self.files(host), text.splitlines())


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
        *(ServiceConfig(service) for service in site.own.values()),
        _PROXIES[site[Role.PROXY].name],
        *servers.sources(site),
        ClientRules(site[Role.DATABASE]),
    ]
