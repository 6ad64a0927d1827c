"""Reading the sections and lines of HAProxy's configuration, with the errors that `haproxy -c` gives."""

import re
from functools import lru_cache
from typing import NamedTuple

from oncall_env.host.programs.haproxy.keywords import keywords, of_proxies, suggestion

MAIN_FILE = "/etc/haproxy/haproxy.cfg"
FATAL = "Fatal errors found in configuration."
TIME_UNITS = {"": 1, "ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_CAPABILITIES = {"frontend": ("frontend",), "backend": ("backend",), "listen": ("frontend", "backend")}
# Their lines are taken as they come, and have no effect.
_OTHER_SECTIONS = ("userlist", "peers", "mailers", "resolvers", "cache", "program", "ring", "http-errors")
_WORD = re.compile(r"""#.*|((?:[^\s#"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+)|(["'])""")
_QUOTING = re.compile(r"""\\([ #\\"'])|"((?:[^"\\]|\\.)*)"|'([^']*)'""")
_MOST_WORDS = 4000  # each request may have to go through them all
_LONGEST_TIME = 2**31 - 1
_TIMEOUTS = (
    "'client', 'server', 'connect', 'check', 'queue', 'http-keep-alive', 'http-request', 'tunnel', 'tarpit', "
    "'client-fin' and 'server-fin'"
)
_BALANCING = "roundrobin|static-rr|leastconn|first|source|uri|url_param|hash|random|hdr|rdp-cookie"


class ConfigError(Exception):
    """HAProxy would refuse the configuration. Each argument is one of its alerts."""


class Line(NamedTuple):
    words: tuple[str, ...]
    path: str
    number: int

    @property
    def where(self) -> str:
        return f"{self.path}:{self.number}"

    @property
    def keyword(self) -> str:
        """With its second word where that belongs to it, as in `timeout server`."""
        both = " ".join(self.words[:2])
        return both if both in of_proxies() else self.words[0]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[len(self.keyword.split()) :]

    def error(self, message: str, opening: str = "parsing [{}] : ") -> ConfigError:
        found = f"Error(s) found in configuration file : {self.path}"
        return ConfigError(opening.format(self.where) + message, found, FATAL)


class Section(NamedTuple):
    kind: str
    name: str
    head: Line
    lines: tuple[Line, ...] = ()

    def can_be(self, capability: str) -> bool:
        """A `frontend` or a `backend`."""
        return capability in _CAPABILITIES.get(self.kind, ())

    def ignores(self, line: Line) -> str:
        """The capability that it lacks for a line, if it does."""
        places = _CAPABILITIES.get(self.kind, ())
        if len(places) != 1 or line.keyword in keywords(places[0]) or line.keyword not in of_proxies():
            return ""
        return "backend" if self.kind == "frontend" else "frontend"


def number(text: str) -> int:
    """As HAProxy reads most counts: as far as the digits go."""
    found = re.match(r"[0-9]{1,9}", text)
    return int(found[0]) if found else 0


def milliseconds(line: Line, text: str) -> int:
    """Raises ConfigError."""
    found = re.match(r"([0-9]{1,18})(us|ms|[smhd]|$)", text)
    if not found:
        raise line.error(
            f"unexpected character '{(text.lstrip('0123456789') or text)[:1]}' in '{line.keyword}'"
        )
    value = -(-int(found[1]) // 1000) if found[2] == "us" else int(found[1]) * TIME_UNITS[found[2]]
    if value > _LONGEST_TIME:
        most = f"maximum value is {_LONGEST_TIME} ms or ~24.8 days"
        raise line.error(f"timer overflow in argument '{text}' to '{line.keyword}' ({most})")
    return value


def check_name(line: Line, name: str) -> None:
    if stray := re.search(r"[^\w.:-]", name):
        raise line.error(f"character '{stray[0]}' is not permitted in '{line.keyword}' name '{name}'.")


def _line(text: str, path: str, number: int) -> Line:
    words, line = [], Line((), path, number)
    for found in _WORD.finditer(text):
        if found[2]:
            shown = f"unmatched quote at position {found.end()}:\n  {text}\n  {'^':>{found.end()}}"
            raise line.error(shown, "parsing [{}]: ")
        if found[1]:
            words.append(_QUOTING.sub(lambda quoted: "".join(filter(None, quoted.groups())), found[1]))
    return line._replace(words=tuple(words))


@lru_cache(maxsize=16)
def parse(text: str, path: str) -> tuple[Section, ...]:
    """Raises ConfigError."""
    *rows, unfinished = text.split("\n")
    if len(text.split()) > _MOST_WORDS:
        raise ConfigError("the configuration is too large", FATAL)
    sections: list[Section] = []
    for index, row in enumerate(rows, 1):
        line = _line(row, path, index)
        if not line.words or not line.words[0]:
            continue
        kind, name, *_ = *line.words, ""
        if kind in ("global", "defaults", *_CAPABILITIES, *_OTHER_SECTIONS):
            if not name and kind in _CAPABILITIES:
                raise line.error(f"'{kind}' expects an <id> argument")
            check_name(line, name)
            sections.append(Section(kind, name, line))
        elif not sections:
            raise line.error(f"unknown keyword '{kind}' out of section.", "parsing [{}]: ")
        else:
            _check(sections[-1], line)
            sections[-1] = sections[-1]._replace(lines=(*sections[-1].lines, line))
    if unfinished:
        complaint = (
            f"Missing LF on last line, file might have been truncated at position {len(unfinished) + 1}."
        )
        raise Line((), path, len(rows) + 1).error(complaint, "parsing [{}]: ")
    return tuple(sections)


def _check(section: Section, line: Line) -> None:
    if section.kind in _OTHER_SECTIONS:
        return
    if line.words[0] in ("no", "default") and line.words[1:]:
        line = line._replace(words=line.words[1:])
        if line.words == ("log",):
            return
    first, second, *_ = *line.words, ""
    known = keywords("global") if section.kind == "global" else of_proxies()
    if first not in known and line.keyword not in known:
        if first == "timeout" and section.kind != "global":
            raise line.error(f"'timeout' supports {_TIMEOUTS} (got '{second}')")
        if first == "option" and section.kind != "global":
            raise line.error(f"unknown option '{second}'.")
        raise line.error(f"unknown keyword '{first}' in '{section.kind}' section{suggestion(first, known)}")
    if section.kind == "defaults" and line.keyword not in keywords("defaults"):
        raise line.error(f"'{line.keyword}' not allowed in 'defaults' section.")
    if first == "server" and section.ignores(line):
        raise line.error(f"'server' not allowed because frontend '{section.name}' has no backend capability.")
    check_name(line, second * (first == "server"))
    _check_value(line)


def _check_value(line: Line) -> None:
    keyword, arguments = line.keyword, line.arguments
    value = "".join(arguments[:1])
    if keyword.startswith("timeout "):
        if not value:
            raise line.error(f"'{keyword}' expects an integer value (in milliseconds)")
        milliseconds(line, value)
    elif keyword in ("maxconn", "retries") and not value:
        raise line.error(f"'{keyword}' expects an integer argument.")
    elif keyword in ("default_backend", "use_backend") and not value:
        raise line.error(f"'{keyword}' expects a backend name.")
    elif keyword == "mode" and value not in ("http", "tcp"):
        raise line.error(f"unknown proxy mode '{value}'.")
    elif keyword == "nbthread" and not number(value):
        raise line.error(f"'nbthread' passed a missing or unparsable integer value in '{value}'")
    elif keyword == "balance" and value and not re.match(_BALANCING, value):
        raise line.error(
            "balance only supports 'roundrobin', 'static-rr', 'leastconn', 'source', 'uri', 'url_param', "
            "'hdr(name)' and 'rdp-cookie(name)' options."
        )
    if arguments[1:] and keyword in ("maxconn", "retries", "mode", "default_backend", "user", "group"):
        raise line.error(f"'{keyword}' cannot handle unexpected argument '{arguments[1]}'.")
