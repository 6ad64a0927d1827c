from oncall_env.cluster import logs, operations, traces
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.provision.shop import ShopRole


def test_sampled_requests_fail_as_often_as_the_flow_says(shop, cluster):
    operations.scale(cluster, shop[ShopRole.PAYMENTS], 0)
    cluster.advance(traces.RETENTION)
    failed = [trace.user.result is not CallResult.OK for trace in cluster.traces_between(0, cluster.now)]
    assert abs(sum(failed) / len(failed) - cluster.flow.users_failing) < 0.06


def test_a_request_is_logged_by_each_service_that_failed_it(shop, cluster):
    start = cluster.now
    operations.scale(cluster, shop[ShopRole.PAYMENTS], 0)
    cluster.advance(120)
    trace = next(
        trace
        for trace in cluster.traces_between(start, cluster.now)
        if any(attempt.result is CallResult.REFUSED for span in trace.spans() for attempt in span.attempts)
    )
    lines = [line for line in logs.lines(cluster, since=start) if trace.id in line.text]
    assert {shop[ShopRole.CHECKOUT], shop[ShopRole.WEB], shop[ShopRole.EDGE]} <= {
        line.workload for line in lines
    }
    assert shop[ShopRole.PAYMENTS] in {line.blames for line in lines}


def test_what_was_logged_stays_as_it_was(cluster, web):
    start = cluster.now
    before = logs.lines(cluster, since=start - 300)
    operations.scale(cluster, web, 0)
    cluster.advance(120)
    assert [line for line in logs.lines(cluster, since=start - 300) if line.time < start] == [
        line for line in before if line.time < start
    ]


def test_one_workloads_log_is_its_part_of_the_whole(cluster, web):
    assert logs.lines(cluster, web) == [line for line in logs.lines(cluster) if line.workload == web]
