"""promtool's `query` commands."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from oncall_env.cluster.monitoring.web import parse_time
from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.api_client import CallFailed, call, label_set
from oncall_env.commands.options import Options, UsageError, dashed
from oncall_env.commands.registry import Invocation, cluster_command
from oncall_env.common.units import MINUTE

_USAGE = """\
usage: promtool query [-o promql|json] <command> [<flags>] <server> [<args> ...]

Commands:
  query instant [--time=TIME] <server> <expr>
  query range [--start=TIME] [--end=TIME] [--step=DURATION] <server> <expr>
  query series --match=SELECTOR [--start=TIME] [--end=TIME] <server>
  query labels [--match=SELECTOR] [--start=TIME] [--end=TIME] <server> <name>

The server is http://prometheus:9090. A time is RFC 3339 or seconds since the epoch.
"""
_RANGE_SECONDS, _RANGE_POINTS = 5 * MINUTE, 250  # unless it is told


class _Query(NamedTuple):
    flags: tuple[str, ...]
    operands: tuple[str, ...]
    path: str
    lines: Callable[[Any], Iterator[str]]


def _series_name(metric: dict[str, str]) -> str:
    labels = {name: value for name, value in metric.items() if name != "__name__"}
    name = metric.get("__name__", "")
    return name + label_set(labels) if labels or not name else name


def _result_lines(data: Any) -> Iterator[str]:
    kind, result = data["resultType"], data["result"]
    if kind in ("scalar", "string"):
        yield f"scalar: {result[1]} @[{result[0]}]" if kind == "scalar" else result[1]
    elif not result:
        yield ""
    elif kind == "vector":
        for row in result:
            yield f"{_series_name(row['metric'])} => {row['value'][1]} @[{row['value'][0]}]"
    else:
        for row in result:
            yield f"{_series_name(row['metric'])} =>"
            yield from (f"{value} @[{time}]" for time, value in row["values"])


_QUERIES = {
    "instant": _Query(("time",), ("server", "expr"), "query", _result_lines),
    "range": _Query(("start", "end", "step"), ("server", "expr"), "query_range", _result_lines),
    "series": _Query(("match", "start", "end"), ("server",), "series", lambda sets: map(label_set, sets)),
    "labels": _Query(("match", "start", "end"), ("server", "name"), "label/{}/values", iter),
}


@cluster_command("promtool", "h|help version o|format= time= start= end= step= match=")
def promtool(run: Invocation, station: Workstation) -> None:
    if "version" in run.options:
        from oncall_env.cluster.monitoring.prometheus import VERSION

        run.print(f"promtool, version {VERSION}")
    elif "h" in run.options or run.operands[:1] in ([], ["help"]):
        run.write(_USAGE)
    else:
        try:
            _ask(run, _checked(run.options), station.clock.now)
        except CallFailed as error:
            run.warn(f"query error: {error}")
            run.exit_code = 1


def _misuse(message: str) -> UsageError:
    return UsageError(f"error: {message}, try --help")


def _checked(options: Options) -> _Query:
    words, given = options.operands[:2], options.operands[2:]
    if words[0] != "query" or words[-1] not in _QUERIES:
        raise UsageError(f"unsupported command '{' '.join(words)}': there is query {', '.join(_QUERIES)}")
    query = _QUERIES[words[1]]
    for flag, _ in options.given:
        if flag not in ("o", *query.flags):
            raise _misuse(f"unknown long flag '{dashed(flag)}'")
    if len(given) < len(query.operands):
        raise _misuse(f"required argument '{query.operands[len(given)]}' not provided")
    if len(given) > len(query.operands):
        raise _misuse(f"unexpected {given[len(query.operands)]}")
    if words[1] == "series" and "match" not in options:
        raise _misuse("required flag --match not provided")
    if options.value("o", "promql") not in ("promql", "json"):
        raise _misuse(f"enum value must be one of promql,json, got '{options.value('o')}'")
    return query


def _form(options: Options, query: _Query, now: int) -> dict[str, object]:
    times: dict[str, float] = {}
    for flag in ("time", "start", "end"):
        try:
            times |= {flag: parse_time(options.value(flag))} if flag in options else {}
        except ValueError as error:
            which = "evaluation" if flag == "time" else flag
            raise UsageError(f"error parsing {which} time: {error}") from None
    form: dict[str, object] = {**times, "match[]": options.values("match")}
    if "expr" in query.operands:
        form["query"] = options.operands[-1]
    if "step" in query.flags:
        end = times.get("end", now)
        start = times.get("start", end - _RANGE_SECONDS)
        form |= {
            "start": start,
            "end": end,
            "step": options.value("step") or max(1, (end - start) // _RANGE_POINTS),
        }
    return form


def _ask(run: Invocation, query: _Query, now: int) -> None:
    server, form = run.operands[2].rstrip("/"), urlencode(_form(run.options, query, now), doseq=True)
    url = f"{server}/api/v1/{query.path.format(quote(run.operands[-1]))}"
    reply = call(run, "POST", url, form) if "expr" in query.operands else call(run, "GET", f"{url}?{form}")
    if not isinstance(reply.data, dict) or "status" not in reply.data:
        raise CallFailed(f"client_error: client error: {reply.status}")
    if "error" in reply.data:
        raise CallFailed(f"{reply.data['errorType']}: {reply.data['error']}")
    data, run.reports = reply.data["data"], reply.is_report
    if run.options.value("o") == "json":
        run.print(json.dumps(data["result"] if "expr" in query.operands else data, separators=(",", ":")))
    else:
        run.write("".join(f"{line}\n" for line in query.lines(data)))
