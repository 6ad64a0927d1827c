"""The cluster: its state, its past, and the passing of time."""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from oncall_env.cluster import controllers, kubelet
from oncall_env.cluster.flow import Flow
from oncall_env.cluster.frames import Frame
from oncall_env.cluster.objects import NEVER, PodPhase, WorkloadKind
from oncall_env.cluster.programs import Feature, Level
from oncall_env.cluster.state import LifecycleLine, LiveState
from oncall_env.cluster.traces import RETENTION, Trace
from oncall_env.common.units import MINUTE

__all__ = ["BackgroundWork", "Cluster", "ClusterChange", "Frame", "replace_every_pod"]


class ClusterChange(NamedTuple):
    """Something that the operator did."""

    target: str  # a workload, also for its pods, or another object's name
    time: int
    stored: object = None  # the object that it wrote, if any


class BackgroundWork(Feature):
    """A feature that also changes the cluster as time passes."""

    def tick(self, cluster: Cluster, name: str, seconds: int) -> None:
        """Do the work of the last `seconds` for the workload `name`."""

    def due(self, cluster: Cluster, name: str) -> int:
        """When that work will next have made a difference."""
        return NEVER


@dataclass
class Cluster(LiveState):
    """A cluster's state with its past. Change it through `operations`, or else call `settle` afterwards."""

    frames: list[Frame] = field(default_factory=list)
    changes: list[ClusterChange] = field(default_factory=list)
    # By a cron job's name: a function that does one run's work, and says what it did.
    cron_work: dict[str, Callable[[Cluster], str]] = field(default_factory=dict)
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

    def traces_between(self, start: int, end: int) -> Iterator[Trace]:
        """The sampled requests that began in [start, end), oldest first. The latest may not have ended."""
        every = self.plan.sample_seconds
        for first, until, frame in self.stretches(max(start, self.now - RETENTION), min(end, self.now)):
            for second in range(first + -first % every, until, every):
                yield frame.trace_at(second)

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
        features = [
            (name, feature)
            for name in self.workloads
            for feature in self.programs[name].features
            if isinstance(feature, BackgroundWork)
        ]
        for name, feature in features:
            feature.tick(self, name, self.now - last.state.now if last else 0)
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
            result = self.cron_work[job.name](self)
            self.notes.append(LifecycleLine(self.now, job.name, run, Level.INFO, result))
        return bool(jobs)


def replace_every_pod(cluster: Cluster) -> None:
    """As careful maintenance would: what others need goes first, and each has time to warm up."""
    order = cluster.plan.order
    names = [*(name for name in cluster.workloads if name not in order), *reversed(order)]
    for name in names:
        if name in cluster.workloads and cluster.workloads[name].kind is not WorkloadKind.JOB:
            cluster.pods[name] = ()
            controllers.reconcile(cluster, name)
            for pod in cluster.pods[name]:
                if pod.phase is PodPhase.STARTING:
                    cluster.store_pod(controllers.warmed_up(cluster, kubelet.get_ready(cluster, pod)))
    cluster.settle()
