"""The cluster: its state, its past, and the passing of time."""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from oncall_env.cluster import controllers, kubelet
from oncall_env.cluster.flow import Flow
from oncall_env.cluster.frames import Frame
from oncall_env.cluster.objects import NEVER, Event, Pod
from oncall_env.cluster.programs import Level
from oncall_env.cluster.state import ClusterState
from oncall_env.common.units import MINUTE

__all__ = ["Cluster", "ClusterChange", "Frame", "LifecycleLine"]


class LifecycleLine(NamedTuple):
    """A line that a pod logged as it started or ended, or that a cron job did."""

    time: float
    workload: str
    pod: str
    level: Level
    message: str


class ClusterChange(NamedTuple):
    """Something that the operator did."""

    target: str  # a workload, also for its pods, or another object's name
    time: int
    stored: object = None  # the object that it wrote, if any


@dataclass
class Cluster(ClusterState):
    """A cluster's state with its past. Change it through `operations`, or else call `settle` afterwards."""

    frames: list[Frame] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    notes: list[LifecycleLine] = field(default_factory=list)
    changes: list[ClusterChange] = field(default_factory=list)
    pods_made: int = 0
    due: int = NEVER  # when something next happens by itself

    def fork(self) -> Cluster:
        clone = copy.copy(self)
        vars(clone).update({name: v.copy() for name, v in vars(self).items() if type(v) in (dict, list)})
        return clone

    @property
    def flow(self) -> Flow:
        return self.frames[-1].flow

    @property
    def pod_count(self) -> int:
        return sum(map(len, self.pods.values()))

    @property
    def born(self) -> int:
        """Nothing is known to have changed before this."""
        return self.frames[0].state.now

    def frame_at(self, time: float) -> Frame:
        return self.frames[max(0, bisect_right(self.frames, time, key=lambda frame: frame.state.now) - 1)]

    def stretches(self, start: int, end: int) -> Iterator[tuple[int, int, Frame]]:
        """Each frame with the part of [start, end) that it covers. The first reaches back for ever."""
        ends = [*(frame.state.now for frame in self.frames[1:]), end]
        for frame, until in zip(self.frames, ends, strict=True):
            if start < (until := min(until, end)):
                yield start, until, frame
                start = until

    def report(
        self, kind: str, name: str, namespace: str, reason: str, message: str, warning: bool = False
    ) -> None:
        self.events.append(Event(self.now, namespace, kind, name, reason, message, warning))

    def say(self, pod: Pod, level: Level, message: str) -> None:
        self.notes.append(LifecycleLine(self.now, pod.workload, pod.name, level, message))

    def advance(self, seconds: int) -> None:
        """Let time pass, with a step at each moment when something is due."""
        end = self.now + seconds
        while self.due <= end:
            self.now = self.due
            self._step(anything_moved=self._run_cron_jobs(), by_itself=True)
        self.now = end

    def settle(self) -> None:
        """React to a change that has just been made."""
        self._step(anything_moved=True, by_itself=False)

    def _step(self, anything_moved: bool, by_itself: bool) -> None:
        last = self.frames[-1] if self.frames else None
        for name in self.workloads:
            if kubelet.run_due(self, name) or anything_moved:
                controllers.reconcile(self, name)
        features = [(name, feature) for name in self.workloads for feature in self.programs[name].features]
        for name, feature in features:
            feature.tend(self, name, self.now - last.state.now if last else 0)
        if last and last.state.now == self.now and len(self.frames) > 1:
            self.frames.pop()
        self.frames.append(Frame(self.snapshot(), last, by_itself))
        dues = [*(feature.due(self, name) for name, feature in features), *self._timers()]
        self.due = max(self.now + 1, min(dues, default=NEVER))

    def _timers(self) -> Iterator[int]:
        for pods in self.pods.values():
            for pod in pods:
                yield pod.due
        for job in self.cron_jobs.values():
            if not job.suspended:
                yield job.last_run + job.minutes * MINUTE
        for claim in self.claims.values():
            if claim.growth and (room := claim.capacity - claim.used(self.now)):
                yield self.now - (-room // claim.growth)
        yield from (cert.expires for cert in self.certificates.values() if cert.expires > self.now)

    def _run_cron_jobs(self) -> bool:
        jobs = [
            j
            for j in self.cron_jobs.values()
            if not j.suspended and j.last_run + j.minutes * MINUTE <= self.now
        ]
        for job in jobs:
            self.cron_jobs[job.name] = job._replace(last_run=self.now)
            run = f"{job.name}-{self.now // MINUTE}"
            self.report("CronJob", job.name, job.namespace, "SuccessfulCreate", f"Created job {run}")
            self.notes.append(LifecycleLine(self.now, job.name, run, Level.INFO, job.chore(self)))
        return bool(jobs)
