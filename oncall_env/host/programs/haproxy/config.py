"""What HAProxy makes of its sections: frontends, backends and servers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oncall_env.host import certificates, network
from oncall_env.host.certificates import Certificate
from oncall_env.host.inodes import MAX_SETTINGS_BYTES, FileType
from oncall_env.host.machine import Host
from oncall_env.host.programs.haproxy.keywords import keywords, suggestion
from oncall_env.host.programs.haproxy.rules import Rule, read_rules
from oncall_env.host.programs.haproxy.syntax import (
    FATAL,
    MAIN_FILE,
    ConfigError,
    Line,
    Section,
    milliseconds,
    number,
    parse,
)

_MOST_SERVERS = 32  # each is checked at every tick
_MISSING_TIMEOUTS = """\
missing timeouts for {} '{}'.
   | While not properly invalid, you will certainly encounter various problems
   | with such a configuration. To fix this, please ensure that all following
   | timeouts are set to a non-zero value: 'client', 'connect', 'server'."""

_Settings = Mapping[str, Line]  # the last line with each keyword


class Server(NamedTuple):
    name: str
    address: str
    port: int
    options: Mapping[str, str]

    @property
    def maxconn(self) -> int:
        return number(self.options.get("maxconn", ""))


class Backend(NamedTuple):
    name: str
    servers: tuple[Server, ...]  # the backups last
    rules: tuple[Rule, ...]
    timeouts: Mapping[str, int]  # milliseconds, of those that are set
    retries: int
    check_path: str  # of an HTTP check; without one, a check only connects


class Bind(NamedTuple):
    address: str
    port: int
    certificate: Certificate | None
    key_file: str


class Frontend(NamedTuple):
    name: str
    binds: tuple[Bind, ...]
    rules: tuple[Rule, ...]
    default_backend: str
    maxconn: int
    logs_requests: bool


class Config(NamedTuple):
    files: tuple[str, ...]
    frontends: tuple[Frontend, ...]
    backends: Mapping[str, Backend]
    user: str
    maxconn: int
    admin_socket: str
    warnings: tuple[str, ...]

    def listener(self, port: int) -> tuple[Frontend, Bind] | None:
        return next(((f, bind) for f in self.frontends for bind in f.binds if bind.port == port), None)


def read_sections(host: Host, paths: Sequence[str] = (MAIN_FILE,)) -> tuple[Section, ...]:
    """Raises ConfigError."""
    sections: list[Section] = []
    for path in paths:
        try:
            for file in _files_at(host, path, ".cfg"):
                sections += parse(host.fs.text(file)[: MAX_SETTINGS_BYTES + 1], file)
        except OSError as error:
            raise ConfigError(f"Cannot open configuration file/directory {path} : {error.strerror}") from None
    return tuple(sections)


def _files_at(host: Host, path: str, suffix: str = "") -> list[str]:
    node = host.fs.stat(path)
    names = [name for name in sorted(node.entries) if name.endswith(suffix) and name[0] != "."]
    return [posixpath.join(path, name) for name in names[:8]] if node.kind is FileType.DIRECTORY else [path]


def _value(settings: _Settings, keyword: str, default: str = "") -> str:
    return "".join(settings[keyword].arguments[:1]) if keyword in settings else default


def _options(line: Line, words: Sequence[str], kind: str, opening: str) -> dict[str, str]:
    flags, valued, options, rest = keywords(f"{kind} flag"), keywords(f"{kind} value"), {}, iter(words)
    for word in rest:
        if word not in flags and word not in valued:
            raise line.error(f"{opening}unknown keyword '{word}'{suggestion(word, flags | valued)}")
        options[word] = next(rest, "") if word in valued else ""
    return options


def _endpoint(host: Host, line: Line, text: str, opening: str) -> tuple[str, int]:
    name, _, port = text.removeprefix("ipv4@").rpartition(":")
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 65_536:
        raise line.error(f"{opening}invalid port '{port}'")
    try:
        return network.ANY_ADDRESS if name in ("", "*", "::", "[::]") else network.resolve(host, name), int(
            port
        )
    except network.UnknownName:
        raise line.error(f"{opening}could not resolve address '{name}'.") from None


def _certificate(host: Host, line: Line, path: str, opening: str) -> tuple[Certificate, str]:
    """Of a file, or of the first in a folder, with the path of its key."""
    try:
        path, *_ = *_files_at(host, path), path
        data = host.fs.read(path)
    except OSError as error:
        raise line.error(
            f"{opening}unable to stat SSL certificate from file '{path}' : {error.strerror}."
        ) from None
    if not (certificate := certificates.parse(data)):
        raise line.error(f"{opening}unable to load certificate from file '{path}'.")
    for key_file in (path, f"{path}.key"):
        if (node := host.fs.find(key_file)) and b"PRIVATE KEY-----" in node.data:
            return certificate, key_file
    raise line.error(f"{opening}No Private Key found in '{path}.key'.")


def _binds(host: Host, section: Section, line: Line, crt_base: str) -> Iterator[Bind]:
    if not line.arguments:
        raise line.error("'bind' expects {<path>|[addr1]:port1[-end1]}{,[addr]:port[-end]}... as arguments.")
    addresses, *words = line.arguments
    opening = f"'bind {addresses}' in section '{section.kind}'"
    options = _options(line, words, "bind", f"{opening}: ")
    shown: tuple[Certificate | None, str] = None, ""
    if "crt" in options:
        shown = _certificate(host, line, posixpath.join(crt_base, options["crt"]), f"{opening} : ")
    elif "ssl" in options:
        missing = f"no SSL certificate specified for bind '{addresses}' at [{line.where}] (use 'crt')."
        raise ConfigError(f"Proxy '{section.name}': {missing}", FATAL)
    for text in addresses.split(",")[:8]:
        if ":" not in text and "/" not in text:
            raise line.error(f"'bind' : missing port specification in '{text}'")
        if "/" not in text and "::1" not in text:  # the host has no Unix sockets and no IPv6 address
            yield Bind(
                *_endpoint(host, line, text, "'bind' : "), shown[0] if "ssl" in options else None, shown[1]
            )


def _servers(host: Host, section: Section, lines: tuple[Line, ...]) -> Iterator[Server]:
    defaults: dict[str, str] = {}
    seen: dict[str, Line] = {}
    for line in lines:
        if line.keyword == "default-server":
            defaults |= _options(line, line.arguments, "server", "'default-server' : ")
        if line.keyword != "server":
            continue
        if len(line.arguments) < 2:
            raise line.error("'server' expects <name> and <addr>[:<port>] as arguments.", "[{}] : ")
        name, address, *words = line.arguments
        if (first := seen.setdefault(name, line)) is not line:
            again = f"another server named '{name}' was already defined at line {first.number}"
            raise line.error(f"backend '{section.name}', {again}, please use distinct names.")
        opening = f"'server {section.name}/{name}' : "
        options = defaults | _options(line, words, "server", opening)
        if "no-check" in options:
            options.pop("check", None)
        yield Server(
            name, *_endpoint(host, line, address if ":" in address else f"{address}:80", opening), options
        )


def _backend(host: Host, section: Section, lines: tuple[Line, ...], settings: _Settings) -> Backend:
    servers = sorted(_servers(host, section, lines), key=lambda server: "backup" in server.options)
    timeouts = {
        keyword.removeprefix("timeout "): milliseconds(line, line.arguments[0])
        for keyword, line in settings.items()
        if keyword.startswith("timeout ")
    }
    asked = (settings[key].arguments for key in ("http-check send", "option httpchk") if key in settings)
    paths = [word for words in asked for word in words if word.startswith("/")]
    check_path = [*paths, "/"][0] if "option httpchk" in settings else ""
    retries = number(_value(settings, "retries", "3"))
    return Backend(section.name, tuple(servers), read_rules(lines), timeouts, retries, check_path)


def _settings(lines: Sequence[Line]) -> _Settings:
    settings: dict[str, Line] = {}
    for line in lines:
        if line.words[0] == "no" and line.words[1:]:
            settings.pop(line._replace(words=line.words[1:]).keyword, None)
        else:
            settings[line.keyword] = line
    return settings


def _check_names(host: Host, line: Line) -> None:
    """What a line names, the system must have."""
    keyword, last = line.keyword, line.words[-1]
    if keyword in ("user", "group") and last not in (
        host.accounts.users if keyword == "user" else host.accounts.groups
    ):
        raise line.error(f"cannot find {keyword} id for '{last}' (0:Success)")
    if keyword == "errorfile" and not host.fs.find(last):
        raise line.error(f"errorfile : error opening file '{last}'.")


def _warnings(section: Section, settings: _Settings) -> Iterator[str]:
    for line in section.lines:
        if lacking := section.ignores(line):
            reason = f"{section.kind} '{section.name}' has no {lacking} capability."
            yield f"parsing [{line.where}] : '{line.keyword}' ignored because {reason}"
    if section.kind == "frontend" and "bind" not in settings:
        advice = "Please declare it as a backend if this was intended."
        yield f"frontend '{section.name}' has no 'bind' directive. {advice}"
    needed = ["client"] * section.can_be("frontend") + ["connect", "server"] * ("server" in settings)
    if not all(number(_value(settings, f"timeout {name}")) for name in needed):
        yield _MISSING_TIMEOUTS.format(section.kind, section.name)


def load(host: Host, paths: Sequence[str] = (MAIN_FILE,)) -> Config:
    """Raises ConfigError."""
    sections = read_sections(host, paths)
    process = _settings([line for each in sections if each.kind == "global" for line in each.lines])
    frontends, backends, warnings = list[Frontend](), dict[str, Backend](), list[str]()
    defaults: tuple[Line, ...] = ()
    for section in sections:
        for line in section.lines if section.kind != "userlist" else ():
            _check_names(host, line)
        defaults = section.lines if section.kind == "defaults" else defaults
        lines = tuple(line for line in (*defaults, *section.lines) if not section.ignores(line))
        settings = _settings(lines)
        if section.can_be("backend"):
            if section.name in backends:
                raise section.head.error(
                    f"{section.kind} '{section.name}' has the same name as another backend."
                )
            backends[section.name] = _backend(host, section, lines, settings)
        if section.can_be("frontend") and "disabled" not in settings:
            crt_base = _value(process, "crt-base", "/")
            binds = [
                each
                for line in lines
                if line.keyword == "bind"
                for each in _binds(host, section, line, crt_base)
            ]
            default = _value(settings, "default_backend", section.name if section.kind == "listen" else "")
            is_logged = "log" in process and {"log", "option httplog"} <= settings.keys()
            maxconn = number(_value(settings, "maxconn"))
            frontends.append(
                Frontend(section.name, tuple(binds), read_rules(lines), default, maxconn, is_logged)
            )
        warnings += _warnings(section, settings) if section.kind in ("frontend", "backend", "listen") else ()
    _check_backends(frontends, backends)
    sockets = (line.words for each in sections if each.kind == "global" for line in each.lines)
    socket = next((words[2] for words in sockets if words[:2] == ("stats", "socket") and words[2:]), "")
    user, maxconn = _value(process, "user", "root"), number(_value(process, "maxconn"))
    return Config(tuple(paths), tuple(frontends), backends, user, maxconn, socket, tuple(warnings))


def _check_backends(frontends: list[Frontend], backends: Mapping[str, Backend]) -> None:
    if sum(len(backend.servers) for backend in backends.values()) > _MOST_SERVERS:
        raise ConfigError("too many servers", FATAL)
    for frontend in frontends:
        named = [("use_backend", rule.text) for rule in frontend.rules if rule.action == "use_backend"]
        for keyword, name in [*named, ("default_backend", frontend.default_backend)]:
            if name and name not in backends and "%" not in name:
                raise ConfigError(
                    f"Proxy '{frontend.name}': unable to find required {keyword}: '{name}'.", FATAL
                )
