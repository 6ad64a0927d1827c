"""Prometheus answers any query with a result or a refusal."""

import json
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncall_env.cluster.monitoring import prometheus
from oncall_env.cluster.monitoring.promql.functions import FUNCTIONS
from oncall_env.cluster.monitoring.promql.windows import WINDOW_FUNCTIONS
from oncall_env.cluster.monitoring.web import Ask
from tests.fuzzing.strategies import damaged, seeded


def choice(text):
    return st.sampled_from(text.split())


def shaped(template, *parts):
    return st.builds(template.format, *parts)


scalars = choice("0 1 -1 0.5 1e308 1e-320 Inf -Inf NaN time() scalar(up)")
spans = choice("1ms 1s 5m 1d 200y")
labels = choice("job le pod __name__ nothing")
selectors = shaped(
    "{}{}",
    choice("up http_requests_total http_request_duration_seconds_bucket kube_pod_info nothing"),
    st.just("") | shaped('{{{}{}"{}"}}', labels, choice("= != =~ !~"), choice(".* a ( +Inf")),
)
shifts = st.just("") | shaped("offset {}{}", choice("- +"), spans) | shaped("@ {}", scalars)


def larger(inner):
    windows = shaped("{}[{}] {}", selectors, spans, shifts) | shaped("({})[{}:{}]", inner, spans, spans)
    either, grouping = inner | scalars, shaped("{} ({})", choice("by without"), labels)
    matching = st.just("") | shaped("{} ({}) {}", choice("on ignoring"), labels, choice("group_left() +"))
    return st.one_of(
        shaped("{}({})", st.sampled_from(sorted(WINDOW_FUNCTIONS)), windows),
        shaped("{}({})", st.sampled_from(sorted(FUNCTIONS)), inner),
        shaped("{}({}, {})", choice("round clamp_min clamp_max"), inner, scalars),
        shaped("{}({}, {})", choice("histogram_quantile quantile topk bottomk"), scalars, inner),
        shaped("predict_linear({}, {})", windows, scalars),
        shaped("quantile_over_time({}, {})", scalars, windows),
        shaped('label_replace({}, "{}", "$1", "job", "{}")', inner, labels, choice("(.*) ( (?<a>.)")),
        shaped("{} {} ({})", choice("sum avg min max count stddev group"), grouping, inner),
        shaped("({} {} {} {})", either, choice("+ - * / % ^ > ==bool and or unless"), matching, either),
    )


queries = st.recursive(selectors | shaped("vector({})", scalars), larger, max_leaves=4)


@pytest.mark.long
@seeded(4)
@given(queries | queries.flatmap(damaged), st.sampled_from(["query", "query_range"]))
def test_any_query_is_answered(shop, query, route):
    form = {"query": query, "start": shop.cluster.now - 60, "end": shop.cluster.now, "step": 30}
    answer = prometheus.answer(shop.cluster, Ask("GET", f"/api/v1/{route}?{urlencode(form)}"))
    assert (answer.status, json.loads(answer.body)["status"]) in [
        (200, "success"),
        (400, "error"),
        (422, "error"),
    ]
