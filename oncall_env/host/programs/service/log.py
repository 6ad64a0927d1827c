"""What one of the site's own services logs of its requests."""

from oncall_env.host.programs.traffic import Traffic
from oncall_env.host.runtimes.logs import Fields, LogStyle


def request_lines(style: LogStyle, traffic: Traffic, debug: bool) -> str:
    lines = []
    for visit in (each for each in traffic.visits() if each.response.origin_status):
        if debug:
            dump: Fields = {
                "req": visit.request_id,
                "bytes": visit.size * 977,
                "payload": visit.request_id * 6,
            }
            lines.append(style.line(visit.time, "debug", "dumping request and response bodies", dump))
        status = visit.response.origin_status
        fields: Fields = {"req": visit.request_id, "status": status, "ms": visit.milliseconds}
        level = "error" if status >= 500 else "info"
        lines.append(style.line(visit.time, level, f"{visit.method} {visit.path}", fields))
    return "".join(f"{line}\n" for line in lines)
