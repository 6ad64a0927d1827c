"""What one line says, as JSON, as logfmt or as free text."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from oncall_env.responder.masking import MASK
from oncall_env.responder.reading.levels import LEVELS, Level, split_level
from oncall_env.responder.reading.names import NAME
from oncall_env.responder.reading.times import split_time, time_of

EXCEPTION = re.compile(r"(?<![\w.$])[\w.$]*+(?:(?<=[a-z]Error)|(?<=Exception))")

# What Compose, kubectl, grep and `search_logs` put before a line.
_LABEL = re.compile(
    rf"({NAME}) +\| ?|\[pod/([^/\s]+)/[^\]\s]+\] ?|\[({NAME})\] |"
    r"(?:[\w./-]*/)?([\w-]+)\.log[\w.:-]*?[: ](?!\d\d[: ])"
)
_RUNTIME = re.compile(r"^ (?:stdout|stderr) [FP] ")
_SYSLOG = re.compile(r" [\w.-]+ (?:\S*/)?([\w.-]+)(?:\([\w-]+\))?(\[\d+\])?: ")
_ON_BEHALF_OF = re.compile(r"([\w-]+)\.service\b|Killed process \d+ \(([\w.-]+)\)")
_OWN_NAME = re.compile(rf"[\s:|-]*(?:\[({NAME})\]|(?=\w+-)({NAME})(?::| [ |-]))")
_THREAD = re.compile(r"main|.*(?:exec|thread|worker|pool|task|scheduling)-\d+|[0-9a-f-]{8,}")
_PAIR = re.compile(r'(?<!\S)([\w.@-]++)=("(?:[^"\\]|\\.)*+"|\S*)')
_MASKED_WHOLE = re.compile(rf'(?<!\\)" ?: ?{re.escape(MASK)}')  # what was a number or a list
_IS_LOGFMT = re.compile(r"\s*[\w.@-]+=.*?(?<!\S)(?:msg|message)=|\s*(?:msg|message)=")
_REQUEST = re.compile(
    r"""(?i:(?:trace|request|correlation|req)[ _.-]?id)["']?[=:] ?["']?([\w-]{4,})|"""
    r"\b(req-[\w-]{6,}|[0-9a-f]{32})\b"
)
_SPAN = re.compile(r"""(?i:span[ _.-]?id)["']?[=:] ?["']?\w+""")
_STATUS = re.compile(
    r'\b(?:GET|POST|PUT|PATCH|DELETE|HEAD) \S+(?: HTTP/[\d.]+)?"?(?: status[:=]| ->?)? ?([1-5]\d\d)\b'
)
_KEYS = {
    "message": "msg message log event body text m mt",
    "level": "level severity lvl levelname loglevel severitytext priority l s",
    "time": "time timestamp ts t tdate datetime date asctime realtimetimestamp",
    "service": "service servicename app application kubernetescontainername containername syslogidentifier",
    "request": "traceid requestid correlationid reqid",
    "status": "status statuscode httpstatus httpstatuscode resstatuscode httpresponsestatuscode",
    "error": "error err exception errormessage errmessage exceptionmessage reason",
    "kind": "errortype errtype errorkind exceptiontype",
    "stack": "x stack stacktrace errstack errorstack errorstacktrace excinfo traceback",
    "callee": "upstream peerservice dependency",
}
_LONGEST_MESSAGE = 1000


class ParsedLine(NamedTuple):
    message: str
    time: float | None = None
    level: Level | None = None
    service: str = ""
    request: str = ""
    status: int | None = None  # of a request that the service answered
    tag: str = ""  # a name before the message, which may be the service's or a logger's


def read_line(text: str) -> ParsedLine:
    label = _LABEL.match(text)
    service = label[label.lastindex or 0] if label else ""
    if not label or service in LEVELS or _THREAD.fullmatch(service):
        return _unlabelled(text)
    is_container = label.lastindex == 1
    return _unlabelled(text[label.end() :])._replace(
        service=re.sub(r"[-_]\d+$", "", service) if is_container else service
    )


def _unlabelled(text: str) -> ParsedLine:
    if fields := _fields(text):
        return _from_fields(fields)
    time, rest = split_time(text)
    rest, service = _RUNTIME.sub(" ", rest), ""
    syslog = _SYSLOG.match(rest) if time is not None else None
    if syslog and (syslog[2] or syslog[1] == "kernel" or text[0].isalpha()):
        rest, service = rest[syslog.end() :], syslog[1]
        if service in ("systemd", "kernel") and (other := _ON_BEHALF_OF.search(rest)):
            service = other[1] or other[2]
    elif time is not None:
        rest = rest.removeprefix(" ")
    line = _from_fields(fields) if (fields := _fields(rest)) else _from_text(rest)
    return line._replace(time=line.time if time is None else time, service=service or line.service)


def _from_text(text: str) -> ParsedLine:
    level, message = split_level(text[:_LONGEST_MESSAGE])
    request, status, named = _REQUEST.search(message), _STATUS.search(message), _OWN_NAME.match(message)
    service = (named[1] or named[2]) if named else ""
    if named and not _THREAD.fullmatch(service):
        message = message[named.end() :]
    else:
        service = ""
    request_id = (request[1] or request[2]) if request else ""
    if request:
        message = _SPAN.sub("", message.replace(request[0], ""))
    return ParsedLine(message, None, level, "", request_id, int(status[1]) if status else None, service)


def _fields(text: str) -> dict[str, str]:
    """Keys are in lower case and without separators, so `trace_id` and `traceId` are one."""
    pairs: list[tuple[str, str]] = []
    if text.lstrip().startswith("{"):
        text = _MASKED_WHOLE.sub('":null', text.rstrip().removesuffix(","))
        try:
            pairs = list(_flattened("", json.loads(text, strict=False)))
        except (ValueError, RecursionError):
            return {}
    elif _IS_LOGFMT.match(text):
        pairs = [(key, value.strip('"').replace('\\"', '"')) for key, value in _PAIR.findall(text)]
    return {re.sub(r"[\W_]", "", key.lower()): value for key, value in pairs if value}


def _flattened(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _flattened(key + inner, item)
    elif value is not None:
        yield key, str(value)


def _from_fields(fields: Mapping[str, str]) -> ParsedLine:
    said = {part: next((fields[k] for k in keys.split() if k in fields), "") for part, keys in _KEYS.items()}
    text = said["message"] or " ".join(f"{key}={value}" for key, value in fields.items())
    level = LEVELS.get((said["level"] or (said["status"] if said["status"].isalpha() else "")).lower())
    # Without a level, it may be a wrapper such as Docker's, around a line of any format.
    inner = _unwrapped(text) if level is None else ParsedLine(text, level=level)
    parts = [*_gist_of(inner.message), said["kind"], *_gist_of(said["error"]), *_gist_of(said["stack"])]
    parts.append(said["callee"] and f"upstream={said['callee']}")
    return ParsedLine(
        ": ".join(filter(None, dict.fromkeys(parts)))[:_LONGEST_MESSAGE],
        time_of(said["time"]) or inner.time,
        inner.level,
        said["service"] or inner.service,
        said["request"] or inner.request,
        int(said["status"]) if re.fullmatch(r"[1-5]\d\d", said["status"]) else inner.status,
        fields.get("name", "") if said["level"].isdigit() else inner.tag,  # as pino and bunyan write it
    )


def _unwrapped(text: str) -> ParsedLine:
    if text.startswith("{") and (fields := _fields(text)):
        return _from_fields(fields)
    time, rest = split_time(text)
    return _from_text(rest)._replace(time=time)


def _gist_of(text: str) -> list[str]:
    """Of a stack trace, the first line and the last exception."""
    first, *others = text.rstrip().split("\n")
    return [first, *[line for line in others if not line[:1].isspace() and EXCEPTION.search(line)][-1:]]
