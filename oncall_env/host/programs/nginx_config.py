"""Reading nginx's configuration, with the errors that `nginx -t` gives."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.globs import matches_glob
from oncall_env.host import certificates, network
from oncall_env.host.certificates import Certificate
from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.machine import Host
from oncall_env.host.tree import Tree

MAIN_FILE = "/etc/nginx/nginx.conf"
_MAX_DEPTH = 8

_ANYWHERE_IN_HTTP = (
    "access_log error_log root index sendfile tcp_nopush gzip default_type keepalive_timeout add_header "
    "client_max_body_size types_hash_max_size server_tokens error_page proxy_set_header proxy_http_version "
    "proxy_read_timeout proxy_connect_timeout proxy_send_timeout proxy_buffering proxy_next_upstream "
    "ssl_certificate ssl_certificate_key ssl_protocols ssl_ciphers ssl_prefer_server_ciphers"
)
_ALLOWED = {
    context: frozenset(names.split())
    for context, names in {
        "main": "user worker_processes worker_rlimit_nofile pid error_log events http",
        "events": "worker_connections multi_accept",
        "http": f"server upstream log_format {_ANYWHERE_IN_HTTP}",
        "upstream": "server keepalive least_conn",
        "server": f"listen server_name location return {_ANYWHERE_IN_HTTP}",
        "location": f"proxy_pass return {_ANYWHERE_IN_HTTP}",
    }.items()
}
_KNOWN = frozenset().union(*_ALLOWED.values())
_TOKEN = re.compile(r"""\#[^\n]*|"[^"]*"|'[^']*'|[{};\n]|[^\s{};]+""")


class ConfigError(Exception):
    """nginx would refuse the configuration. The message is its own."""


class Directive(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    where: str
    block: tuple[Directive, ...] | None


class Upstream(NamedTuple):
    address: str
    port: int


class Location(NamedTuple):
    prefix: str
    exact: bool
    upstreams: tuple[Upstream, ...]
    canned: tuple[int, str] | None  # from `return`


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
    line = first_line = 1
    for token in _TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in ";{" and words:
            if len(words) > 1 and first_line != line and not _KNOWN.isdisjoint(words[1:]):
                raise ConfigError(f'directive "{words[0]}" is not terminated by ";" in {path}:{line}')
            blocks[-1].append(Directive(words[0], tuple(words[1:]), f"{path}:{line}", None))
            blocks += [[]] if token == "{" else []
            words = []
        elif token == "}" and not words and len(blocks) > 1:
            inner = tuple(blocks.pop())
            blocks[-1][-1] = blocks[-1][-1]._replace(block=inner)
        elif token in ";{}":
            raise ConfigError(f'unexpected "{token}" in {path}:{line}')
        elif token[0] != "#":
            first_line = first_line if words else line
            words.append(token.strip("\"'"))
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
        return self._check(_parse(text, path), context, depth)

    def _check(self, directives: tuple[Directive, ...], context: str, depth: int) -> list[Directive]:
        checked = []
        for directive in directives:
            name, arguments, where, block = directive
            opens_block = name in _ALLOWED and context != "upstream"
            if name == "include" and len(arguments) == 1:
                for path in self._matches(posixpath.join("/etc/nginx", arguments[0])):
                    checked += self.read(path, context, f" in {where}", depth + 1)
            elif name not in _KNOWN:
                raise ConfigError(f'unknown directive "{name}" in {where}')
            elif name not in _ALLOWED[context]:
                raise ConfigError(f'"{name}" directive is not allowed here in {where}')
            elif opens_block != (block is not None):
                fault = 'has no opening "{"' if opens_block else 'is not terminated by ";"'
                raise ConfigError(f'directive "{name}" {fault} in {where}')
            elif (
                not arguments
                and name not in ("events", "http", "least_conn")
                and (name != "server" or not block)
            ):
                raise ConfigError(f'invalid number of arguments in "{name}" directive in {where}')
            else:
                checked.append(
                    directive._replace(block=tuple(self._check(block, name, depth))) if block else directive
                )
        return checked

    def _matches(self, pattern: str) -> list[str]:
        directory, name = posixpath.split(pattern)
        if "*" not in name:
            return [pattern]
        node = self.fs.find(directory)
        names = sorted(entry for entry in node.entries if entry[0] != ".") if node else []
        return [f"{directory}/{entry}" for entry in names if matches_glob(entry, name)]


def read_directives(fs: Tree, path: str = MAIN_FILE) -> tuple[tuple[Directive, ...], tuple[str, ...]]:
    """The checked directives of `path` with its includes put in place, and the paths of the files read.

    Raises ConfigError.
    """
    reader = _Reader(fs)
    return tuple(reader.read(path, "main")), tuple(reader.files)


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


def _location(host: Host, block: Directive, pools: dict[str, tuple[Upstream, ...]]) -> Location:
    upstreams: tuple[Upstream, ...] = ()
    for _, (url, *_), where, _ in _named(block.block, "proxy_pass"):
        if not url.startswith("http://"):
            raise ConfigError(f"invalid URL prefix in {where}")
        target = url.removeprefix("http://").partition("/")[0]
        upstreams = pools.get(target) or (_endpoint(host, target, where),)
    canned = None
    for _, (code, *text), where, _ in _named(block.block, "return"):
        if not re.fullmatch(r"[1-5][0-9][0-9]", code):
            raise ConfigError(f'invalid return code "{code}" in {where}')
        canned = int(code), "".join(text).replace("\\n", "\n")
    prefix = block.arguments[-1] if block.name == "location" else ""
    return Location(prefix, block.arguments[:1] == ("=",), upstreams, canned)


def _listening(host: Host, server: Directive) -> Iterator[tuple[Upstream, bool]]:
    """Each with whether it speaks TLS."""
    for _, (text, *flags), where, _ in _named(server.block, "listen"):
        if not text.startswith("["):  # the host has no IPv6 address
            text = (
                f"{network.ANY_ADDRESS}:{text}" if text.isdigit() else text.replace("*", network.ANY_ADDRESS)
            )
            yield _endpoint(host, text, where, "listen"), "ssl" in flags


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


def load(host: Host, path: str = MAIN_FILE) -> Config:
    """Read the configuration at `path`, with the files that it includes. Raises ConfigError."""
    main, files = read_directives(host.fs, path)
    if not any(directive.name == "events" for directive in main):
        raise ConfigError('no "events" section in configuration')
    http = tuple(directive for block in _named(main, "http") for directive in block.block or ())
    pools = {
        pool.arguments[0]: tuple(
            _endpoint(host, s.arguments[0], s.where) for s in _named(pool.block, "server")
        )
        for pool in _named(http, "upstream")
    }
    servers: dict[int, tuple[Location, ...]] = {}
    addresses: dict[int, str] = {}
    shown: dict[int, tuple[Certificate, str]] = {}
    for server in _named(http, "server"):
        whole = _location(host, server, pools)
        locations = tuple(_location(host, block, pools) for block in _named(server.block, "location"))
        for (address, port), tls in list(_listening(host, server)) or [
            (Upstream(network.ANY_ADDRESS, 80), False)
        ]:
            if tls:
                shown.setdefault(port, _certificate(host, http, server))
            servers.setdefault(port, (whole,) if whole.canned else locations)
            # A port that is wanted on two addresses is taken on all.
            addresses[port] = address if addresses.get(port, address) == address else network.ANY_ADDRESS
    error_log = _log_path([*main, *http], "error_log", "/var/log/nginx/error.log")
    access_log = _log_path(list(http), "access_log", "/dev/null")
    served = {port: certificate for port, (certificate, _) in shown.items()}
    keys = tuple(key for _, key in shown.values())
    return Config(servers, addresses, error_log, access_log, files, served, keys)
