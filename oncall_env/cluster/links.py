"""One service's calls to another: what is in their way, and what timeouts, retries and a pool make of it."""

from enum import StrEnum
from typing import NamedTuple

from oncall_env.cluster import dns
from oncall_env.cluster.environment import Settings
from oncall_env.cluster.outcomes import OK, Outcomes, merged
from oncall_env.cluster.programs import ServiceCall, Style
from oncall_env.cluster.state import ClusterState


class CallResult(StrEnum):
    """How one attempt ends."""

    OK = "ok"
    ERROR = "error"  # the callee answered with one
    TIMEOUT = "timeout"
    NO_SUCH_HOST = "dns_error"
    REFUSED = "refused"
    UNREACHABLE = "connect_timeout"
    BAD_CERTIFICATE = "tls_error"
    NO_CONNECTION = "pool_timeout"

    @property
    def is_retried(self) -> bool:
        return self not in (CallResult.OK, CallResult.ERROR, CallResult.NO_CONNECTION)

    @property
    def waits(self) -> bool:
        """Whether it takes the whole timeout."""
        return self in (CallResult.TIMEOUT, CallResult.UNREACHABLE, CallResult.NO_CONNECTION)

    @property
    def status(self) -> int:
        """What the caller answers in turn."""
        return OK if self is CallResult.OK else 504 if self.waits else 502


class ServiceLink(NamedTuple):
    """The calls that one pod makes to one service."""

    call: ServiceCall
    address: str
    settings: Settings
    share: float  # of the pod's requests that come this far
    rate: float  # calls a second
    starved: float  # the share of them that get no connection from the pool
    obstacles: list[tuple[CallResult, float]]  # each stops a share of the attempts that reach it
    results: dict[CallResult, float]  # attempts a second, by how they end
    outcomes: Outcomes  # of whole calls

    @property
    def arrivals(self) -> float:
        """Attempts a second that reach the callee."""
        results = self.results
        return (
            results.get(CallResult.OK, 0)
            + results.get(CallResult.ERROR, 0)
            + results.get(CallResult.TIMEOUT, 0)
        )


def obstacles(
    state: ClusterState, caller: str, callee: str, address: str, settings: Settings
) -> list[tuple[CallResult, float]]:
    """What stops attempts to call `address`, in order, each with the share of them that it stops."""
    host, _, port = address.partition(":")
    service, unresolved = dns.look_up(state, host)
    found = [(CallResult.NO_SUCH_HOST, unresolved)] if unresolved else []
    pods = state.serving_pods(callee)
    if not (service and pods and service.selects == callee and service.port == int(port)):
        return [*found, (CallResult.REFUSED, 1)]
    if state.policies and state.blocks(caller, callee):
        return [*found, (CallResult.UNREACHABLE, 1)]
    if lost := sum([state.nodes[pod.node].unreachable_share for pod in pods]):
        found.append((CallResult.UNREACHABLE, lost / len(pods)))
    certificate = state.certificates.get(f"{callee}-tls")
    if settings.verifies_tls and (not certificate or certificate.expires <= state.now):
        found.append((CallResult.BAD_CERTIFICATE, 1))
    return found


def _attempt(
    stops: list[tuple[CallResult, float]], answers: Outcomes, timeout: int
) -> list[tuple[float, float, CallResult]]:
    cases, left = [], 1.0
    for result, share in stops:
        cases.append((left * share, timeout if result.waits else 1.0, result))
        left *= 1 - share
    for share, ms, status in answers:
        if ms > timeout:
            cases.append((left * share, timeout, CallResult.TIMEOUT))
        else:
            cases.append((left * share, ms, CallResult.OK if status == OK else CallResult.ERROR))
    return cases


def connect(
    state: ClusterState,
    caller: str,
    call: ServiceCall,
    address: str,
    settings: Settings,
    share: float,
    rate: float,
    answers: Outcomes,
) -> ServiceLink:
    """`answers` is how the callee deals with what reaches it."""
    stops = obstacles(state, caller, call.callee, address, settings)
    cases = _attempt(stops, answers, settings.timeout_ms)
    final: Outcomes = []
    again = wasted = mean_ms = 0.0
    for part, ms, result in cases:
        mean_ms += part * ms
        if result is CallResult.OK or result is CallResult.ERROR:
            final.append((part, ms, OK if result is CallResult.OK else 502))
        else:
            again, wasted = again + part, wasted + part * ms
    attempts, outcomes = 1.0, final
    if again:
        tries = range(settings.retries + 1)
        attempts, wait = sum([again**n for n in tries]), wasted / again
        outcomes = [(part * again**n, ms + n * wait, status) for n in tries for part, ms, status in final]
        last = again**settings.retries
        outcomes += [(last * p, ms + settings.retries * wait, r.status) for p, ms, r in cases if r.is_retried]

    # By Little's law, so many connections are in use at once.
    in_use = rate * attempts * mean_ms / 1000
    pooled = state.programs[call.callee].style is Style.POSTGRES
    starved = 1 - settings.pool_size / in_use if pooled and in_use > settings.pool_size else 0
    results = {CallResult.NO_CONNECTION: rate * starved} if starved else {}
    for part, _, result in cases:
        results[result] = results.get(result, 0) + rate * (1 - starved) * attempts * part
    if starved or again or not call.essential:
        outcomes = [(part * (1 - starved), ms, status) for part, ms, status in outcomes]
        outcomes.append((starved, settings.timeout_ms, CallResult.NO_CONNECTION.status))
        outcomes = merged((part, ms, status if call.essential else OK) for part, ms, status in outcomes)
    return ServiceLink(call, address, settings, share, rate, starved, stops, results, outcomes)
