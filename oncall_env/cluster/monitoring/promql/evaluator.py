"""Running a query. Each node is worked out for all times at once, so its cost is known before it is paid."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import promql_parser as ast

from oncall_env.cluster.monitoring.metrics import METRICS
from oncall_env.cluster.monitoring.patterns import Matcher
from oncall_env.cluster.monitoring.promql.aggregations import aggregation
from oncall_env.cluster.monitoring.promql.functions import FUNCTIONS
from oncall_env.cluster.monitoring.promql.operators import Operator
from oncall_env.cluster.monitoring.promql.syntax import matchers_of, parser_errors, unwrapped
from oncall_env.cluster.monitoring.promql.values import (
    BadQuery,
    Matrix,
    TooCostly,
    Vector,
    vector_of,
    without,
)
from oncall_env.cluster.monitoring.promql.windows import WINDOW_FUNCTIONS, Window
from oncall_env.cluster.monitoring.series import (
    NAME,
    SCRAPE_SECONDS,
    Labels,
    Sample,
    Series,
    labels_of,
    series_of,
    ticks,
)
from oncall_env.cluster.objects import EMPTY
from oncall_env.cluster.world import Cluster

MOST_SAMPLES = 400_000  # that one query may touch
SUBQUERY_STEP = 30
_DEEPEST = 100
_MAKE_LABELS = ("label_replace", "label_join", "absent", "absent_over_time", "vector")

# The series in [start, end] of a metric that is made from other queries. It is also told how to `spend`.
Recorder: TypeAlias = Callable[[Cluster, float, float, Callable[[float], None]], list[Series]]
_Ranged: TypeAlias = ast.MatrixSelector | ast.SubqueryExpr
_Samples: TypeAlias = Callable[[float, float], list[Sample]]  # those in (start, end]


class Evaluator:
    """For one query. The parser has checked each node's type, so values are passed on as they come."""

    def __init__(
        self, cluster: Cluster, times: Sequence[float], recorded: Mapping[str, Recorder] = EMPTY
    ) -> None:
        self.echoes_query = False  # whether the query's own words may be in its result
        self._cluster = cluster
        self._times = times
        self._recorded = recorded
        self._spent = 0.0
        self._depth = 0

    def run(self, expr: ast.Expr) -> list[Any]:
        """A value for each time. Raises BadQuery or QueryFailed."""
        return self._evaluate(expr, self._times)

    def select(self, matchers: Sequence[Matcher], start: float, end: float) -> list[Series]:
        def wanted(labels: Labels) -> bool:
            named = dict(labels)
            return all(matcher.accepts(named.get(matcher.name, "")) for matcher in matchers)

        found: list[Series] = []
        of_names = [matcher for matcher in matchers if matcher.name == NAME]
        for name, record in self._recorded.items():
            if all(matcher.accepts(name) for matcher in of_names):
                found += [s for s in record(self._cluster, start, end, self._spend) if wanted(s.labels)]
        for name, metric in sorted(METRICS.items()):
            if all(matcher.accepts(name) for matcher in of_names):
                found += series_of(self._cluster, metric, wanted, start, end, self._spend)
        return found

    def _spend(self, samples: float) -> None:
        self._spent += samples
        if self._spent > MOST_SAMPLES:
            raise TooCostly

    def _evaluate(self, expr: ast.Expr, times: Sequence[float]) -> list[Any]:
        if self._depth > _DEEPEST:
            raise BadQuery("unsupported: a query nested as deeply as this")
        self._spend(len(times))
        self._depth += 1
        values = self._node(unwrapped(expr), times) if times else []
        self._depth -= 1
        self._spend(sum([len(value) for value in values if isinstance(value, dict)]))
        return values

    def _node(self, expr: ast.Expr, times: Sequence[float]) -> list[Any]:
        match expr:
            case ast.NumberLiteral() | ast.StringLiteral():
                self.echoes_query |= isinstance(expr, ast.StringLiteral)
                return [expr.val] * len(times)
            case ast.VectorSelector():
                return self._instant(expr, times)
            case ast.MatrixSelector() | ast.SubqueryExpr():
                return self._matrices(expr, times)
            case ast.UnaryExpr():
                return [_negated(value) for value in self._evaluate(expr.expr, times)]
            case ast.BinaryExpr():
                return list(
                    map(Operator(expr), self._evaluate(expr.lhs, times), self._evaluate(expr.rhs, times))
                )
            case ast.AggregateExpr():
                aggregate = aggregation(expr)
                parameters = self._evaluate(expr.param, times) if expr.param else [0.0] * len(times)
                return list(map(aggregate, self._evaluate(expr.expr, times), parameters))
            case ast.Call():
                return self._call(expr.func.name, expr.args, times)
        raise BadQuery(f"unsupported expression '{expr}'")

    def _call(self, name: str, args: list[ast.Expr], times: Sequence[float]) -> list[Any]:
        self.echoes_query |= name in _MAKE_LABELS
        if name == "time":
            return [float(time) for time in times]
        if name in WINDOW_FUNCTIONS:
            return self._over_windows(name, args, times)
        if name == "absent":
            return _absences(args[0], self._evaluate(args[0], times))
        if name == "absent_over_time":
            return _absences(args[0], self._over_windows("last_over_time", args, times))
        if name not in FUNCTIONS:
            raise BadQuery(f"unsupported function '{name}'")
        return list(map(FUNCTIONS[name], *[self._evaluate(arg, times) for arg in args]))

    def _shifted(self, expr: ast.VectorSelector | _Ranged, times: Sequence[float]) -> list[float]:
        """The times that a selector looks at, after its `@` and its `offset`."""
        holder = expr.vector_selector if isinstance(expr, ast.MatrixSelector) else expr
        with parser_errors():
            offset = holder.offset.total_seconds() if holder.offset else 0
            if at := holder.at:
                edge = self._times[0 if at.type == ast.AtModifierType.Start else -1]
                times = [at.at.timestamp() if at.at else edge] * len(times)
        return [time - offset for time in times]

    def _instant(self, selector: ast.VectorSelector, times: Sequence[float]) -> list[Vector]:
        moments = self._shifted(selector, times)
        found = self.select(matchers_of(selector), moments[0], moments[-1])
        self._spend(len(found) * len(times))
        return [{s.labels: value for s in found if (value := s.at(moment)) is not None} for moment in moments]

    def _sampled(self, expr: _Ranged, ends: list[float]) -> list[tuple[Labels, _Samples]]:
        length = _length(expr)
        if isinstance(expr, ast.MatrixSelector):
            found = self.select(matchers_of(expr.vector_selector), ends[0] - length, ends[-1])
            self._spend(len(found) * len(ends) * (1 + length / SCRAPE_SECONDS))
            return [(series.labels, series.samples) for series in found]
        with parser_errors():
            step = expr.step.total_seconds() if expr.step else SUBQUERY_STEP
        self._spend((ends[-1] - ends[0] + length) / step)
        moments = ticks(ends[0] - length, ends[-1], step)
        matrix = as_matrix(moments, self._evaluate(expr.expr, moments))
        self._spend(len(matrix) * len(ends) * (1 + length / step))
        return [(labels, _slicer(samples)) for labels, samples in matrix.items()]

    def _matrices(self, expr: _Ranged, times: Sequence[float]) -> list[Matrix]:
        ends, length = self._shifted(expr, times), _length(expr)
        sampled = self._sampled(expr, ends)
        return [{key: found for key, read in sampled if (found := read(end - length, end))} for end in ends]

    def _over_windows(self, name: str, args: list[ast.Expr], times: Sequence[float]) -> list[Vector]:
        expr = unwrapped(args[name == "quantile_over_time"])
        assert isinstance(expr, ast.MatrixSelector | ast.SubqueryExpr)
        ends, length = self._shifted(expr, times), _length(expr)
        if name in ("rate", "increase") and isinstance(expr, ast.MatrixSelector):
            found = self.select(matchers_of(expr.vector_selector), ends[0] - length, ends[-1])
            if all(series.metric.is_counter for series in found):
                self._spend(len(found) * len(ends))
                return list(_increases(found, ends, length, length if name == "rate" else 1))
        scalar = args[name == "predict_linear"] if len(args) > 1 else None
        parameters = self._evaluate(scalar, times) if scalar else [0.0] * len(times)
        function, sampled = WINDOW_FUNCTIONS[name], self._sampled(expr, ends)
        if name != "last_over_time":
            sampled = [(without(labels), read) for labels, read in sampled]
        return [
            vector_of(
                (labels, value)
                for labels, read in sampled
                if (samples := read(end - length, end))
                and (value := function(Window(samples, end - length, end, time, parameter))) is not None
            )
            for time, end, parameter in zip(times, ends, parameters, strict=True)
        ]


def as_matrix(times: Sequence[float], values: Sequence[Any]) -> Matrix:
    """The series that a query's values at several times make."""
    matrix: Matrix = {}
    for time, value in zip(times, values, strict=True):
        for labels, number in value.items() if isinstance(value, dict) else [((), value)]:
            matrix.setdefault(labels, []).append((time, number))
    return dict(sorted(matrix.items()))


def _length(expr: _Ranged) -> float:
    with parser_errors():
        assert expr.range
        return expr.range.total_seconds()


def _slicer(samples: list[Sample]) -> _Samples:
    times = [time for time, _ in samples]
    return lambda start, end: samples[bisect_right(times, start) : bisect_right(times, end)]


def _increases(found: list[Series], ends: list[float], length: float, per: float) -> Iterator[Vector]:
    nameless = [(without(series.labels), series.increase) for series in found]
    for end in ends:
        yield vector_of(
            (labels, grown / per)
            for labels, increase in nameless
            if (grown := increase(end - length, end)) is not None
        )


def _negated(value: float | Vector) -> float | Vector:
    if isinstance(value, dict):
        return vector_of((without(labels), -number) for labels, number in value.items())
    return -value


def _absences(expr: ast.Expr, vectors: list[Vector]) -> list[Vector]:
    """The answer has the labels that a plain selector asked for by equality, and in no other way."""
    expr = unwrapped(expr)
    expr = expr.vector_selector if isinstance(expr, ast.MatrixSelector) else expr
    matchers = matchers_of(expr) if isinstance(expr, ast.VectorSelector) else []
    names = [matcher.name for matcher in matchers]
    asked = {m.name: m.value for m in matchers if m.operator == "=" and names.count(m.name) == 1}
    return [{} if vector else {without(labels_of(asked)): 1.0} for vector in vectors]
