"""The log lines of the site's own services, in the style that each was built with."""

import json
from enum import Enum, auto

from oncall_env.common.times import format_time
from oncall_env.host.programs.traffic import Traffic

Fields = dict[str, str | int]
_compact_json = json.JSONEncoder(separators=(",", ":")).encode


class LogStyle(Enum):
    PLAIN = auto()
    LOGFMT = auto()
    JSON = auto()

    def line(self, now: int, level: str, message: str, fields: Fields | None = None) -> str:
        time = f"{format_time(now, '%Y-%m-%dT%H:%M:%S')}.{now * 71 % 1000:03}Z"
        if self is LogStyle.JSON:
            return _compact_json({"time": time, "level": level, "msg": message, **(fields or {})})
        pairs = "".join([f" {key}={value}" for key, value in fields.items()]) if fields else ""
        if self is LogStyle.LOGFMT:
            return f"ts={time} level={level} msg={json.dumps(message)}{pairs}"
        return f"{time} {level.upper():5} {message}{pairs}"


def request_lines(style: LogStyle, traffic: Traffic, debug: bool) -> str:
    lines = []
    for visit in traffic.visits():
        if debug:
            dump: Fields = {
                "req": visit.request_id,
                "bytes": visit.size * 977,
                "payload": visit.request_id * 6,
            }
            lines.append(style.line(visit.time, "debug", "dumping request and response bodies", dump))
        fields: Fields = {"req": visit.request_id, "status": visit.status, "ms": visit.milliseconds}
        lines.append(
            style.line(
                visit.time, "error" if visit.status >= 500 else "info", f"{visit.method} {visit.path}", fields
            )
        )
    return "".join(f"{line}\n" for line in lines)
