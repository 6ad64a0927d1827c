import re
from pathlib import Path

import pytest

from oncall_env.cluster.monitoring import alerts, prometheus
from oncall_env.cluster.monitoring.metrics import METRICS
from oncall_env.cluster.monitoring.web import Ask
from oncall_env.cluster.provision.shop import ShopRole

DOCS = Path(__file__).parents[3] / "docs/monitoring.md"


@pytest.fixture
def data(get):
    def ask(path, form=None):
        status, body = get(prometheus, f"/api/v1/{path}", form)
        assert (status, body["status"]) == (200, "success")
        return body["data"]

    return ask


def test_a_range_shows_when_a_service_went_down(data, shop, outage):
    text = f'kube_deployment_status_replicas_ready{{deployment="{shop[ShopRole.PAYMENTS]}"}} > bool 0'
    found = data("query_range", {"query": text, "start": outage - 60, "end": outage + 59, "step": "30s"})
    assert found["resultType"] == "matrix"
    assert found["result"][0]["values"] == [
        [outage - 60, "1"],
        [outage - 30, "1"],
        [outage, "0"],
        [outage + 30, "0"],
    ]


def test_a_range_selector_gives_the_scrapes(data):
    [row] = data("query", {"query": "cache_hit_ratio[1m]"})["result"]
    assert [(time % 15, value) for time, value in row["values"]] == [(0, "0.92")] * 4


def test_series_and_labels_can_be_found_out(data, shop):
    assert data("label/__name__/values") == sorted([*METRICS, "ALERTS"])
    assert data("labels", {"match[]": "cache_hit_ratio"}) == ["__name__", "namespace", "service"]
    assert data("label/service/values", {"match[]": "cache_hit_ratio"}) == [shop[ShopRole.CACHE]]
    assert len(data("series", {"match[]": "up", "limit": 3})) == 3
    [described] = data("metadata")["http_request_duration_seconds"]
    assert described["type"] == "histogram"


def test_targets_are_the_pods_and_the_nodes(data, cluster):
    targets = data("targets")["activeTargets"]
    assert len(targets) == len([*cluster.all_pods(), *cluster.nodes])
    assert {target["health"] for target in targets} == {"up"}


def test_rules_alerts_and_the_alerts_metric_agree(data, query, outage):
    [group] = data("rules")["groups"]
    firing = {rule["name"] for rule in group["rules"] if rule["state"] == "firing"}
    assert firing == {"UserRequestsFailing", "HighErrorRate"}
    assert {alert["labels"]["alertname"] for alert in data("alerts")["alerts"]} == firing
    assert set(query('count by (alertname) (ALERTS{alertstate="firing"})')) == firing
    assert set(data("label/alertname/values")) == firing
    assert {rule["name"] for rule in group["rules"] if query(rule["query"])} == firing


def test_rules_can_be_filtered(data):
    [group] = data("rules", {"rule_name[]": "HighLatency"})["groups"]
    assert [rule["name"] for rule in group["rules"]] == ["HighLatency"]
    assert data("rules", {"type": "record"}) == {"groups": []}


@pytest.mark.parametrize(
    ("path", "form", "complaint"),
    [
        ("query", {}, "no expression found"),
        ("query", {"query": "up", "time": "now"}, 'cannot parse "now" to a valid timestamp'),
        ("query", {"query": "up", "lookback_delta": "1h"}, "unsupported parameter 'lookback_delta'"),
        ("query_range", {"query": "up", "start": 9, "end": 1, "step": 1}, "must not be before start"),
        ("query_range", {"query": "up", "start": 1, "end": 9, "step": 0}, "zero or negative"),
        ("query_range", {"query": "up", "start": 1, "end": 99_999, "step": 1}, "11,000 points"),
        ("query_range", {"query": "up[1m]", "start": 1, "end": 9, "step": 1}, "range vector"),
        ("query_range", {"query": "up", "start": 1, "end": 9, "step": "1e999"}, "a valid duration"),
        ("series", {}, "no match[] parameter"),
        ("rules", {"type": "x"}, 'not supported value "x"'),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(get, path, form, complaint):
    status, body = get(prometheus, f"/api/v1/{path}", form)
    assert (status, body["errorType"]) == (400, "bad_data")
    assert complaint in body["error"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/-/ready", 200),
        ("GET", "/x", 404),
        ("POST", "/api/v1/alerts", 405),
        ("GET", "/federate", 501),
    ],
)
def test_other_paths_and_methods(cluster, method, path, status):
    assert prometheus.answer(cluster, Ask(method, path)).status == status


def test_the_docs_name_every_metric_and_alert():
    named = set(re.findall(r"`(\w+)`", DOCS.read_text(encoding="utf-8")))
    assert {*METRICS, *(rule.name for rule in alerts.RULES)} <= named
