"""A request as Jaeger has it: a server span for each pod's work, and a client span for each attempt."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from oncall_env.cluster.links import CallResult
from oncall_env.cluster.log_styles import Served
from oncall_env.cluster.log_wording import call_failure
from oncall_env.cluster.monitoring.metrics.requests import LOAD_BALANCER
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK
from oncall_env.cluster.programs import PodProgram, Style
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.traces import Attempt, Span, Trace
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import stable_hash

Tags: TypeAlias = dict[str, str | int | bool]
_STORES = {Style.POSTGRES: ("postgresql", "query"), Style.REDIS: ("redis", "GET")}


class Exported(NamedTuple):
    id: str
    parent: str
    service: str
    operation: str
    start: float
    end: float
    tags: Tags
    messages: list[str]
    pod: Pod | None  # the load balancer is not one
    skew: int = 0  # of the clock that timed it

    @property
    def process(self) -> Tags:
        if not (pod := self.pod):
            return {}
        version = pod.template.image.rpartition(":")[2]
        return {"k8s.node.name": pod.node, "k8s.pod.name": pod.name, "service.version": version}


def server_operation(program: PodProgram, method: str) -> str:
    store = _STORES.get(program.style)
    return store[1] if store else f"{method} /api/{program.resource}/:id"


def client_operation(callee: str) -> str:
    return f"call {callee}"


def exported(cluster: Cluster, trace: Trace) -> list[Exported]:
    """A span is sent when it ends, so a request that is still under way has only some of its spans."""
    state = cluster.frame_at(trace.user.start).state
    return [span for span in _client(state, trace.user, None, trace.id) if span.end < cluster.now]


def _client(state: ClusterState, attempt: Attempt, caller: Span | None, trace_id: str) -> Iterator[Exported]:
    callee, pod, parent = (
        attempt.link.call.callee,
        caller.pod if caller else None,
        caller.id if caller else "",
    )
    span_id = f"{stable_hash(trace_id, parent, callee, attempt.number):016x}"
    tags: Tags = {"span.kind": "client", "peer.service": callee}
    messages = []
    if attempt.number > 1:
        tags["http.resend_count"] = attempt.number - 1
    if attempt.result is not CallResult.OK:
        tags |= {"error": True, "error.type": attempt.result.value}
        messages.append(call_failure(state.programs[pod.workload].style if pod else Style.NGINX, attempt))
    service, skew = (pod.workload, state.nodes[pod.node].clock_skew) if pod else (LOAD_BALANCER, 0)
    operation = client_operation(callee)
    yield Exported(span_id, parent, service, operation, attempt.start, attempt.end, tags, messages, pod, skew)
    if attempt.span:
        yield from _server(state, attempt.span, span_id, trace_id)


def _server(state: ClusterState, span: Span, parent: str, trace_id: str) -> Iterator[Exported]:
    pod, program = span.pod, state.programs[span.pod.workload]
    served = Served(program.resource, int(span.id, 16), span.status, 0)  # as the logs have it
    tags: Tags = {"span.kind": "server"}
    if program.style in _STORES:
        tags["db.system"] = _STORES[program.style][0]
    else:
        tags |= {"http.method": served.method, "http.target": served.path, "http.status_code": span.status}
    if span.status != OK:
        tags["error"] = True
    messages = [failure_mode.message for failure_mode in span.failure_modes if failure_mode.message]
    operation, skew = server_operation(program, served.method), state.nodes[pod.node].clock_skew
    yield Exported(span.id, parent, pod.workload, operation, span.start, span.end, tags, messages, pod, skew)
    for attempt in span.attempts:
        yield from _client(state, attempt, span, trace_id)
