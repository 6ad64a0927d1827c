"""A service's config, checked against `settings.tsv`. A key without a default there is required."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from oncall_env.host.http import Tls
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs import postgres, redis
from oncall_env.host.programs.service.build import Build
from oncall_env.host.programs.service.formats import ConfigFormat, ConfigSyntaxError
from oncall_env.host.programs.settings_table import InvalidSetting, Setting, read_table
from oncall_env.host.runtimes import Error, Runtime
from oncall_env.host.site import Role

HTTP = "http"
TABLE = read_table(__package__)
# The section of a client's config that says how to reach each server.
SECTION_FOR = {
    Role.DATABASE: "database",
    Role.CACHE: "cache",
    Role.BACKEND: "upstream",
    Role.SECOND_BACKEND: "upstream2",
    Role.THIRD_BACKEND: "upstream3",
    Role.APP: "api",
}
SECTIONS = (*dict.fromkeys([*(name.partition(".")[0] for name in TABLE), *SECTION_FOR.values()]),)
DEPENDENCIES = (*SECTION_FOR.values(), "partner")
_TYPES = {"integer": (int, "an integer"), "bool": (bool, "true or false")}


class Dependency(NamedTuple):
    section: str
    label: str  # as log lines name it
    protocol: str
    host: str
    port: int
    user: str
    secret: str
    tls: Tls = Tls.OFF
    database: str = ""  # PostgreSQL's by name, or Redis's by number


@dataclass(frozen=True)
class ServiceConfig:
    values: Mapping[str, Any]  # by `section.key`, of the sections that it needs
    listen: tuple[str, int] | None
    dependencies: tuple[Dependency, ...]

    @cached_property
    def by_section(self) -> dict[str, Dependency]:
        return {each.section: each for each in self.dependencies}

    @cached_property
    def backends(self) -> list[Dependency]:
        return [each for each in self.dependencies if each.section.startswith("upstream")]

    @property
    def token(self) -> str | None:
        """That clients must present."""
        return self.values["auth.token"] if self.values.get("auth.required") else None

    @property
    def log_file(self) -> str:
        return str(self.values["logging.file"])

    @property
    def log_level(self) -> str:
        return str(self.values["logging.level"])

    @property
    def cache_limit(self) -> int | None:
        """0 for no limit, None for no cache."""
        values = self.values
        return max(0, values["response_cache.max_entries"]) if values.get("response_cache.enabled") else None

    @property
    def sessions(self) -> str | None:
        """The directory."""
        return self.values.get("sessions.directory")

    @property
    def processes(self) -> int:
        return int(self.values.get("pool.processes", 1))


def setting_for(key: str) -> Setting | None:
    """Every backend's section has the keys of `upstream`."""
    return TABLE.get(re.sub(r"^upstream[23]\.", "upstream.", key))


def settings_of(sections: tuple[str, ...]) -> dict[str, Setting]:
    """Those that a build with these sections reads, by `section.key`."""
    return {
        f"{section}.{name.partition('.')[2]}": row
        for section in sections
        for name, row in TABLE.items()
        if name.startswith(f"{section.rstrip('23')}.")
    }


@lru_cache(maxsize=256)
def read_values(form: ConfigFormat, text: str) -> Mapping[str, Any]:
    """All that a config holds, with its type where the table has one. Raises ConfigSyntaxError."""
    values = form.parse(text, SECTIONS)
    return values if form.is_typed else {key: _typed(setting_for(key), each) for key, each in values.items()}


def _typed(setting: Setting | None, text: Any) -> Any:
    """Text that is not of the setting's type stays text."""
    kind = setting.type if setting else ""
    if kind == "integer" and re.fullmatch(r"-?[0-9]{1,18}", text):
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), text) if kind == "bool" else text


def _checked(values: Mapping[str, Any], key: str, setting: Setting, form: ConfigFormat) -> Any:
    spelled = form.spelling(key)
    if key not in values and not setting.default:
        raise InvalidSetting(f"missing required key {spelled}")
    value: Any = values.get(key, _typed(setting, setting.default))
    kind, expected = _TYPES.get(setting.type, (str, "a string"))
    if type(value) is not kind:
        raise InvalidSetting(f"{spelled} must be {expected if form.scale(key) == 1 else 'a number'}")
    value = str(value).lower() if setting.type == "enum" else value
    if not setting.allows(str(value)[:30]):
        limits = [form.written(key, int(each)) for each in setting.limits or ()]
        choices = setting.accepts.replace("|", ", ")
        raise InvalidSetting(
            f"{spelled} must be {f'between {limits[0]} and {limits[1]}' if limits else f'one of {choices}'}"
        )
    return value


@lru_cache(maxsize=256)
def _config_in(form: ConfigFormat, text: str, sections: tuple[str, ...]) -> ServiceConfig:
    found = read_values(form, text)
    values = {key: _checked(found, key, row, form) for key, row in settings_of(sections).items()}
    listen = (values["server.host"], values["server.port"]) if "server" in sections else None
    needed = (_dependency(form, values, each) for each in sections if each in DEPENDENCIES)
    return ServiceConfig(values, listen, tuple(needed))


def _dependency(form: ConfigFormat, values: Mapping[str, Any], section: str) -> Dependency:
    own = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{section}.")}
    if section in ("database", "cache"):
        label, protocol = (
            ("postgres", postgres.PROTOCOL) if section == "database" else ("redis", redis.PROTOCOL)
        )
        login, database = (own.get("user", ""), own["password"]), str(own.get("name", own.get("db")))
        return Dependency(section, label, protocol, own["host"], own["port"], *login, database=database)
    with suppress(ValueError):
        url = urlsplit(own["url"])
        is_secure = url.scheme == "https"
        tls = Tls.OFF if not is_secure else Tls.CHECKED if own.get("verify_tls", True) else Tls.UNCHECKED
        # The partner takes a signature, which the application makes of the time and its name.
        token = own["name"] if section == "partner" else own.get("token", "")
        port = url.port or (443 if is_secure else 80)
        return Dependency(section, own["name"], HTTP, url.hostname or "", port, "", token, tls)
    raise InvalidSetting(f"{form.spelling(f'{section}.url')} must be a URL")


def load(host: Host, process: Process, path: str, build: Build) -> ServiceConfig:
    """Read the sections that a build needs. Raises Crash, as the service would."""
    form, runtime = build.config_format, build.runtime
    try:
        config = _config_in(form, host.fs.text(path, host.accounts.users[process.user]), build.sections)
    except OSError as error:
        raise runtime.uncaught(runtime.file_error(error), "config") from None
    except ConfigSyntaxError as error:
        raise runtime.crash(Error.CONFIG_SYNTAX, path=path, format=form.name, detail=error) from None
    except InvalidSetting as error:
        raise runtime.crash(Error.BAD_SETTING, path=path, detail=error) from None
    return _overridden(config, process.env, runtime)


def _overridden(config: ServiceConfig, env: Mapping[str, str], runtime: Runtime) -> ServiceConfig:
    port = env.get("PORT", "")
    if config.listen and re.fullmatch(r"[1-9][0-9]{0,3}|[1-5][0-9]{4}", port):
        config = replace(config, listen=(config.listen[0], int(port)))
    if runtime.insecure_setting in env.items():
        trusting = (d._replace(tls=Tls.UNCHECKED) if d.tls is Tls.CHECKED else d for d in config.dependencies)
        config = replace(config, dependencies=tuple(trusting))
    return config
