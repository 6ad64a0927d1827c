"""The alerting rules, and what they make of the metrics. They report symptoms, never causes."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from oncall_env.cluster.monitoring.promql.evaluator import Evaluator
from oncall_env.cluster.monitoring.promql.syntax import parse
from oncall_env.cluster.monitoring.promql.values import Vector
from oncall_env.cluster.monitoring.series import NAME, Labels, Series, gauge, labels_of, ticks
from oncall_env.cluster.world import Cluster
from oncall_env.common.units import HOUR, MINUTE

INTERVAL = 15  # seconds between evaluations
ALERTS = gauge("ALERTS", "The alerts that are pending or firing.", lambda _: ())
_LONGEST_LOOK_BACK = 2 * HOUR  # for when an alert began
_LOOK_BACK_STEP = 5 * MINUTE

_parsed = cache(parse)


class AlertRule(NamedTuple):
    name: str
    severity: str
    query: str
    seconds: int  # that the query must hold for
    summary: str  # formatted with the labels
    description: str  # formatted with the value

    def labels_for(self, labels: Labels) -> Labels:
        return labels_of({**dict(labels), "alertname": self.name, "severity": self.severity})


RULES = (
    AlertRule(
        "UserRequestsFailing",
        "critical",
        'sum by (namespace) (rate(client_requests_total{service="loadbalancer",result!="ok"}[1m]))'
        ' / sum by (namespace) (rate(client_requests_total{service="loadbalancer"}[1m])) > 0.02',
        30,
        "Users' requests are failing at the load balancer",
        "{:.1%} of requests failed in the last minute.",
    ),
    AlertRule(
        "HighErrorRate",
        "warning",
        'sum by (namespace, service) (rate(http_requests_total{code!="200"}[1m]))'
        " / sum by (namespace, service) (rate(http_requests_total[1m])) > 0.05",
        MINUTE,
        "{service} answers over 5% of requests with an error",
        "{:.1%} of requests failed in the last minute.",
    ),
    AlertRule(
        "HighLatency",
        "warning",
        "sum by (namespace, service) (rate(http_request_duration_seconds_sum[1m]))"
        " / sum by (namespace, service) (rate(http_request_duration_seconds_count[1m])) > 0.25",
        MINUTE,
        "{service} takes over 250ms to answer",
        "Requests took {:.2f}s on average in the last minute.",
    ),
    AlertRule(
        "PodsNotReady",
        "warning",
        "count by (namespace, container) (kube_pod_container_status_ready == 0)",
        3 * MINUTE,
        "{container} has pods that are not ready",
        "Pods that are not ready: {:.0f}.",
    ),
    AlertRule(
        "PodsRestarting",
        "warning",
        "sum by (namespace, container) (increase(kube_pod_container_status_restarts_total[10m])) > 1"
        " and on (namespace, container) kube_pod_container_status_restarts_total > 0",
        0,
        "{container} has pods that keep restarting",
        "There were {:.0f} restarts in the last 10 minutes.",
    ),
)


class Alert(NamedTuple):
    rule: AlertRule
    labels: Labels
    value: float
    active_at: int
    checked_at: int

    @property
    def fires_at(self) -> int:
        return self.active_at + self.rule.seconds

    @property
    def is_firing(self) -> bool:
        return self.fires_at <= self.checked_at

    @property
    def annotations(self) -> dict[str, str]:
        return {
            "description": self.rule.description.format(self.value),
            "summary": self.rule.summary.format_map(dict(self.labels)),
        }


def _results(cluster: Cluster, rule: AlertRule, times: list[float]) -> list[Vector]:
    return Evaluator(cluster, times).run(_parsed(rule.query))


def active(cluster: Cluster) -> list[Alert]:
    """Those that were pending or firing at the last evaluation."""
    checked = cluster.now - cluster.now % INTERVAL
    alerts = []
    for rule in RULES:
        [vector] = _results(cluster, rule, [checked])
        began = _beginnings(cluster, rule, set(vector), checked)
        alerts += [Alert(rule, rule.labels_for(key), vector[key], began[key], checked) for key in vector]
    return alerts


def _beginnings(cluster: Cluster, rule: AlertRule, unbroken: set[Labels], checked: int) -> dict[Labels, int]:
    began = dict.fromkeys(unbroken, checked)
    for end in range(checked, checked - _LONGEST_LOOK_BACK, -_LOOK_BACK_STEP):
        if not unbroken:
            break
        times = ticks(end - _LOOK_BACK_STEP, end, INTERVAL)
        for time, vector in zip(reversed(times), reversed(_results(cluster, rule, times)), strict=True):
            unbroken = unbroken & vector.keys()
            began |= dict.fromkeys(unbroken, int(time))
    return began


def as_series(cluster: Cluster, start: float, end: float, spend: Callable[[float], None]) -> list[Series]:
    """The metric ALERTS. No alert is older than the first frame."""
    found: dict[Labels, Series] = {}
    start, end = max(start, cluster.born), min(end, cluster.now)
    spend(max(0, end - start) * len(cluster.workloads))  # many series of each, at every evaluation
    for rule in RULES:
        times = ticks(start - rule.seconds - INTERVAL, end, INTERVAL)
        began: dict[Labels, float] = {}
        for time, vector in zip(times, _results(cluster, rule, times), strict=True):
            began = {key: began.get(key, time) for key in vector}
            for key, since in began.items() if time + INTERVAL > start else ():
                state = "firing" if time - since >= rule.seconds else "pending"
                labels = labels_of({**dict(rule.labels_for(key)), NAME: ALERTS.name, "alertstate": state})
                if labels not in found:
                    found[labels] = Series(ALERTS, labels, cluster.now)
                found[labels].extend(time, time + INTERVAL, _one)
    return [found[labels] for labels in sorted(found)]


def _one(time: float) -> float:
    return 1
