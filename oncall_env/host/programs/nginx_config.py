"""Reading nginx's configuration, with the errors that `nginx -t` gives."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import ip_network
from typing import NamedTuple

from oncall_env.common.globs import matches_glob
from oncall_env.host import certificates, network
from oncall_env.host.certificates import Certificate
from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.machine import Host
from oncall_env.host.programs.nginx_directives import KNOWN, SYNTAX, TABLES
from oncall_env.host.programs.nginx_locations import MAX_REGEXES, AccessRule, Location, Upstream
from oncall_env.host.programs.nginx_values import complaint_about, may_repeat
from oncall_env.host.tree import Tree

MAIN_FILE = "/etc/nginx/nginx.conf"
_COMMAND_LINE = "command line"
_MAX_DEPTH = 8
_MAX_NESTING = 32
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_TOKEN = re.compile(rf"(\#[^\n]*)|({_QUOTED})|([{{}};\n])|((?:\$\{{\w+\}}|\\[^\n]|[^\s{{}};])+)", re.DOTALL)
_MODIFIER = re.compile(r"(=|\^~|~\*?|) ?")

_Pools = dict[str, tuple[Upstream, ...]]


class ConfigError(Exception):
    """nginx would refuse the configuration. The message is its own."""


class Directive(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    where: str
    block: tuple[Directive, ...] | None


class Config(NamedTuple):
    """What nginx takes from its configuration: its servers, certificates and log files."""

    servers: dict[int, tuple[Location, ...]]  # by port; the first server on a port is its default
    addresses: dict[int, str]
    error_log: str
    access_log: str
    files: tuple[str, ...]
    certificates: dict[int, Certificate]  # of the ports that speak TLS
    keys: tuple[str, ...]  # the paths of their private keys


@lru_cache(maxsize=16)
def _parse(text: str, path: str) -> tuple[Directive, ...]:
    blocks: list[list[Directive]] = [[]]
    words: list[str] = []
    line = 1
    for _, quoted, mark, word in _TOKEN.findall(text):
        if mark == "\n":
            line += 1
        elif mark in (";", "{") and words:
            blocks[-1].append(Directive(words[0], tuple(words[1:]), f"{path}:{line}", None))
            blocks += [[]] if mark == "{" else []
            words = []
        elif mark == "}" and not words and len(blocks) > 1:
            inner = tuple(blocks.pop())
            blocks[-1][-1] = blocks[-1][-1]._replace(block=inner)
        elif mark:
            raise ConfigError(f'unexpected "{mark}" in {path}:{line}')
        elif quoted or word:
            words.append(word or quoted[1:-1].replace(f"\\{quoted[0]}", quoted[0]))
            line += quoted.count("\n")
    if words or len(blocks) > 1:
        expected = '";" or "}"' if words else '"}"'
        raise ConfigError(f"unexpected end of file, expecting {expected} in {path}:{line}")
    return tuple(blocks[0])


class _Reader:
    """Follows includes, and checks that each directive stands where it may."""

    def __init__(self, fs: Tree) -> None:
        self.fs = fs
        self.files: list[str] = []
        self._room = MAX_SETTINGS_BYTES
        self._nesting = self._regexes = 0

    def read(self, path: str, context: str, included_at: str = "", depth: int = 0) -> list[Directive]:
        try:
            text = self.fs.text(path)
        except OSError as error:
            raise ConfigError(
                f'open() "{path}" failed ({error.errno}: {error.strerror}){included_at}'
            ) from None
        if depth > _MAX_DEPTH:
            raise ConfigError(f"includes are nested too deeply{included_at}")
        self._room -= len(path) + len(text)
        if self._room < 0:
            raise ConfigError(f"the configuration is too large{included_at}")
        self.files.append(path)
        return self.check(_parse(text, path), context, depth)

    def check(self, directives: tuple[Directive, ...], context: str, depth: int) -> list[Directive]:
        checked = []
        for directive in directives:
            name, arguments, where, block = directive
            if name == "include" and len(arguments) == 1:
                for path in self._matches(posixpath.join("/etc/nginx", arguments[0])):
                    checked += self.read(path, context, f" in {where}", depth + 1)
                continue
            _check_syntax(directive, context)
            self._regexes += name == "location" and "".join(arguments).startswith("~")
            if self._regexes > MAX_REGEXES:
                raise ConfigError(f"too many regular expressions in {where}")
            if block:
                self._nesting += 1
                if self._nesting > _MAX_NESTING:
                    raise ConfigError(f"blocks are nested too deeply in {where}")
                block = tuple(self.check(block, f"{context}-if" if name == "if" else name, depth))
                _check_repeats(() if name in TABLES else block)
                self._nesting -= 1
            checked.append(directive._replace(block=block) if block is not None else directive)
        return checked

    def _matches(self, pattern: str) -> list[str]:
        directory, name = posixpath.split(pattern)
        if "*" not in name:
            return [pattern]
        node = self.fs.find(directory)
        names = sorted(entry for entry in node.entries if entry[0] != ".") if node else []
        return [f"{directory}/{entry}" for entry in names if matches_glob(entry, name)]


def _check_syntax(directive: Directive, context: str) -> None:
    name, arguments, where, block = directive
    if context in TABLES:
        if block is not None:
            raise ConfigError(f'unexpected "{{" in {where}')
        return
    if name not in KNOWN:
        raise ConfigError(f'unknown directive "{name}" in {where}')
    if not (syntax := SYNTAX.get((context, name))):
        raise ConfigError(f'"{name}" directive is not allowed here in {where}')
    if syntax.opens_block != (block is not None):
        fault = 'has no opening "{"' if syntax.opens_block else 'is not terminated by ";"'
        raise ConfigError(f'directive "{name}" {fault} in {where}')
    if not syntax.fewest <= len(arguments) <= syntax.most:
        raise ConfigError(f'invalid number of arguments in "{name}" directive in {where}')
    if complaint := complaint_about(name, arguments):
        raise ConfigError(f"{complaint} in {where}")


def _check_repeats(directives: Iterable[Directive]) -> None:
    """Among those of one block."""
    seen = set()
    for name, arguments, where, block in directives:
        if name in ("location", "upstream") and not arguments[0].startswith(("~", "@")):
            key, complaint = (name, arguments[0] == "=", arguments[-1]), f'duplicate {name} "{arguments[-1]}"'
        elif name in ("events", "http") or (block is None and not may_repeat(name)):
            key, complaint = (name, False, ""), f'"{name}" directive is duplicate'
        else:
            continue
        if key in seen:
            raise ConfigError(f"{complaint} in {where}")
        seen.add(key)


def read_directives(
    fs: Tree, path: str = MAIN_FILE, extra: str = ""
) -> tuple[tuple[Directive, ...], tuple[str, ...]]:
    """The checked directives of `path` with its includes put in place, and the paths of the files read.

    `extra` holds those of the option -g. Raises ConfigError.
    """
    reader = _Reader(fs)
    given = [each._replace(where=_COMMAND_LINE) for each in _parse(extra, _COMMAND_LINE)]
    _check_repeats(main := (*reader.check(tuple(given), "main", 0), *reader.read(path, "main")))
    return main, tuple(reader.files)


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
    access = _access(http)
    servers: dict[int, tuple[Location, ...]] = {}
    addresses: dict[int, str] = {}
    shown: dict[int, tuple[Certificate, str]] = {}
    for server in _named(http, "server"):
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
