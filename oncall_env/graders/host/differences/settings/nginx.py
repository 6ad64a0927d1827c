"""nginx's settings."""

import re
from collections.abc import Iterator
from contextlib import suppress

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.settings.proxy import ProxySource
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Values,
    numbered,
    overwrite,
)
from oncall_env.host.machine import Host
from oncall_env.host.programs.nginx import NGINX
from oncall_env.host.programs.nginx.syntax import MAIN_FILE, ConfigError, Directive, read_directives

_NEEDLESS, _COLLATERAL = Standing.NEEDLESS, Standing.COLLATERAL
_LOCAL = r"(127\.0\.0\.1|localhost)"
_ANY_ADDRESS = r"((0\.0\.0\.0|10(\.\d+){3}|\*|\[::\]):)?"
_LOCATION = r"location (/|(= |\^~ )?/api/[\w/-]*)"
_ANY_BLOCK = f"http( > server( > {_LOCATION})?)?"
_INSIDE = " > "  # between a block and what it holds


class Nginx(ProxySource):
    """Each directive has a key that names the blocks around it."""

    keys = (
        Key(
            r"http > upstream \S+ > server",
            rf"{_LOCAL}:\d+( max_fails=\d| fail_timeout=\d\d?s| max_conns=\d+)*",
            removal=_NEEDLESS,
        ),
        Key(r"http > upstream \S+ > keepalive", r"[1-9]\d{0,2}"),
        Key(r"http > upstream \S+ > zone", r"\w+ \d{1,3}k", removal=_NEEDLESS),
        Key(r"http > upstream \S+ > server #\d", rf"{_LOCAL}:\d+", _COLLATERAL, removal=_NEEDLESS),
        Key(r"http > server > listen (\[::\]:)?80( #2)?", rf"{_ANY_ADDRESS}80( default_server)?"),
        Key(
            r"http > server > listen (\[::\]:)?443( #2)?",
            rf"(?=.* ssl){_ANY_ADDRESS}443( ssl| default_server)+",
        ),
        Key(f"http > server > {_LOCATION}", r".*\{"),
        Key(f"http > server > {_LOCATION} > proxy_pass", rf"http://({_LOCAL}:\d+|[\w-]+)"),
        Key(f"{_ANY_BLOCK} > client_max_body_size", r"\d+[kmgKMG]?", removal=_NEEDLESS),
        Key(f"{_ANY_BLOCK} > proxy_read_timeout", r"\d+(ms|s|m)?", removal=_NEEDLESS),
        Key(f"{_ANY_BLOCK} > proxy_send_timeout", r"([6-9]\d|[1-5]\d\d)s?|[1-9]m"),
        Key(f"{_ANY_BLOCK} > limit_conn", r"[a-z_]+ \d+", removal=_NEEDLESS),
        Key("http > limit_conn_zone", r"\$server_name zone=[a-z_]+:\d\d?m", removal=_NEEDLESS),
        Key("events > worker_connections", r"\d+"),
        Key("worker_processes", "[2-8]|auto"),
    )

    def __init__(self) -> None:
        super().__init__(NGINX)

    def line_of(self, key: str, value: str) -> str:
        return f"{key.rpartition(_INSIDE)[2].partition(' ')[0]} {value}"

    def files(self, host: Host) -> list[str]:
        with suppress(ConfigError):
            return list(read_directives(host.fs)[1])
        return [MAIN_FILE, NGINX.site_file(host)]

    def read(self, host: Host) -> Values:
        with suppress(ConfigError):
            return dict(_flattened(read_directives(host.fs)[0]))
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, [MAIN_FILE], _nested(values, ""))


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
