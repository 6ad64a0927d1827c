"""The shapes of a service's log lines."""

import json
from collections.abc import Callable
from typing import NamedTuple

from oncall_env.common.times import format_time

Fields = dict[str, str | int]
_compact_json = json.JSONEncoder(separators=(",", ":")).encode


class LogStyle(NamedTuple):
    """`render` makes a line of the time, the level (`debug` to `fatal`), the message and its fields."""

    name: str
    render: Callable[[int, str, str, Fields], str]

    def line(self, now: int, level: str, message: str, fields: Fields | None = None) -> str:
        return self.render(now, level, message, fields or {})


def timestamp(now: int, pattern: str = "%Y-%m-%dT%H:%M:%S.") -> str:
    """The pattern, followed by milliseconds."""
    return f"{format_time(now, pattern)}{now * 71 % 1000:03}"


def pairs(fields: Fields) -> str:
    """Each as ` key=value`."""
    return "".join([f" {key}={value}" for key, value in fields.items()])


def _plain(now: int, level: str, message: str, fields: Fields) -> str:
    return f"{timestamp(now)}Z {level.upper():5} {message}{pairs(fields)}"


def _logfmt(now: int, level: str, message: str, fields: Fields) -> str:
    return f"ts={timestamp(now)}Z level={level} msg={json.dumps(message)}{pairs(fields)}"


def _json(now: int, level: str, message: str, fields: Fields) -> str:
    return _compact_json({"time": f"{timestamp(now)}Z", "level": level, "msg": message, **fields})


PLAIN, LOGFMT, JSON = LogStyle("PLAIN", _plain), LogStyle("LOGFMT", _logfmt), LogStyle("JSON", _json)
