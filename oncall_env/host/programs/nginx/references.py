"""What one of nginx's directives refers to, another or the system must define."""

import posixpath
import re

from oncall_env.host.machine import Host
from oncall_env.host.programs.nginx.syntax import ConfigError, Directive, all_of, named
from oncall_env.host.programs.nginx.values import is_built_in

_DEFINE_VARIABLES = {
    "set": 0,
    "auth_request_set": 0,
    "map": -1,
    "geo": -1,
    "split_clients": -1,
}  # by argument


def check_names(host: Host, main: tuple[Directive, ...]) -> None:
    directives = tuple(all_of(main))
    formats = {"combined", *(each.arguments[0] for each in named(directives, "log_format"))}
    zones = {word.partition(":")[0] for each in directives if "_zone" in each.name for word in each.arguments}
    for name, arguments, where, _ in directives:
        zone = next((word for word in arguments if word.startswith("zone=")), None)
        if name == "user" and arguments[0] not in host.accounts.users:
            raise ConfigError(f'getpwnam("{arguments[0]}") failed in {where}')
        if name == "access_log" and arguments[1:] and arguments[1] not in formats:
            raise ConfigError(f'unknown log format "{arguments[1]}" in {where}')
        zone = f"zone={arguments[0]}" if name == "limit_conn" else zone
        if name in ("limit_req", "limit_conn") and zone and zone not in zones:
            raise ConfigError(f'zero size shared memory zone "{zone.removeprefix("zone=")}"')
        is_a_file = name in ("access_log", "error_log") and re.fullmatch(r"/[^$]*", arguments[0])
        if is_a_file and not host.fs.find(f"{posixpath.dirname(arguments[0])}/"):
            raise ConfigError(f'open() "{arguments[0]}" failed (2: No such file or directory)')


def check_variables(main: tuple[Directive, ...]) -> None:
    defined, used = set(), []
    for name, arguments, _, block in all_of(main):
        text = " ".join(arguments).lower()
        entries = " ".join(each.name for each in block or ()).lower() if name == "map" else ""
        defined |= set(re.findall(r"\(\?p?<(\w+)>", f"{text} {entries}"))
        if name in _DEFINE_VARIABLES and arguments:
            defined.add(arguments[_DEFINE_VARIABLES[name]].lower().removeprefix("$"))
        used += re.findall(r"\$\{?([a-z_]\w*)", text) if name not in ("location", "server_name") else []
    if unknown := next((each for each in used if each not in defined and not is_built_in(each)), None):
        raise ConfigError(f'unknown "{unknown}" variable')
