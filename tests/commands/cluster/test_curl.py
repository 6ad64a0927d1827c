"""curl and wget on the workstation."""

import json
from collections import Counter

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole

QUERY = "http://prometheus:9090/api/v1/query"
RATIO = 'sum(last_over_time(cache_hit_ratio{service=~".+"}[1m]))'
STATUS = "curl -s -o /dev/null -w '%{http_code}\\n'"


@pytest.mark.parametrize(
    "line",
    [
        f"curl -s '{QUERY}?query=cache_hit_ratio'",
        f"curl -sg '{QUERY}?query={RATIO.replace('+', '%2B')}'",
        f"curl -s '{QUERY}?query=last_over_time(cache_hit_ratio\\[1m\\])'",
        f"curl -sG {QUERY} --data-urlencode 'query={RATIO} + 0' -d limit=1",
        f"curl -s {QUERY} --data-urlencode 'query={RATIO}'",
        f"curl -s -X POST {QUERY} -d 'query=sum (cache_hit_ratio)'",
        f"echo '{RATIO}' > /tmp/q; curl -s {QUERY} --data-urlencode query@/tmp/q",
        f"echo query=cache_hit_ratio | curl -s {QUERY} -d @-",
        f"wget -qO- '{QUERY}?query=sum (cache_hit_ratio)'",
        f"wget -qO- --post-data query=cache_hit_ratio {QUERY}",
    ],
)
def test_the_ways_to_send_a_query(ops, line):
    result = ops(line)
    assert json.loads(result.output)["data"]["result"][0]["value"][1] == "0.92"
    assert result.output in result.sources


@pytest.mark.parametrize(
    ("query", "problem", "position"),
    [
        ("rate(up[1m])", "bad range", 51),
        ("up{", "unmatched brace", 45),
        ("up{}", "empty string within braces", 46),
        ("up]", "unmatched close brace/bracket", 45),
    ],
)
def test_promql_in_a_url_is_taken_for_a_glob(ops, query, problem, position):
    url = f"{QUERY}?query={query}"
    result = ops(f"curl '{url}'")
    assert result.exit_code == 3
    assert result.output == f"curl: (3) {problem} in URL position {position}:\n{url}\n{'^':>{position}}\n"


def test_an_error_that_repeats_the_request_is_not_evidence(ops):
    result = ops(f"curl -s {QUERY} -d query=up -d time=OOMKilled")
    assert "OOMKilled" in result.output
    assert "OOMKilled" not in "".join(result.sources)
    assert ops(f"curl -sf {QUERY}").exit_code == 22


def test_traces_can_be_piped_to_jq(ops, shop):
    url = f"http://jaeger:16686/api/traces?service={shop[ShopRole.EDGE]}"
    assert ops(f"curl -s '{url}' | jq '.data | length'").output == "100\n"


def test_the_shop_fails_an_operator_as_often_as_its_users(ops, shop):
    visits = f"for n in $(seq 100); do {STATUS} https://{shop.cluster.plan.domain}/; done"
    assert Counter(ops(visits).output.split())["200"] >= 97
    operations.scale(shop.cluster, shop[ShopRole.PAYMENTS], 0)
    statuses = Counter(ops(visits).output.split())
    assert statuses["502"] / 100 == pytest.approx(shop.cluster.flow.users_failing, abs=0.12)


def test_the_load_balancer_answers_for_an_edge_that_is_down(ops, shop):
    operations.scale(shop.cluster, shop[ShopRole.EDGE], 0)
    assert ops(f"curl -sI {shop.cluster.plan.domain}").output.startswith("HTTP/1.1 502 Bad Gateway\r\n")
    assert ops(f"wget -q --spider {shop.cluster.plan.domain}").exit_code == 8


@pytest.mark.parametrize(
    ("url", "exit_code"), [("prometheus:9091", 7), ("https://prometheus:9090", 35), ("grafana:3000", 6)]
)
def test_a_wrong_address_fails_as_on_any_network(ops, url, exit_code):
    assert ops(f"curl -s {url}").exit_code == exit_code


def test_no_tool_can_be_found_without_dns(ops, shop):
    operations.scale(shop.cluster, RESOLVER, 0)
    result = ops("curl http://jaeger:16686/api/services")
    assert (result.exit_code, result.output) == (6, "curl: (6) Could not resolve host: jaeger\n")
