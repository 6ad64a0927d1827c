import pytest

from oncall_env.cluster.monitoring import jaeger
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.traces import RETENTION


@pytest.fixture
def data(get):
    def ask(path, **form):
        status, body = get(jaeger, f"/api/{path}", form)
        assert (status, body["errors"]) == (200, None)
        return body["data"]

    return ask


def tags_of(span):
    return {tag["key"]: tag["value"] for tag in span["tags"]}


def test_services_and_their_operations_are_listed(data, shop, cluster):
    assert data("services") == sorted(["loadbalancer", *cluster.plan.order])
    assert f"call {shop[ShopRole.PAYMENTS]}" in data(f"services/{shop[ShopRole.CHECKOUT]}/operations")
    assert data("operations", service=shop[ShopRole.CACHE]) == [{"name": "GET", "spanKind": "server"}]


def test_a_trace_is_a_tree_whose_children_lie_within_their_parents(data):
    for trace in data("traces", service="loadbalancer", limit=20):
        root, *others = trace["spans"]
        spans = {span["spanID"]: span for span in trace["spans"]}
        assert not root["references"]
        assert len(spans) == len(trace["spans"]) > 2
        for span in others:
            parent = spans[span["references"][0]["spanID"]]
            assert parent["startTime"] <= span["startTime"]
            assert span["startTime"] + span["duration"] <= parent["startTime"] + parent["duration"] + 2


def test_a_trace_is_the_same_until_it_is_dropped(data, get, cluster):
    trace = data("traces", service="loadbalancer", limit=2)[-1]
    cluster.advance(RETENTION // 2)
    assert data(f"traces/{trace['traceID']}") == data("traces", traceID=trace["traceID"]) == [trace]
    cluster.advance(RETENTION // 2)
    assert get(jaeger, f"/api/traces/{trace['traceID']}")[0] == 404


def test_a_search_gives_the_newest_first_within_its_times(data, cluster):
    start, end = (1_000_000 * (cluster.now - ago) for ago in (300, 240))
    times = [t["spans"][0]["startTime"] for t in data("traces", service="loadbalancer", start=start, end=end)]
    assert len(times) == 60 // cluster.plan.sample_seconds
    assert [end, *times, start] == sorted([end, *times, start], reverse=True)
    assert len(data("traces", service="loadbalancer")) == 100


def test_a_search_by_duration(data):
    slow = data("traces", service="loadbalancer", minDuration="30ms", lookback="3m")
    quick = data("traces", service="loadbalancer", maxDuration="30ms", lookback="3m")
    durations = [[trace["spans"][0]["duration"] for trace in found] for found in (quick, slow)]
    assert max(durations[0]) <= 30_000 <= min(durations[1])


@pytest.mark.parametrize("form", [{"tag": "error.type:refused"}, {"tags": '{"error": true}'}])
def test_a_search_by_tag_leads_to_the_failing_call(data, shop, outage, form):
    call = f"call {shop[ShopRole.PAYMENTS]}"
    found = data("traces", service=shop[ShopRole.CHECKOUT], operation=call, limit=3, **form)
    assert len(found) == 3
    for trace in found:
        attempts = [tags_of(span) for span in trace["spans"] if span["operationName"] == call]
        assert {tags["error.type"] for tags in attempts} == {"refused"}
        assert tags_of(trace["spans"][0])["error"] is True


def test_dependencies_are_the_calls_that_arrived(data, shop, outage):
    payments = shop[ShopRole.PAYMENTS]
    links = {(link["parent"], link["child"]) for link in data("dependencies", service=payments)}
    onward = {(payments, callee) for callee in shop.cluster.programs[payments].callees}
    assert links == {(shop[ShopRole.CHECKOUT], payments), *onward}
    assert data("dependencies", service=payments, lookback=60_000) == []


@pytest.mark.parametrize(
    ("path", "form", "complaint"),
    [
        ("traces", {}, "parameter 'service' is required"),
        ("traces", {"service": "x", "limit": "many"}, "unable to parse param 'limit'"),
        ("traces", {"service": "x", "minDuration": "5"}, "invalid duration"),
        ("traces", {"service": "x", "tags": "error=true"}, "malformed 'tags' parameter"),
        ("traces", {"service": "x", "error": "true"}, "unsupported parameter 'error'"),
        ("traces/xyz", {}, "cannot parse traceID"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(get, path, form, complaint):
    status, body = get(jaeger, f"/api/{path}", form)
    assert (status, body["data"]) == (400, None)
    assert complaint in body["errors"][0]["msg"]
