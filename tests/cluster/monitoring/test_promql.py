import math

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.monitoring import prometheus
from oncall_env.cluster.monitoring.metrics import METRICS
from oncall_env.cluster.monitoring.promql.statistics import bucket_quantile
from oncall_env.cluster.monitoring.promql.windows import WINDOW_FUNCTIONS, Window
from oncall_env.cluster.provision.shop import ShopRole

USERS = 'client_requests_total{service="loadbalancer"}'


def made(**values):
    """A vector with one series for each keyword, which becomes its label `k`."""
    series = (f'label_replace(vector({value}), "k", "{key}", "", "")' for key, value in values.items())
    return f"({' or '.join(series)})"


ABC = made(a=1, b=2, c=6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2 % 7", 1),
        ("1 / 0", math.inf),
        ("2 > bool 1", 1),
        (f"scalar(sum({ABC}))", 9),
        (f"{ABC} * 2", {"a": 2, "b": 4, "c": 12}),
        (f"1 < {ABC}", {"b": 2, "c": 6}),
        (f"{ABC} > bool 1", {"a": 0, "b": 1, "c": 1}),
        (f"{ABC} / {made(b=4, d=1)}", {"b": 0.5}),
        (f"{ABC} / on () group_left sum({ABC}) * 9", {"a": 1, "b": 2, "c": 6}),
        (f"{ABC} and {made(b=0)}", {"b": 2}),
        (f"{ABC} unless {made(b=0)}", {"a": 1, "c": 6}),
        (f"{made(a=1)} or {made(a=5, b=5)}", {"a": 1, "b": 5}),
        (f"avg({ABC})", {"": 3}),
        (f"count without (k) ({ABC})", {"": 3}),
        (f"quantile(0.75, {ABC})", {"": 4}),
        (f"topk(2, {ABC})", {"c": 6, "b": 2}),
        (f"clamp({ABC}, 2, 3)", {"a": 2, "b": 2, "c": 3}),
        (f'label_replace({made(ab=1)}, "k", "$2$1", "k", "(.)(.)")', {"ba": 1}),
        ('absent(nothing{a="b", c=~"d"})', {"b": 1}),
        ("absent(up)", {}),
        ("count_over_time(vector(1)[5m:1m])", {"": 5}),
    ],
)
def test_operators_and_functions(query, text, expected):
    assert query(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("increase", 80), ("irate", 2), ("resets", 1), ("changes", 3), ("idelta", 30), ("max_over_time", 120)],
)
def test_functions_of_a_counter_that_was_reset(name, expected):
    window = Window([(15, 100), (30, 120), (45, 10), (60, 40)], 0, 60, 60, 0)
    assert WINDOW_FUNCTIONS[name](window) == pytest.approx(expected)


@pytest.mark.parametrize(("share", "expected"), [(0.25, 0.05), (0.7, 0.55), (0.99, 1)])
def test_a_quantile_is_interpolated_within_its_bucket(share, expected):
    assert bucket_quantile(share, {0.1: 50, 1: 90, math.inf: 100}) == pytest.approx(expected)


def test_a_regular_expression_must_match_the_whole_value(query, shop):
    edge = shop[ShopRole.EDGE]
    assert list(query(f'count by (job) (up{{job=~"{edge[:-1]}."}})')) == [edge]
    assert not query(f'up{{job=~"{edge[:-1]}"}}')


@pytest.mark.parametrize("name", METRICS)
def test_a_healthy_shop_has_every_metric_that_tells_of_no_failure(query, name):
    assert query(f"count({name})") or name.endswith("_reason")


def test_the_rate_of_requests_is_the_users_rate(query, cluster):
    assert query(f"sum(rate({USERS}[5m]))")[""] == pytest.approx(cluster.user_rate, rel=1e-4)
    assert query(f"sum(irate({USERS}[1m]))")[""] == pytest.approx(cluster.user_rate, rel=0.01)


def test_the_past_stays_as_it_was(query, cluster, outage):
    refused = 'sum(rate(client_requests_total{result="refused"}[1m]%s))'
    now = query(refused % "")[""]
    assert now > 1
    assert query(refused % "", time=outage + 120)[""] == pytest.approx(now)
    assert not query(refused % " offset 6m")
    assert not query(refused % f" @ {outage - 1}")


def test_a_counter_begins_again_with_its_pod(query, cluster, shop):
    web = shop[ShopRole.WEB]
    served = f'http_requests_total{{service="{web}"}}'
    rate, before = query(f"sum(rate({served}[10m]))")[""], query(f"sum({served})")[""]
    cluster.advance(1)
    operations.restart(cluster, web)
    cluster.advance(300)
    assert query(f"sum({served})")[""] < 300 * rate < before
    assert query(f"sum(rate({served}[10m]))")[""] == pytest.approx(rate, rel=0.01)


def test_a_pod_that_is_gone_has_no_series(query, shop, outage):
    up = f'up{{job="{shop[ShopRole.PAYMENTS]}"}}'
    assert not query(up)
    assert set(query(f"{up} offset 10m").values()) == {1}


@pytest.mark.parametrize(
    ("text", "status", "complaint"),
    [
        ("sum(", 400, "parse error"),
        ("rate(up)", 400, "parse error"),
        ('up{job=~"("}', 400, "parse error"),
        ("timestamp(up)", 400, "unsupported function 'timestamp'"),
        ('count_values("v", up)', 400, "unsupported aggregation 'count_values'"),
        ("(" * 200 + "1" + ")" * 200, 400, "unsupported: a query as long as this"),
        ("http_requests_total / on (pod) kube_pod_info", 422, "many-to-one matching must be explicit"),
        ('abs({__name__=~"container_.*"})', 422, "same labelset"),
        ("http_request_duration_seconds_bucket[30d]", 422, "too many samples"),
    ],
)
def test_what_cannot_be_worked_out_is_an_error(get, text, status, complaint):
    code, body = get(prometheus, "/api/v1/query", {"query": text})
    assert (code, body["status"]) == (status, "error")
    assert complaint in body["error"]
