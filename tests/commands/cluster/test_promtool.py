import json
import re

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole

INSTANT = "promtool query instant http://prometheus:9090"
FAILING_CALLS = 'sum by (service, upstream, result) (rate(client_requests_total{result!="ok"}[30s])) > 2'


def test_a_vector_is_printed_one_series_to_a_line(ops, shop):
    now, namespace = shop.cluster.now, shop.cluster.plan.namespace
    assert ops(f"{INSTANT} cache_hit_ratio").output == (
        f'cache_hit_ratio{{namespace="{namespace}", service="{shop[ShopRole.CACHE]}"}} => 0.92 @[{now}]\n'
    )
    assert ops(f"{INSTANT} 'sum(cache_hit_ratio)'").output == f"{{}} => 0.92 @[{now}]\n"
    assert ops(f"{INSTANT} '1/4'").output == f"scalar: 0.25 @[{now}]\n"


def test_failing_calls_show_only_once_a_service_is_down(ops, shop):
    assert ops(f"{INSTANT} '{FAILING_CALLS}'").output == "\n"
    operations.scale(shop.cluster, shop[ShopRole.PAYMENTS], 0)
    output = ops(f"sleep 30; {INSTANT} '{FAILING_CALLS}'").output
    assert (
        f'{{result="refused", service="{shop[ShopRole.CHECKOUT]}", upstream="{shop[ShopRole.PAYMENTS]}"}} =>'
        in output
    )
    assert f'{{result="error", service="loadbalancer", upstream="{shop[ShopRole.EDGE]}"}} =>' in output


def test_a_range_is_printed_one_sample_to_a_line(ops, shop):
    now = shop.cluster.now
    line = f"promtool query range --start={now - 60} --step=30s http://prometheus:9090 'sum(cache_hit_ratio)'"
    assert ops(line).output == f"{{}} =>\n0.92 @[{now - 60}]\n0.92 @[{now - 30}]\n0.92 @[{now}]\n"


def test_series_and_label_values_are_listed(ops, shop):
    series = ops("promtool query series --match=cache_hit_ratio http://prometheus:9090").output
    labels = f'namespace="{shop.cluster.plan.namespace}", service="{shop[ShopRole.CACHE]}"'
    assert series == f'{{__name__="cache_hit_ratio", {labels}}}\n'
    assert ops("promtool query labels http://prometheus:9090 node").output.split() == sorted(
        shop.cluster.nodes
    )


def test_json_output_is_the_bare_result(ops, shop):
    output = ops("promtool query -o json instant http://prometheus:9090 'sum(cache_hit_ratio)'").output
    assert json.loads(output) == [{"metric": {}, "value": [shop.cluster.now, "0.92"]}]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f"{INSTANT} 'sum('", 'query error: bad_data: invalid parameter "query": parse error'),
        (f"{INSTANT} 'sin(up)'", "unsupported function 'sin'"),
        (INSTANT, "required argument 'expr' not provided"),
        (f"{INSTANT} up --time=yesterday", 'cannot parse "yesterday"'),
        (f"{INSTANT} up --step=1m", "unknown long flag '--step'"),
        ("promtool query instant http://prometheus:9091 up", "connection refused"),
        ("promtool check config x.yml", "unsupported command 'check config'"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_the_reason(ops, line, complaint):
    result = ops(line)
    assert result.exit_code == 1
    assert complaint in result.output


def test_prometheus_cannot_be_found_without_dns(ops, shop):
    operations.scale(shop.cluster, RESOLVER, 0)
    assert re.fullmatch(r"query error: Post .*lookup prometheus: no such host\n", ops(f"{INSTANT} up").output)


def test_labels_that_a_query_made_up_are_not_evidence(ops):
    assert "cache_hit_ratio" in "".join(ops(f"{INSTANT} cache_hit_ratio").sources)
    forged = ops(f"""{INSTANT} 'label_replace(cache_hit_ratio, "node", "forged", "", "")'""")
    assert "forged" in forged.output
    assert not forged.sources
