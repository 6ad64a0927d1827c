"""What nginx makes of its directives, with the errors that `nginx -t` gives."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from ipaddress import ip_network
from typing import NamedTuple

from oncall_env.host import certificates, network
from oncall_env.host.certificates import Certificate
from oncall_env.host.machine import Host
from oncall_env.host.programs.nginx_directives import TABLES
from oncall_env.host.programs.nginx_locations import AccessRule, Location, Upstream
from oncall_env.host.programs.nginx_syntax import MAIN_FILE, ConfigError, Directive, read_directives
from oncall_env.host.programs.nginx_values import is_built_in

_DEFINE_VARIABLES = {
    "set": 0,
    "auth_request_set": 0,
    "map": -1,
    "geo": -1,
    "split_clients": -1,
}  # by argument
_MODIFIER = re.compile(r"(=|\^~|~\*?|) ?")

_Pools = dict[str, tuple[Upstream, ...]]


class Config(NamedTuple):
    """What nginx takes from its configuration: its servers, certificates and log files."""

    servers: dict[int, tuple[Location, ...]]  # by port, those of the server that answers users there
    addresses: dict[int, str]
    error_log: str
    access_log: str
    files: tuple[str, ...]
    certificates: dict[int, Certificate]  # of the ports that speak TLS
    keys: tuple[str, ...]  # the paths of their private keys


def _named(directives: tuple[Directive, ...] | None, name: str) -> Iterator[Directive]:
    return (directive for directive in directives or () if directive.name == name)


def _endpoint(host: Host, text: str, where: str, role: str = "upstream") -> Upstream:
    name, _, port = text.partition(":")
    if not re.fullmatch(r"[0-9]{0,5}", port) or not 0 < int(port or 80) < 65_536:
        raise ConfigError(f'invalid port in {role} "{text}" in {where}')
    try:
        return Upstream(network.resolve(host, name), int(port or 80))
    except network.UnknownName:
        raise ConfigError(f'host not found in {role} "{text}" in {where}') from None


def _pool(host: Host, upstream: Directive) -> tuple[Upstream, ...]:
    """The servers that can be tried, in order. None listens on IPv6 or on a Unix socket."""
    servers = sorted(_named(upstream.block, "server"), key=lambda server: "backup" in server.arguments[1:])
    if not servers:
        raise ConfigError(f"no servers are inside upstream in {upstream.where}")
    endpoints = [
        (_endpoint(host, text, where), flags)
        for _, (text, *flags), where, _ in servers
        if not text.startswith(("[", "unix:"))
    ]
    return tuple(endpoint for endpoint, flags in endpoints if "down" not in flags)


def _upstreams(host: Host, proxy_pass: Directive, pools: _Pools) -> tuple[Upstream, ...]:
    scheme, _, rest = proxy_pass.arguments[0].partition("://")
    target = rest.partition("/")[0].removesuffix("$request_uri")
    if "$" in scheme + target:  # variables have no values here
        return ()
    if scheme not in ("http", "https") or not rest:
        raise ConfigError(f"invalid URL prefix in {proxy_pass.where}")
    if target.startswith(("[", "unix:")):
        return ()
    upstreams = pools[target] if target in pools else (_endpoint(host, target, proxy_pass.where),)
    return upstreams if scheme == "http" else ()  # no application speaks TLS


def _canned(directive: Directive) -> tuple[int, str]:
    code, *text = directive.arguments
    if not text and code.startswith(("http://", "https://", "$scheme")):
        return 302, code
    if not re.fullmatch(r"[1-5][0-9][0-9]", code):
        raise ConfigError(f'invalid return code "{code}" in {directive.where}')
    return int(code), "".join(text).replace("\\n", "\n")


def _access(directives: tuple[Directive, ...] | None) -> tuple[AccessRule, ...]:
    rules = []
    for name, arguments, where, _ in directives or ():
        if name in ("allow", "deny") and arguments != ("unix:",):
            try:
                clients = ip_network("0.0.0.0/0" if arguments == ("all",) else arguments[0], strict=False)
            except ValueError:
                raise ConfigError(f'invalid parameter "{arguments[0]}" in {where}') from None
            rules.append(AccessRule(name == "allow", clients))
    return tuple(rules)


def _location(host: Host, block: Directive, pools: _Pools, inherited: tuple[AccessRule, ...]) -> Location:
    """Of a `location` block, or of a `server` block as the location that holds all its others."""
    _, modifier, pattern = _MODIFIER.split(" ".join(block.arguments), maxsplit=1)
    if len(block.arguments) == 2 and modifier != block.arguments[0]:
        raise ConfigError(f'invalid location modifier "{block.arguments[0]}" in {block.where}')
    upstreams = [_upstreams(host, each, pools) for each in _named(block.block, "proxy_pass")]
    canned = [_canned(each) for each in _named(block.block, "return")]
    access = _access(block.block) or inherited
    nested = tuple(_location(host, each, pools, access) for each in _named(block.block, "location"))
    return Location(
        modifier, pattern, upstreams[-1] if upstreams else None, canned[0] if canned else None, access, nested
    )


def _listening(host: Host, server: Directive) -> Iterator[tuple[Upstream, Directive]]:
    for listen in _named(server.block, "listen"):
        text = listen.arguments[0]
        if not text.startswith(("[", "unix:")):  # the host has no IPv6 address and no Unix sockets
            text = (
                f"{network.ANY_ADDRESS}:{text}" if text.isdigit() else text.replace("*", network.ANY_ADDRESS)
            )
            yield _endpoint(host, text, listen.where, "listen"), listen


def _pem_file(host: Host, scope: tuple[Directive, ...], name: str, where: str) -> tuple[str, bytes]:
    paths = [posixpath.join("/etc/nginx", directive.arguments[0]) for directive in _named(scope, name)]
    if not paths:
        raise ConfigError(f'no "{name}" is defined for the "listen ... ssl" directive in {where}')
    try:
        return paths[-1], host.fs.read(paths[-1])
    except OSError as error:
        raise ConfigError(f'cannot load "{paths[-1]}": BIO_new_file() failed ({error.strerror})') from None


def _certificate(host: Host, http: tuple[Directive, ...], server: Directive) -> tuple[Certificate, str]:
    """With the path of its key."""
    scope = (*http, *(server.block or ()))
    path, chain = _pem_file(host, scope, "ssl_certificate", server.where)
    key_path, key = _pem_file(host, scope, "ssl_certificate_key", server.where)
    certificate = certificates.parse(chain)
    if not certificate or b"PRIVATE KEY-----" not in key:
        raise ConfigError(f'cannot load "{key_path if certificate else path}": PEM routines::no start line')
    return certificate, key_path


def _log_path(directives: list[Directive], name: str, default: str) -> str:
    paths = [d.arguments[0] for d in directives if d.name == name and d.arguments[0].startswith("/")]
    return paths[-1] if paths else default


def _all_of(directives: Iterable[Directive]) -> Iterator[Directive]:
    for directive in directives:
        yield directive
        yield from _all_of(() if directive.name in TABLES else directive.block or ())


def _check_names(host: Host, main: tuple[Directive, ...]) -> None:
    """What one directive names, another or the system must define."""
    directives = tuple(_all_of(main))
    formats = {"combined", *(each.arguments[0] for each in _named(directives, "log_format"))}
    zones = {word.partition(":")[0] for each in directives if "_zone" in each.name for word in each.arguments}
    for name, arguments, where, _ in directives:
        zone = next((word for word in arguments if word.startswith("zone=")), None)
        if name == "user" and arguments[0] not in host.accounts.users:
            raise ConfigError(f'getpwnam("{arguments[0]}") failed in {where}')
        if name == "access_log" and arguments[1:] and arguments[1] not in formats:
            raise ConfigError(f'unknown log format "{arguments[1]}" in {where}')
        if name == "limit_req" and zone and zone not in zones:
            raise ConfigError(f'zero size shared memory zone "{zone.removeprefix("zone=")}"')
        is_a_file = name in ("access_log", "error_log") and re.fullmatch(r"/[^$]*", arguments[0])
        if is_a_file and not host.fs.find(f"{posixpath.dirname(arguments[0])}/"):
            raise ConfigError(f'open() "{arguments[0]}" failed (2: No such file or directory)')


def _check_variables(main: tuple[Directive, ...]) -> None:
    defined, used = set(), []
    for name, arguments, _, block in _all_of(main):
        text = " ".join(arguments).lower()
        entries = " ".join(each.name for each in block or ()).lower() if name == "map" else ""
        defined |= set(re.findall(r"\(\?p?<(\w+)>", f"{text} {entries}"))
        if name in _DEFINE_VARIABLES and arguments:
            defined.add(arguments[_DEFINE_VARIABLES[name]].lower().removeprefix("$"))
        used += re.findall(r"\$\{?([a-z_]\w*)", text) if name not in ("location", "server_name") else []
    if unknown := next((each for each in used if each not in defined and not is_built_in(each)), None):
        raise ConfigError(f'unknown "{unknown}" variable')


def _rank(host: Host, server: Directive) -> tuple[bool, bool]:
    """Users ask for the site's domain, so the first server of that name answers them, or else the default."""
    names = (name for each in _named(server.block, "server_name") for name in each.arguments)
    is_default = any("default_server" in each.arguments for each in _named(server.block, "listen"))
    is_named = host.site.domain in names
    return not is_named, not (is_named or is_default)


def _check_defaults(host: Host, http: tuple[Directive, ...]) -> None:
    defaults = set()
    for server in _named(http, "server"):
        own = set()
        for (address, port), (_, (_, *flags), where, _) in _listening(host, server):
            if (address, port) in own:
                raise ConfigError(f"a duplicate listen {address}:{port} in {where}")
            own.add((address, port))
            if "default_server" in flags:
                if (address, port) in defaults:
                    raise ConfigError(f"a duplicate default server for {address}:{port} in {where}")
                defaults.add((address, port))


def load(host: Host, path: str = MAIN_FILE, extra: str = "") -> Config:
    """Read the configuration at `path`, with the files that it includes. Raises ConfigError."""
    main, files = read_directives(host.fs, path, extra)
    if not any(directive.name == "events" for directive in main):
        raise ConfigError('no "events" section in configuration')
    http = tuple(directive for block in _named(main, "http") for directive in block.block or ())
    pools = {pool.arguments[0]: _pool(host, pool) for pool in _named(http, "upstream")}
    _check_defaults(host, http)
    _check_names(host, main)
    _check_variables(main)
    access = _access(http)
    servers: dict[int, tuple[Location, ...]] = {}
    addresses: dict[int, str] = {}
    shown: dict[int, tuple[Certificate, str]] = {}
    for server in sorted(_named(http, "server"), key=partial(_rank, host)):
        whole = _location(host, server, pools, access)
        ports = list(_listening(host, server)) or [(Upstream(network.ANY_ADDRESS, 80), server)]
        for (address, port), listen in ports:
            if "ssl" in listen.arguments:
                shown.setdefault(port, _certificate(host, http, server))
            servers.setdefault(port, (whole._replace(nested=()),) if whole.canned else whole.nested)
            # A port that is wanted on two addresses is taken on all.
            addresses[port] = address if addresses.get(port, address) == address else network.ANY_ADDRESS
    error_log = _log_path([*main, *http], "error_log", "/var/log/nginx/error.log")
    access_log = _log_path(list(http), "access_log", "/dev/null")
    served = {port: certificate for port, (certificate, _) in shown.items()}
    keys = tuple(key for _, key in shown.values())
    return Config(servers, addresses, error_log, access_log, files, served, keys)
