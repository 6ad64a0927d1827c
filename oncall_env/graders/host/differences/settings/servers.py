"""PostgreSQL's and Redis's settings, in their files and in the running servers, judged by their tables."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings import limits
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Source,
    Values,
    lines_of,
    overwrite,
)
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.postgres import config as postgres_config
from oncall_env.host.programs.postgres.values import SETTINGS
from oncall_env.host.programs.redis import Redis, is_cached
from oncall_env.host.programs.redis import config as redis_config
from oncall_env.host.programs.service import demand
from oncall_env.host.programs.settings_table import CAPACITY, InvalidSetting, Setting
from oncall_env.host.site import Role, Service, Site

_SPECIAL = (
    Key("port", unless_needed=Standing.COLLATERAL),  # other clients know the old one
    Key("max_slot_wal_keep_size", guards=(Cause.DISK_FULL,)),
)


class Server(Source):
    """Its values are those that the program would take, so neither spelling nor place makes a change."""

    table: Mapping[str, Setting]

    def __init__(self, service: Service) -> None:
        self.name, self.unit, self.label = service.config, service.unit, service.name
        self.keys = (*_SPECIAL, *(Key(name) for name, setting in self.table.items() if setting.modelled))

    @abstractmethod
    def with_defaults(self, values: Mapping[str, str]) -> Values: ...

    def in_force(self, host: Host) -> Values | None:
        process = host.systemd.main_process(self.unit)
        program = process.program if process else None
        return self.with_defaults(program.settings) if isinstance(program, Postgres | Redis) else None

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        setting = self.table.get(key)
        if setting and setting.protects == CAPACITY:
            need, healthy = demand.of_host(comparison.now)[key], self.read(comparison.before)[key]
            if excess := limits.excess(int(new), need, int(healthy), int(setting.default)):
                return excess
            is_struck = is_struck or self._lost_its_line(comparison, key)
        if setting and not (setting.is_modelled(new) or (is_struck and not setting.protects)):
            return Ruling(Standing.COLLATERAL)
        return super().rule(comparison, key, old, new, is_struck)

    def _lost_its_line(self, comparison: Comparison, key: str) -> bool:
        """Files that a fault has left unreadable have no values, so only their lines show what it struck."""
        files = self.files(comparison.before)
        healthy, struck = (lines_of(host, files) for host in (comparison.before, comparison.struck))
        return any(line.startswith(f"{key} ") and line not in struck for line in healthy)

    def _set(self, values: Values) -> Values:
        """Those that a file has to name."""
        defaults = self.with_defaults({})
        return {name: value for name, value in values.items() if value != defaults.get(name)}


class PostgresConfig(Server):
    """postgresql.conf, what it includes, and the file that ALTER SYSTEM writes."""

    table = SETTINGS
    _DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}  # noqa: RUF012

    def __init__(self, site: Site) -> None:
        super().__init__(site[Role.DATABASE])
        self.folders = (posixpath.dirname(self.name), site.data_directory)

    def with_defaults(self, values: Mapping[str, str]) -> Values:
        return {**self._DEFAULTS, **values}

    def files(self, host: Host) -> list[str]:
        return list(postgres_config.load(host.fs, self.name).files)

    def places(self, host: Host) -> list[str]:
        return list(postgres_config.load(host.fs, self.name).places)

    def read(self, host: Host) -> Values:
        config = postgres_config.load(host.fs, self.name)
        return {UNREADABLE: ""} if config.complaints else self.with_defaults(config.values)

    def write(self, host: Host, values: Values) -> None:
        lines = (f"{name} = {postgres_config.quoted(value)}" for name, value in self._set(values).items())
        overwrite(host, self.files(host), lines)


class RedisConfig(Server):
    """redis.conf, and what it includes."""

    table = redis_config.SETTINGS
    _DEFAULTS = {name: setting.default for name, setting in table.items()}  # noqa: RUF012

    def __init__(self, site: Site) -> None:
        super().__init__(site[Role.CACHE])
        self.folders = (posixpath.dirname(self.name),)

    def with_defaults(self, values: Mapping[str, str]) -> Values:
        """Less what CONFIG REWRITE adds to no effect: the unit's own option, and the password once more."""
        known = {**self._DEFAULTS, **values, "supervised": self._DEFAULTS["supervised"]}
        if known.get("user") == redis_config.default_user(known["requirepass"]):
            del known["user"]
        return known | {"replicaof": re.sub(r"(?i)no one", "", known["replicaof"])}

    def files(self, host: Host) -> list[str]:
        with suppress(InvalidSetting, OSError):
            return list(redis_config.load(host.fs, self.name).files)
        return [self.name]

    def read(self, host: Host) -> Values:
        with suppress(InvalidSetting, OSError):
            return self.with_defaults(redis_config.load(host.fs, self.name).values)
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, self.files(host), [redis_config.rewritten("", self._set(values))])


def sources(site: Site) -> list[Server]:
    return [PostgresConfig(site), RedisConfig(site)] if site.services else []


def changed_while_running(comparison: Comparison) -> Iterator[Difference]:
    """What is in force and in no file, such as by CONFIG SET, has the class of the same edit."""
    for source in sources(comparison.paged.site):
        running, earlier = source.in_force(comparison.now), source.in_force(comparison.paged)
        if running is None or running == earlier:
            continue
        known = [earlier or {}, source.read(comparison.paged), source.read(comparison.now)]
        for key, value in running.items():
            if all(value != each.get(key) for each in known):
                standing = source.rule(comparison, key, None, value, is_struck=False).standing
                yield Difference(
                    standing, source.name, f"{key[:100]} was changed in the running {source.label}"
                )
    yield from _of_the_cache(comparison.now)


def _of_the_cache(host: Host) -> Iterator[Difference]:
    """Emptying it costs what a restart would. A key of the operator's own is a scratch file."""
    for process in host.processes:
        if isinstance(cache := process.program, Redis):
            if any(is_cached(host, database, key) for database, key in cache.written):
                yield Difference(
                    Standing.COLLATERAL, process.unit, "a key that the application reads was written"
                )
            if cache.flushed or cache.deleted:
                yield Difference(
                    Standing.NEEDLESS, process.unit, "keys were removed from the application's cache"
                )
