"""Jaeger's HTTP API, over the same sampled requests that the logs show."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from oncall_env.cluster.monitoring import web
from oncall_env.cluster.monitoring.metrics.requests import LOAD_BALANCER, links_of
from oncall_env.cluster.monitoring.spans import Exported, Tags, client_operation, exported, server_operation
from oncall_env.cluster.monitoring.web import Answer, Ask
from oncall_env.cluster.traces import RETENTION, Trace
from oncall_env.cluster.world import Cluster
from oncall_env.common.units import DAY, MINUTE

_USUAL_LIMIT = 100
_MICROSECONDS = 1_000_000
_TYPES = {str: "string", int: "int64", bool: "bool"}
_ROUTES = "/api/services, /api/services/NAME/operations, /api/traces, /api/traces/ID and /api/dependencies"


def answer(cluster: Cluster, ask: Ask) -> Answer:
    if ask.method not in ("GET", "HEAD"):
        return web.WRONG_METHOD
    try:
        match ask.path.strip("/").split("/"):
            case ["api", "services"]:
                ask.allow()
                return _listing(sorted([LOAD_BALANCER, *cluster.plan.order]))
            case ["api", "services", service, "operations"]:
                ask.allow()
                return _listing(sorted(_operations(cluster, service)))
            case ["api", "operations"]:
                ask.allow("service spanKind")
                kinds = sorted(_operations(cluster, _service(ask)).items())
                wanted = ask.value("spanKind")
                return _listing([{"name": n, "spanKind": kind} for n, kind in kinds if wanted in ("", kind)])
            case ["api", "traces", trace_id]:
                ask.allow()
                return _by_id(cluster, [trace_id])
            case ["api", "traces"] if ids := ask.values("traceID"):
                ask.allow("traceID")
                return _by_id(cluster, ids)
            case ["api", "traces"]:
                return _search(cluster, ask)
            case ["api", "dependencies"]:
                return _listing(_dependencies(cluster, ask))
    except ValueError as error:
        return _error(400, str(error))
    return web.unsupported(f"{ask.path}; there are {_ROUTES}")


def _listing(data: Sequence[object], total: int | None = None) -> Answer:
    page = {"data": data, "total": len(data) if total is None else total, "limit": 0, "offset": 0}
    return web.as_json({**page, "errors": None}, is_report=True)


def _error(status: int, message: str) -> Answer:
    errors = [{"code": status, "msg": message}]
    return web.as_json({"data": None, "total": 0, "limit": 0, "offset": 0, "errors": errors}, status)


def _service(ask: Ask) -> str:
    if not ask.value("service"):
        raise ValueError("parameter 'service' is required")
    return ask.value("service")


def _operations(cluster: Cluster, service: str) -> dict[str, str]:
    """Each with the kind of its spans."""
    if service not in cluster.plan.order:
        return {client_operation(cluster.plan.entry): "client"} if service == LOAD_BALANCER else {}
    program = cluster.programs[service]
    served = {server_operation(program, method): "server" for method in ("GET", "POST")}
    return served | {client_operation(callee): "client" for callee in program.callees}


def _dependencies(cluster: Cluster, ask: Ask) -> list[object]:
    """How many of the sampled calls are to be expected on each link. Times are in milliseconds here."""
    ask.allow("endTs lookback service")
    last = _number(ask, "endTs", 1000 * cluster.now) // 1000
    first = last - _number(ask, "lookback", 1000 * DAY) // 1000
    counts: dict[tuple[str, str], float] = {}
    for start, end, frame in cluster.stretches(max(first, cluster.now - RETENTION), min(last, cluster.now)):
        sampled = (end - start) / cluster.plan.sample_seconds / frame.state.user_rate
        for caller, link, pods in links_of(frame):
            pair = caller, link.call.callee
            if ask.value("service") in ("", *pair):
                counts[pair] = counts.get(pair, 0) + link.arrivals * pods * sampled
    return [
        {"parent": a, "child": b, "callCount": round(n)} for (a, b), n in sorted(counts.items()) if n >= 1
    ]


def _newest_first(cluster: Cluster, start: float, end: float) -> Iterator[Trace]:
    """A minute at a time, so that a search draws no more requests than it needs."""
    first, last = max(int(start), cluster.now - RETENTION), min(int(end) + 1, cluster.now)
    for until in range(last, first, -MINUTE):
        drawn = list(cluster.traces_between(max(first, until - MINUTE), until))
        yield from (trace for trace in reversed(drawn) if start <= trace.user.start <= end)


def _by_id(cluster: Cluster, ids: list[str]) -> Answer:
    for text in ids:
        if not re.fullmatch(r"[0-9a-fA-F]{1,32}", text):
            raise ValueError(f"cannot parse traceID param: {text}")
    wanted = {text.lower().zfill(32) for text in ids}
    matching = (trace for trace in _newest_first(cluster, 0, cluster.now) if trace.id in wanted)
    found = [_trace(t.id, spans) for t in islice(matching, len(wanted)) if (spans := exported(cluster, t))]
    return _listing(found, total=0) if found else _error(404, "trace not found")


class _Search(NamedTuple):
    """One span has to meet all of it."""

    service: str
    operation: str
    shortest: float
    longest: float
    tags: dict[str, str]

    def finds(self, span: Exported) -> bool:
        return (
            span.service == self.service
            and self.operation in ("", span.operation)
            and self.shortest <= span.end - span.start <= self.longest
            and self.tags.items() <= _as_text(span.tags | span.process).items()
        )


def _as_text(tags: Tags) -> dict[str, str]:
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in tags.items()}


def _seconds(ask: Ask, name: str, default: float) -> float:
    text = ask.value(name)
    try:
        return web.parse_duration(text) if text not in ("", "custom") else default
    except ValueError:
        raise ValueError(f"unable to parse param '{name}': time: invalid duration \"{text}\"") from None


def _number(ask: Ask, name: str, default: int) -> int:
    text = ask.value(name)
    if not re.fullmatch(r"[0-9]{0,19}", text):
        raise ValueError(f"unable to parse param '{name}': parsing \"{text}\": invalid syntax")
    return int(text or default)


def _wanted_tags(ask: Ask) -> dict[str, str]:
    tags = {}
    for text in ask.values("tag"):
        key, colon, value = text.partition(":")
        if not colon:
            raise ValueError(f"malformed 'tag' parameter, expecting key:value, received: {text}")
        tags[key] = value
    for text in ask.values("tags"):
        try:
            tags |= _as_text(json.loads(text))
        except (ValueError, AttributeError, RecursionError):
            raise ValueError(f"malformed 'tags' parameter, cannot unmarshal JSON: {text}") from None
    return tags


def _search(cluster: Cluster, ask: Ask) -> Answer:
    ask.allow("service operation tag tags minDuration maxDuration start end lookback limit")
    shortest, longest = _seconds(ask, "minDuration", 0), _seconds(ask, "maxDuration", float("inf"))
    if longest < shortest:
        raise ValueError("'maxDuration' should be greater than 'minDuration'")
    search = _Search(_service(ask), ask.value("operation"), shortest, longest, _wanted_tags(ask))
    end = _number(ask, "end", cluster.now * _MICROSECONDS) / _MICROSECONDS
    start = _number(ask, "start", 0) / _MICROSECONDS or end - _seconds(ask, "lookback", end)
    limit = min(_number(ask, "limit", 0) or _USUAL_LIMIT, RETENTION)  # at most one trace a second is kept
    every = ((trace.id, exported(cluster, trace)) for trace in _newest_first(cluster, start, end))
    found = (_trace(trace_id, spans) for trace_id, spans in every if any(map(search.finds, spans)))
    return _listing(list(islice(found, limit)), total=0)


def _tags(tags: Tags) -> list[object]:
    return [{"key": key, "type": _TYPES[type(value)], "value": value} for key, value in tags.items()]


def _trace(trace_id: str, spans: list[Exported]) -> object:
    processes: dict[str, object] = {}
    keys: dict[str, str] = {}  # by pod
    listed, by_id = [], {span.id: span for span in spans}
    for span in spans:
        key = keys.setdefault(span.pod.name if span.pod else "", f"p{len(keys) + 1}")
        processes[key] = {"serviceName": span.service, "tags": _tags(span.process)}
        start, duration = int((span.start + span.skew) * _MICROSECONDS), round((span.end - span.start) * 1e6)
        parents = [{"refType": "CHILD_OF", "traceID": trace_id, "spanID": span.parent}]
        events = [_tags({"event": text}) for text in span.messages]
        listed.append(
            {
                "traceID": trace_id,
                "spanID": span.id,
                "operationName": span.operation,
                "references": parents if span.parent else [],
                "startTime": start,
                "duration": duration,
                "tags": _tags(span.tags),
                "logs": [{"timestamp": start + duration, "fields": fields} for fields in events],
                "processID": key,
                "warnings": _warnings(span, by_id.get(span.parent)),
            }
        )
    return {"traceID": trace_id, "spans": listed, "processes": processes, "warnings": None}


def _warnings(span: Exported, parent: Exported | None) -> list[str] | None:
    if span.parent and not parent:
        return [f"invalid parent span IDs={span.parent}; skipping clock skew adjustment"]
    if parent and parent.skew != span.skew:
        return [
            f"clock skew adjustment disabled; not applying calculated delta of {parent.skew - span.skew}s"
        ]
    return None
