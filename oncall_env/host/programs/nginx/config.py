"""What nginx makes of its directives, with the errors that `nginx -t` gives."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from ipaddress import ip_network
from typing import NamedTuple

from oncall_env.host import certificates, network
from oncall_env.host.certificates import Certificate
from oncall_env.host.machine import Host
from oncall_env.host.programs.nginx.limits import Limits
from oncall_env.host.programs.nginx.locations import AccessRule, Location, Upstream, locate
from oncall_env.host.programs.nginx.references import check_names, check_variables
from oncall_env.host.programs.nginx.syntax import (
    MAIN_FILE,
    ConfigError,
    Directive,
    all_of,
    named,
    read_directives,
)
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import PUBLIC_PORT

_MODIFIER = re.compile(r"(=|\^~|~\*?|) ?")
_MOST_WORKERS = 32

_Pools = dict[str, tuple[Upstream, ...]]


class _Scope(NamedTuple):
    """What a block takes from those around it."""

    pools: _Pools
    site_zones: frozenset[str]  # of `limit_conn`, those that count all of a site's connections
    access: tuple[AccessRule, ...] = ()
    limits: Limits = Limits()

    def within(self, block: tuple[Directive, ...] | None) -> _Scope:
        limits = self.limits.within((each[:2] for each in block or ()), self.site_zones)
        return self._replace(access=_access(block) or self.access, limits=limits)


class Config(NamedTuple):
    """What nginx takes from its configuration: its servers, certificates and log files."""

    servers: dict[int, tuple[Location, ...]]  # by port, those of the server that answers users there
    addresses: dict[int, str]
    error_log: str
    access_log: str
    logs_durations: bool
    files: tuple[str, ...]
    certificates: dict[int, Certificate]  # of the ports that speak TLS
    keys: tuple[str, ...]  # the paths of their private keys
    workers: int
    worker_connections: int

    @property
    def capacity(self) -> int:
        """How many requests it can pass on at once. Each takes two connections."""
        return self.workers * self.worker_connections // 2


def _endpoint(host: Host, text: str, where: str, role: str = "upstream") -> Upstream:
    name, _, port = text.partition(":")
    if not re.fullmatch(r"[0-9]{0,5}", port) or not 0 < int(port or 80) < 65_536:
        raise ConfigError(f'invalid port in {role} "{text}" in {where}')
    try:
        return Upstream(network.resolve(host, name), int(port or 80))
    except network.UnknownName:
        raise ConfigError(f'host not found in {role} "{text}" in {where}') from None


def _max_conns(flags: list[str]) -> int:
    return next((int(flag.partition("=")[2]) for flag in flags if flag.startswith("max_conns=")), 0)


def _pool(host: Host, upstream: Directive) -> tuple[Upstream, ...]:
    """The servers that can be tried, in order. None listens on IPv6 or on a Unix socket."""
    servers = sorted(named(upstream.block, "server"), key=lambda server: "backup" in server.arguments[1:])
    if not servers:
        raise ConfigError(f"no servers are inside upstream in {upstream.where}")
    endpoints = [
        (_endpoint(host, text, where)._replace(max_conns=_max_conns(flags)), flags)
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


def _location(host: Host, block: Directive, outer: _Scope) -> Location:
    """Of a `location` block, or of a `server` block as the location that holds all its others."""
    _, modifier, pattern = _MODIFIER.split(" ".join(block.arguments), maxsplit=1)
    if len(block.arguments) == 2 and modifier != block.arguments[0]:
        raise ConfigError(f'invalid location modifier "{block.arguments[0]}" in {block.where}')
    upstreams = [_upstreams(host, each, outer.pools) for each in named(block.block, "proxy_pass")]
    canned = [_canned(each) for each in named(block.block, "return")]
    scope = outer.within(block.block)
    nested = tuple(_location(host, each, scope) for each in named(block.block, "location"))
    passed, returned = upstreams[-1] if upstreams else None, canned[0] if canned else None
    return Location(modifier, pattern, passed, returned, scope.access, scope.limits, nested)


def _listening(host: Host, server: Directive) -> Iterator[tuple[Upstream, Directive]]:
    for listen in named(server.block, "listen"):
        text = listen.arguments[0]
        if not text.startswith(("[", "unix:")):  # the host has no IPv6 address and no Unix sockets
            text = (
                f"{network.ANY_ADDRESS}:{text}" if text.isdigit() else text.replace("*", network.ANY_ADDRESS)
            )
            yield _endpoint(host, text, listen.where, "listen"), listen


def _pem_file(host: Host, scope: tuple[Directive, ...], name: str, where: str) -> tuple[str, bytes]:
    paths = [posixpath.join("/etc/nginx", directive.arguments[0]) for directive in named(scope, name)]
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


def _site_zones(http: tuple[Directive, ...]) -> frozenset[str]:
    zones = (each.arguments for each in named(http, "limit_conn_zone"))
    whole = (zone for key, zone, *_ in zones if key in ("$server_name", "$host", "$server_port"))
    return frozenset(zone.removeprefix("zone=").partition(":")[0] for zone in whole)


def _workers(host: Host, main: tuple[Directive, ...]) -> tuple[int, int]:
    """How many, and the connections of each."""
    given = {each.name: "".join(each.arguments) for each in all_of(main)}
    count, connections = given.get("worker_processes", "1"), given.get("worker_connections", "512")
    return min(host.hardware.cores if count == "auto" else int(count), _MOST_WORKERS), int(connections)


def _logs_durations(http: tuple[Directive, ...]) -> bool:
    used = {name for each in named(http, "access_log") for name in each.arguments[1:2]}
    formats = (each.arguments for each in named(http, "log_format"))
    return any(name in used and "$request_time" in "".join(parts) for name, *parts in formats)


def _rank(host: Host, server: Directive) -> tuple[bool, bool]:
    """Users ask for the site's domain, so the first server of that name answers them, or else the default."""
    names = (name for each in named(server.block, "server_name") for name in each.arguments)
    is_default = any("default_server" in each.arguments for each in named(server.block, "listen"))
    is_named = host.site.domain in names
    return not is_named, not (is_named or is_default)


def _check_defaults(host: Host, http: tuple[Directive, ...]) -> None:
    defaults = set()
    for server in named(http, "server"):
        own = set()
        for (address, port, _), (_, (_, *flags), where, _) in _listening(host, server):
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
    http = tuple(directive for block in named(main, "http") for directive in block.block or ())
    pools = {pool.arguments[0]: _pool(host, pool) for pool in named(http, "upstream")}
    _check_defaults(host, http)
    check_names(host, main)
    check_variables(main)
    scope = _Scope(pools, _site_zones(http)).within(http)
    servers: dict[int, tuple[Location, ...]] = {}
    addresses: dict[int, str] = {}
    shown: dict[int, tuple[Certificate, str]] = {}
    for server in sorted(named(http, "server"), key=partial(_rank, host)):
        whole = _location(host, server, scope)
        ports = list(_listening(host, server)) or [(Upstream(network.ANY_ADDRESS, 80), server)]
        for (address, port, _), listen in ports:
            if "ssl" in listen.arguments:
                shown.setdefault(port, _certificate(host, http, server))
            servers.setdefault(port, (whole._replace(nested=()),) if whole.canned else whole.nested)
            # A port that is wanted on two addresses is taken on all.
            addresses[port] = address if addresses.get(port, address) == address else network.ANY_ADDRESS
    error_log = _log_path([*main, *http], "error_log", "/var/log/nginx/error.log")
    access_log = _log_path(list(http), "access_log", "/dev/null")
    served = {port: certificate for port, (certificate, _) in shown.items()}
    keys = tuple(key for _, key in shown.values())
    logs = error_log, access_log, _logs_durations(http)
    return Config(servers, addresses, *logs, files, served, keys, *_workers(host, main))


def limit_in_files(host: Host, limit: Limit) -> int | None:
    try:
        config = load(host)
    except ConfigError:
        return None
    if not (location := locate(config.servers.get(PUBLIC_PORT, ()), limit.path(host.site))):
        return None
    counts = [upstream.max_conns for upstream in location.upstreams or ()]
    return {
        Limit.BODY_SIZE: location.limits.body_size,
        Limit.READ_TIMEOUT: location.limits.read_milliseconds,
        Limit.SITE_CONNECTIONS: location.limits.connections,
        Limit.UPSTREAM_CONNECTIONS: max(counts, default=0) * all(counts),
        Limit.WORKER_CONNECTIONS: config.capacity,
    }[limit] or None
