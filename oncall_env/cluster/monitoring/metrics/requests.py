"""What the services count: the requests that they serve, and the calls that they make."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from oncall_env.cluster.links import CallResult, ServiceLink
from oncall_env.cluster.monitoring.metrics.containers import pod_labels, service_labels
from oncall_env.cluster.monitoring.series import Reading, counter
from oncall_env.cluster.outcomes import Outcomes, share_within
from oncall_env.cluster.world import Frame

LOAD_BALANCER = "loadbalancer"
_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)  # seconds
_LOOKUPS_PER_CALL = 0.05  # most calls go over a connection that is already open

# From how a pod's requests end to its series: the labels of each, and how much one request adds to it.
_Split: TypeAlias = Callable[[Outcomes], list[tuple[dict[str, str], float]]]


def _served(split: _Split, frame: Frame) -> Iterator[Reading]:
    for traffic in frame.flow.services.values():
        for cohort in traffic.cohorts:
            for labels, amount in split(cohort.outcomes):
                for pod in cohort.pods:
                    yield Reading(service_labels(frame.state, pod) | labels, cohort.rate * amount, pod)


def _by_code(outcomes: Outcomes) -> list[tuple[dict[str, str], float]]:
    shares: dict[int, float] = defaultdict(float)
    for share, _, status in outcomes:
        shares[status] += share
    return [({"code": str(status)}, share) for status, share in shares.items()]


def _by_bucket(outcomes: Outcomes) -> list[tuple[dict[str, str], float]]:
    buckets = [
        (
            {"le": str(float(bound))},
            sum([share * share_within(1000 * bound, ms) for share, ms, _ in outcomes]),
        )
        for bound in _BOUNDS
    ]
    return [*buckets, ({"le": "+Inf"}, sum([share for share, _, _ in outcomes]))]


def links_of(frame: Frame) -> Iterator[tuple[str, ServiceLink, int]]:
    """Each with its caller, and how many pods have one like it."""
    yield LOAD_BALANCER, frame.flow.users, 1
    for service, traffic in frame.flow.services.items():
        for cohort in traffic.cohorts:
            for link in cohort.links:
                yield service, link, len(cohort.pods)


def _attempts(frame: Frame) -> Iterator[Reading]:
    rates: dict[tuple[str, str, CallResult], float] = defaultdict(float)
    for service, link, pods in links_of(frame):
        for result, rate in link.results.items():
            if rate or result is CallResult.OK:
                rates[service, link.call.callee, result] += rate * pods
    for (service, upstream, result), rate in rates.items():
        labels = {"service": service, "upstream": upstream, "result": result.value}
        yield Reading({"namespace": frame.state.plan.namespace, **labels}, rate)


def _lookups(frame: Frame) -> Iterator[Reading]:
    """A name that did not resolve is looked up again on every attempt."""
    answered = denied = 0.0
    for service, link, pods in links_of(frame):
        if service != LOAD_BALANCER:
            denied += pods * link.results.get(CallResult.NO_SUCH_HOST, 0)
            answered += pods * link.arrivals * _LOOKUPS_PER_CALL
    resolvers = frame.state.ready_pods(frame.state.plan.resolver)
    for pod in resolvers:
        for code, rate in (("NOERROR", answered), ("NXDOMAIN", denied)):
            yield Reading({**pod_labels(frame.state, pod), "rcode": code}, rate / len(resolvers), pod)


_DURATION = "How long requests took, as the pod that served them saw it."
METRICS = (
    counter("http_requests_total", "Requests that a pod answered.", partial(_served, _by_code)),
    counter("http_request_duration_seconds_bucket", _DURATION, partial(_served, _by_bucket)),
    counter(
        "http_request_duration_seconds_count",
        _DURATION,
        partial(_served, lambda outcomes: [({}, sum([share for share, _, _ in outcomes]))]),
    ),
    counter(
        "http_request_duration_seconds_sum",
        _DURATION,
        partial(_served, lambda outcomes: [({}, sum([share * ms for share, ms, _ in outcomes]) / 1000)]),
    ),
    counter("client_requests_total", "Attempts to call another service, retries included.", _attempts),
    counter("coredns_dns_responses_total", "Answers that the resolver gave.", _lookups),
)
