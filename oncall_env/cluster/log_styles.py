"""The formats that programs log in."""

import json
from collections.abc import Callable
from typing import NamedTuple

from oncall_env.cluster.outcomes import OK
from oncall_env.cluster.programs import Level, Style
from oncall_env.common.rng import stable_hash
from oncall_env.common.times import format_time


class Served(NamedTuple):
    """A request that has been answered."""

    resource: str
    chance: int  # a random number that its details are taken from
    status: int
    ms: float

    @property
    def method(self) -> str:
        return "POST" if self.chance % 5 == 0 else "GET"

    @property
    def path(self) -> str:
        return f"/api/{self.resource}/{self.chance % 90_000 + 1000}"


class LogEntry(NamedTuple):
    """A message, or the record of a request."""

    time: float
    workload: str
    pod: str
    level: Level
    message: str
    request_id: str = ""
    skew: int = 0  # of the clock that stamps it
    blames: str = ""
    served: Served | None = None

    def stamp(self, pattern: str) -> str:
        """`%f` stands for the milliseconds."""
        seconds, ms = divmod(int(self.time * 1000), 1000)
        return format_time(seconds + self.skew, pattern.replace("%f", "###")).replace("###", f"{ms:03}")

    @property
    def severity(self) -> Level:
        return Level.ERROR if self.served and self.served.status != OK else self.level


def _fields(entry: LogEntry) -> dict[str, object]:
    fields: dict[str, object] = {"level": entry.severity.value, "msg": entry.message or "request completed"}
    if served := entry.served:
        fields |= {
            "method": served.method,
            "path": served.path,
            "status": served.status,
            "ms": round(served.ms),
        }
    return fields | ({"trace_id": entry.request_id} if entry.request_id else {})


def _json(entry: LogEntry) -> list[str]:
    return [
        json.dumps({"time": entry.stamp("%Y-%m-%dT%H:%M:%S.%fZ"), **_fields(entry)}, separators=(",", ":"))
    ]


def _logfmt(entry: LogEntry) -> list[str]:
    pairs = (
        f"{key}={json.dumps(value) if ' ' in str(value) else value}" for key, value in _fields(entry).items()
    )
    return [" ".join([f"time={entry.stamp('%Y-%m-%dT%H:%M:%S.%fZ')}", *pairs])]


def _java(entry: LogEntry) -> list[str]:
    package, served = entry.workload.partition("-")[0], entry.served
    thread = f"exec-{int(entry.request_id[:4], 16) % 20 + 1}" if entry.request_id else "main"
    trace = f" [{entry.request_id}]" if entry.request_id else ""
    source = f"{package.title()}{'Controller' if served else 'Service'}"
    message = (
        f"{served.method} {served.path} {served.status} in {served.ms:.0f} ms" if served else entry.message
    )
    when = entry.stamp("%Y-%m-%d %H:%M:%S.%f")
    line = f"{when} {entry.severity:>5} [{thread}]{trace} c.s.{source} : {message}"
    if served or entry.level in (Level.INFO, Level.WARN) or "java." not in message:
        return [line]
    return [
        line,
        f"\tat com.shop.{package}.{source}.handle({source}.java:{40 + len(message) % 160})",
        "\tat java.base/java.lang.Thread.run(Thread.java:1583)",
    ]


def _nginx(entry: LogEntry) -> list[str]:
    if served := entry.served:
        client = f"203.0.113.{served.chance % 250 + 1}"
        request = f'"{served.method} {served.path} HTTP/1.1" {served.status}'
        size = served.chance % 4000 + 300 if served.status == OK else 157
        when = entry.stamp("%d/%b/%Y:%H:%M:%S +0000")
        return [f"{client} - - [{when}] {request} {size} {served.ms / 1000:.3f} {entry.request_id}"]
    level = {Level.INFO: "notice", Level.FATAL: "emerg"}.get(entry.level, entry.level.lower())
    request = f", request_id: {entry.request_id}" if entry.request_id else ""
    return [f"{entry.stamp('%Y/%m/%d %H:%M:%S')} [{level}] 29#29: {entry.message}{request}"]


def _postgres(entry: LogEntry) -> list[str]:
    served = entry.served
    if served and served.status != OK:
        return []  # the error has its own line
    pid = 2000 + stable_hash(entry.request_id) % 30_000 if entry.request_id else 1
    level = {Level.INFO: "LOG", Level.WARN: "WARNING"}.get(entry.level, entry.level.value)
    message = entry.message
    if served:
        message = f"duration: {served.ms:.3f} ms  statement: SELECT * FROM {served.resource} WHERE id = $1"
    comment = f" /* trace_id={entry.request_id} */" if entry.request_id else ""
    return [f"{entry.stamp('%Y-%m-%d %H:%M:%S.%f')} UTC [{pid}] {level}:  {message}{comment}"]


def _redis(entry: LogEntry) -> list[str]:
    mark = "*" if entry.level is Level.INFO else "#"
    return [] if entry.served else [f"1:M {entry.stamp('%d %b %Y %H:%M:%S.%f')} {mark} {entry.message}"]


_FORMATS: dict[Style, Callable[[LogEntry], list[str]]] = {
    Style.JSON: _json,
    Style.LOGFMT: _logfmt,
    Style.JAVA: _java,
    Style.NGINX: _nginx,
    Style.POSTGRES: _postgres,
    Style.REDIS: _redis,
}


def render(entry: LogEntry, style: Style) -> list[str]:
    return _FORMATS[style](entry)
