"""The settings of the site's own services, judged by their table."""

import json
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.places import is_inert
from oncall_env.graders.host.differences.settings import limits, servers
from oncall_env.graders.host.differences.settings.client_rules import ClientRules
from oncall_env.graders.host.differences.settings.haproxy import Haproxy
from oncall_env.graders.host.differences.settings.nginx import Nginx
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Source,
    Values,
    overwrite,
)
from oncall_env.graders.host.logs import is_rotated
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import demand
from oncall_env.host.programs.service.config import TABLE, read_values, setting_for
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.programs.settings_table import CAPACITY
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role, Service, Site
from oncall_env.host.unit_files import read_unit
from oncall_env.host.unit_process import own_variables

_OF_MEMORY = (Cause.OUT_OF_MEMORY, Cause.MEMORY_LEAK)
_PROXIES: dict[str, Source] = {"nginx": Nginx(), "haproxy": Haproxy()}


class ServiceConfig(Source):
    """The file that a service's unit names."""

    keys = (
        Key(r"logging\.level", '"(info|warn|debug)"', guards=(Cause.DISK_FULL,)),
        Key(r"response_cache\.max_entries", guards=_OF_MEMORY),
        *(Key(name.replace("upstream", "upstream[23]?")) for name, each in TABLE.items() if each.modelled),
    )

    def __init__(self, service: Service) -> None:
        self.name, self.unit, self._usual = f"the config of {service.name}", service.unit, service.config
        self._format, self._runtime = form_of(service), runtime_of(service)

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        setting = setting_for(key)
        if setting and setting.modelled and new is not None:
            if not setting.is_modelled(new.strip('"')):
                return Ruling(Standing.COLLATERAL)
            if setting.protects == CAPACITY:
                healthy = self.read(comparison.before).get(key, setting.default)
                need = demand.of_host(comparison.now)[setting.name]
                if excess := limits.excess(int(new.strip('"')), need, int(healthy)):
                    return excess
        ruling = super().rule(comparison, key, old, new, is_struck)
        if key != "logging.file" or not new or not ruling.is_testable:
            return ruling
        path = json.loads(new)
        is_free = not comparison.paged.fs.find(path) and is_inert(comparison, path)
        return (
            ruling if is_free and is_rotated(comparison.now, path) else Ruling(Standing.COLLATERAL, is_free)
        )

    def spelling(self, key: str) -> str:
        return self._format.spelling(key)

    def files(self, host: Host) -> list[str]:
        unit = read_unit(host.fs, self.unit)
        lines = [f"ExecStart={unit.get('ExecStart')}"] if unit else []
        with suppress(OSError):
            lines += map("=".join, own_variables(host.fs, unit).items() if unit else ())
        return [self._runtime.config_in("\n".join(lines)) or self._usual]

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
