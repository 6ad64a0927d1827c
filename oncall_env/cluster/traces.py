"""Single requests, drawn from the flow when they are read. Logs and traces both show these."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from oncall_env.cluster.flow import Cohort, Flow
from oncall_env.cluster.links import CallResult, ServiceLink
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK, SPREAD
from oncall_env.cluster.programs import FailureMode
from oncall_env.cluster.state import ClusterState
from oncall_env.common.rng import stream
from oncall_env.common.units import MINUTE

RETENTION = 20 * MINUTE
_MOST_SPANS = 200  # in one trace; past it no call is tried again


@dataclass(slots=True)
class Span:
    """One pod's work on a request. Times are in seconds since the epoch."""

    id: str
    pod: Pod
    start: float
    end: float = 0
    status: int = OK
    failure_modes: list[FailureMode] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    abandoned: bool = False  # its caller hung up on it

    def walk(self) -> Iterator[Span]:
        yield self
        for attempt in self.attempts:
            if attempt.span:
                yield from attempt.span.walk()


class Attempt(NamedTuple):
    """One try at a call, as the caller saw it."""

    link: ServiceLink
    number: int  # from 1
    start: float
    end: float
    result: CallResult
    span: Span | None  # where it reached the callee


class Trace(NamedTuple):
    id: str
    user: Attempt

    def spans(self) -> Iterator[Span]:
        return self.user.span.walk() if self.user.span else iter(())


def request_at(state: ClusterState, flow: Flow, second: int, name: str = "") -> Trace:
    """A user's request. `name` tells apart several in one second."""
    walk = _Walk(state, flow, stream(state.plan.seed, second, name))
    trace_id = f"{walk.draw.getrandbits(128):032x}"
    return Trace(trace_id, walk.attempt(flow.users, 1, second + walk.draw.random()))


class _Walk:
    def __init__(self, state: ClusterState, flow: Flow, draw: Random) -> None:
        self.state = state
        self.flow = flow
        self.draw = draw
        self.spans = 0

    def attempt(self, link: ServiceLink, number: int, start: float) -> Attempt:
        deadline = start + link.settings.timeout_ms / 1000
        for result, share in link.obstacles:
            if self.draw.random() < share:
                return Attempt(link, number, start, deadline if result.waits else start + 0.001, result, None)
        cohorts = self.flow.services[link.call.callee].cohorts
        cohort, pod = self.draw.choice([(cohort, pod) for cohort in cohorts for pod in cohort.pods])
        span = self._serve(cohort, pod, start + 0.0002)
        if span.end > deadline:
            span.abandoned = True
            return Attempt(link, number, start, deadline, CallResult.TIMEOUT, span)
        return Attempt(
            link, number, start, span.end, CallResult.OK if span.status == OK else CallResult.ERROR, span
        )

    def _serve(self, cohort: Cohort, pod: Pod, start: float) -> Span:
        self.spans += 1
        span = Span(f"{self.draw.getrandbits(64):016x}", pod, start)
        span.end = start + cohort.work_ms * self.draw.lognormvariate(0, SPREAD) / 1000
        self._apply_failure_modes(span, cohort, early=True)
        if self.state.programs[pod.workload].routes:
            links = self.draw.choices(cohort.links, [link.share for link in cohort.links])
        else:
            links = [link for link in cohort.links if self.draw.random() < link.share]
        for link in links:
            if span.status == OK:
                self._call(span, link)
        self._apply_failure_modes(span, cohort, early=False)
        return span

    def _apply_failure_modes(self, span: Span, cohort: Cohort, early: bool) -> None:
        for failure_mode in cohort.failure_modes:
            if failure_mode.early == early and span.status == OK and self.draw.random() < failure_mode.share:
                span.failure_modes.append(failure_mode)
                span.end += failure_mode.delay_ms * self.draw.uniform(0.95, 1.05) / 1000
                span.status = failure_mode.status
                for attempt in span.attempts:
                    if attempt.span and span.status != OK:
                        attempt.span.abandoned = True

    def _call(self, span: Span, link: ServiceLink) -> None:
        if self.draw.random() < link.starved:
            gave_up = span.end + link.settings.timeout_ms / 1000
            span.attempts.append(Attempt(link, 1, span.end, gave_up, CallResult.NO_CONNECTION, None))
        else:
            for number in range(1, link.settings.retries + 2):
                span.attempts.append(self.attempt(link, number, span.end))
                span.end = span.attempts[-1].end
                if not span.attempts[-1].result.is_retried or self.spans > _MOST_SPANS:
                    break
        span.end = span.attempts[-1].end
        if link.call.essential:
            span.status = span.attempts[-1].result.status
