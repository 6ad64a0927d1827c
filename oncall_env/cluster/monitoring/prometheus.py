"""Prometheus' HTTP API."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import promql_parser as ast

from oncall_env.cluster.monitoring import alerts, web
from oncall_env.cluster.monitoring.metrics import METRICS
from oncall_env.cluster.monitoring.patterns import Matcher
from oncall_env.cluster.monitoring.promql.evaluator import Evaluator, as_matrix
from oncall_env.cluster.monitoring.promql.syntax import matchers_of, parse, unwrapped
from oncall_env.cluster.monitoring.promql.values import BadQuery, Matrix, QueryFailed, TooCostly, number_text
from oncall_env.cluster.monitoring.series import NAME, SCRAPE_SECONDS, Labels
from oncall_env.cluster.monitoring.web import Answer, Ask
from oncall_env.cluster.world import Cluster
from oncall_env.common.times import rfc3339
from oncall_env.common.units import HOUR

VERSION = "3.5.0"
_MOST_STEPS = 11_000
_MOST_POINTS = 50_000  # in one answer
_LISTED_FOR = 2 * HOUR  # how far back the lists of series and labels look, unless they are told
_RECORDED = {alerts.ALERTS.name: alerts.as_series}
_LABEL_VALUES = re.compile(r"/api/v1/label/[^/]+/values")


def answer(cluster: Cluster, ask: Ask) -> Answer:
    if ask.path in ("/-/healthy", "/-/ready"):
        return Answer(200, f"Prometheus Server is {ask.path[3:].title()}.\n", web.TEXT)
    route = _ROUTES.get(_LABEL_VALUES.sub("/api/v1/label/NAME/values", ask.path))
    if not route:
        known = ask.path.startswith("/api/v1/") or ask.path in ("/", "/graph", "/metrics", "/federate")
        return web.unsupported(f"{ask.path}; there are {', '.join(_ROUTES)}") if known else web.NOT_FOUND
    if ask.method != "GET" and not (ask.method == "POST" and route.takes_forms):
        return web.WRONG_METHOD
    try:
        ask.allow(route.parameters)
    except ValueError as error:
        return _failure(400, "bad_data", error)
    try:
        return route.answer(cluster, ask)
    except BadQuery as error:
        return _failure(400, "bad_data", error)
    except QueryFailed as error:
        return _failure(422, "execution", error)


def _failure(status: int, kind: str, error: Exception) -> Answer:
    return web.as_json({"status": "error", "errorType": kind, "error": str(error)}, status)


def _success(data: object, is_report: bool = True) -> Answer:
    return web.as_json({"status": "success", "data": data}, is_report=is_report)


@contextmanager
def _parameter(name: str, complaint: str = "") -> Iterator[None]:
    try:
        yield
    except (BadQuery, ValueError) as error:
        raise BadQuery(f'invalid parameter "{name}": {complaint or error}') from None


def _time(ask: Ask, name: str, default: float | None = None) -> float:
    text = ask.value(name)
    with _parameter(name):
        return web.parse_time(text) if text or default is None else default


def _step(ask: Ask) -> float:
    text = ask.value("step")
    with _parameter("step", f'cannot parse "{text}" to a valid duration'):
        is_number = re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]*)?", text)
        step = round(float(text) if is_number else web.parse_duration(text), 3)
    if step <= 0:
        raise BadQuery(
            'invalid parameter "step": zero or negative query resolution step widths are not accepted. '
            "Try a positive integer"
        )
    return step


def _limited(ask: Ask, items: list[Any]) -> list[Any]:
    text = ask.value("limit") or "0"
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise BadQuery('invalid parameter "limit": limit must be a non-negative integer')
    return items[: int(text) or None]


def _expression(ask: Ask) -> ast.Expr:
    with _parameter("query"):
        return unwrapped(parse(ask.value("query")))


def _point(time: float, value: float | str) -> list[object]:
    return [
        round(time, 3) if time % 1 else int(time),
        value if isinstance(value, str) else number_text(value),
    ]


def _rows(matrix: Matrix) -> list[object]:
    if sum(map(len, matrix.values())) > _MOST_POINTS:
        raise TooCostly
    return [{"metric": dict(key), "values": [_point(*s) for s in samples]} for key, samples in matrix.items()]


def _query(cluster: Cluster, ask: Ask) -> Answer:
    time, expr = _time(ask, "time", cluster.now), _expression(ask)
    evaluator = Evaluator(cluster, [time], _RECORDED)
    [value] = evaluator.run(expr)
    if isinstance(expr, ast.MatrixSelector | ast.SubqueryExpr):
        kind, result = "matrix", _limited(ask, _rows(value))
    elif isinstance(value, dict):
        rows = [{"metric": dict(labels), "value": _point(time, number)} for labels, number in value.items()]
        kind, result = "vector", _limited(ask, rows)
    else:
        kind, result = "string" if isinstance(value, str) else "scalar", _point(time, value)
    return _success(
        {"resultType": kind, "result": result}, isinstance(value, dict) and not evaluator.echoes_query
    )


def _query_range(cluster: Cluster, ask: Ask) -> Answer:
    start, end = _time(ask, "start"), _time(ask, "end")
    if end < start:
        raise BadQuery('invalid parameter "end": end timestamp must not be before start time')
    step = _step(ask)
    if (steps := round(1000 * (end - start)) // round(1000 * step)) > _MOST_STEPS:
        raise BadQuery(
            "exceeded maximum resolution of 11,000 points per timeseries. "
            "Try decreasing the query resolution (?step=XX)"
        )
    expr = _expression(ask)
    if isinstance(expr, ast.MatrixSelector | ast.SubqueryExpr | ast.StringLiteral):
        kind = "string" if isinstance(expr, ast.StringLiteral) else "range vector"
        raise BadQuery(f'invalid expression type "{kind}" for range query, must be Scalar or instant Vector')
    times = [start + count * step for count in range(steps + 1)]
    evaluator = Evaluator(cluster, times, _RECORDED)
    values = evaluator.run(expr)
    data = {"resultType": "matrix", "result": _limited(ask, _rows(as_matrix(times, values)))}
    return _success(data, isinstance(values[0], dict) and not evaluator.echoes_query)


def _matchers(text: str) -> list[Matcher]:
    with _parameter("match[]"):
        if not isinstance(selector := parse(text), ast.VectorSelector):
            raise BadQuery("parse error: expected a series selector")
        return matchers_of(selector)


def _label_sets(cluster: Cluster, ask: Ask) -> list[Labels]:
    end = _time(ask, "end", cluster.now)
    start = _time(ask, "start", min(end, cluster.now) - _LISTED_FOR)
    evaluator = Evaluator(cluster, [end], _RECORDED)
    selections = [evaluator.select(_matchers(text), start, end) for text in ask.values("match[]")]
    found = selections or [evaluator.select([], start, end)]
    return sorted({series.labels for selection in found for series in selection})


def _series(cluster: Cluster, ask: Ask) -> Answer:
    if not ask.values("match[]"):
        raise BadQuery("no match[] parameter provided")
    return _success(_limited(ask, [dict(labels) for labels in _label_sets(cluster, ask)]))


def _labels(cluster: Cluster, ask: Ask) -> Answer:
    names = {name for labels in _label_sets(cluster, ask) for name, _ in labels}
    return _success(_limited(ask, sorted(names)))


def _label_values(cluster: Cluster, ask: Ask) -> Answer:
    wanted = ask.path.split("/")[-2]
    if wanted == NAME and not ask.values("match[]"):  # the usual first question, and it needs no series
        return _success(_limited(ask, sorted([*METRICS, *_RECORDED])))
    values = {value for labels in _label_sets(cluster, ask) for name, value in labels if name == wanted}
    return _success(_limited(ask, sorted(values)))


def _metadata(cluster: Cluster, ask: Ask) -> Answer:
    described = {}
    for name, metric in sorted(METRICS.items()):
        family = re.sub(r"(?<=_seconds)_(bucket|count|sum)$", "", name)
        kind = "histogram" if family != name else "counter" if metric.is_counter else "gauge"
        if ask.value("metric") in ("", family):
            described[family] = [{"type": kind, "help": metric.help, "unit": ""}]
    return _success(dict(_limited(ask, list(described.items()))))


def _targets(cluster: Cluster, ask: Ask) -> Answer:
    targets = []
    for labels, is_up in Evaluator(cluster, [cluster.now]).run(parse("up"))[0].items():
        named = {name: value for name, value in labels if name != NAME}
        url = f"http://{named['instance']}/metrics"
        target = {
            "labels": named,
            "scrapePool": named["job"],
            "scrapeUrl": url,
            "lastError": "" if is_up else f'Get "{url}": {_scrape_error(cluster, named["pod"])}',
            "lastScrape": rfc3339(cluster.now),
            "health": "up" if is_up else "down",
            "scrapeInterval": f"{SCRAPE_SECONDS}s",
        }
        if ask.value("scrapePool") in ("", named["job"]) and ask.value("state") != "dropped":
            targets.append(target)
    return _success({"activeTargets": targets, "droppedTargets": []})


def _scrape_error(cluster: Cluster, name: str) -> str:
    pod = cluster.find_pod(name)
    is_cut_off = pod and not cluster.nodes[pod.node].has_routes
    return "context deadline exceeded" if is_cut_off else "connect: connection refused"


def _alert(alert: alerts.Alert) -> object:
    return {
        "labels": dict(alert.labels),
        "annotations": alert.annotations,
        "state": "firing" if alert.is_firing else "pending",
        "activeAt": rfc3339(alert.active_at),
        "value": f"{alert.value:e}",
    }


def _alerts(cluster: Cluster, ask: Ask) -> Answer:
    return _success({"alerts": [_alert(alert) for alert in alerts.active(cluster)]})


def _rules(cluster: Cluster, ask: Ask) -> Answer:
    if ask.value("type") not in ("", "alert", "record"):
        raise BadQuery(f'invalid parameter "type": not supported value "{ask.value("type")}"')
    names = ask.values("rule_name[]")
    wanted = [r for r in alerts.RULES if ask.value("type") != "record" and (r.name in names or not names)]
    active, rules = alerts.active(cluster), []
    for rule in wanted:
        own = [alert for alert in active if alert.rule is rule]
        rules.append(
            {
                "state": "firing" if any(a.is_firing for a in own) else "pending" if own else "inactive",
                "name": rule.name,
                "query": rule.query,
                "duration": rule.seconds,
                "labels": {"severity": rule.severity},
                "annotations": {"summary": re.sub(r"\{(\w+)\}", r"{{ $labels.\1 }}", rule.summary)},
                "alerts": [_alert(alert) for alert in own],
                "health": "ok",
                "type": "alerting",
            }
        )
    group = {"name": "symptoms", "file": "/etc/prometheus/rules.yml", "rules": rules}
    return _success({"groups": [{**group, "interval": alerts.INTERVAL}] if rules else []})


class _Route(NamedTuple):
    answer: Callable[[Cluster, Ask], Answer]
    parameters: str = ""
    takes_forms: bool = False


# A query takes no simulated time, so it meets any timeout.
_ROUTES = {
    "/api/v1/query": _Route(_query, "query time limit timeout", takes_forms=True),
    "/api/v1/query_range": _Route(_query_range, "query start end step limit timeout", takes_forms=True),
    "/api/v1/series": _Route(_series, "match[] start end limit", takes_forms=True),
    "/api/v1/labels": _Route(_labels, "match[] start end limit", takes_forms=True),
    "/api/v1/label/NAME/values": _Route(_label_values, "match[] start end limit"),
    "/api/v1/metadata": _Route(_metadata, "metric limit"),
    "/api/v1/targets": _Route(_targets, "state scrapePool"),
    "/api/v1/alerts": _Route(_alerts),
    "/api/v1/rules": _Route(_rules, "type rule_name[]"),
    "/api/v1/status/buildinfo": _Route(lambda *_: _success({"version": VERSION})),
}
