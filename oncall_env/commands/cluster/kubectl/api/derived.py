"""The objects and figures that Kubernetes keeps, and that follow here from the rest of the cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.cluster import scheduler
from oncall_env.cluster.dns import API_SERVER
from oncall_env.cluster.flow import USERS
from oncall_env.cluster.objects import (
    SYSTEM_NAMESPACE,
    CronJob,
    Event,
    Pod,
    Revision,
    Service,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import stable_hash
from oncall_env.common.units import HOUR, MINUTE

PROGRESS_DEADLINE = 10 * MINUTE
KEPT_RUNS = 3
_EVENTS_KEPT_FOR = HOUR


class Namespace(NamedTuple):
    name: str
    created: int


class StorageClass(NamedTuple):
    name: str
    created: int


class ReplicaSet(NamedTuple):
    name: str
    namespace: str
    created: int
    workload: Workload
    revision: Revision
    pods: tuple[Pod, ...]


class JobRun(NamedTuple):
    """The Job that a cron job made. It is over within the second that it starts in."""

    name: str
    namespace: str
    created: int
    cron_job: CronJob


class EventSeries(NamedTuple):
    """The repeats of one event."""

    name: str
    namespace: str
    created: int
    last: Event
    times: int


class ReplicaCounts(NamedTuple):
    """A workload's pods, counted."""

    desired: int
    current: int
    updated: int
    ready: int

    @property
    def complete(self) -> bool:
        return self.desired == self.current == self.updated == self.ready


def namespace_of(cluster: Cluster, pod: Pod) -> str:
    return cluster.workloads[pod.workload].namespace


def namespaces(cluster: Cluster) -> list[Namespace]:
    founded = min(node.created for node in cluster.nodes.values())
    names = ("default", "kube-node-lease", "kube-public", SYSTEM_NAMESPACE, cluster.plan.namespace)
    return [Namespace(name, founded) for name in dict.fromkeys(names)]


def workloads(kind: WorkloadKind, cluster: Cluster) -> list[Workload]:
    return [workload for workload in cluster.workloads.values() if workload.kind is kind]


def replica_sets_of(cluster: Cluster, workload: Workload) -> Iterator[ReplicaSet]:
    for revision in workload.revisions:
        pods = tuple(pod for pod in cluster.pods[workload.name] if pod.revision.hash == revision.hash)
        name = f"{workload.name}-{revision.hash}"
        yield ReplicaSet(name, workload.namespace, revision.created, workload, revision, pods)


def replica_sets(cluster: Cluster) -> Iterator[ReplicaSet]:
    for workload in workloads(WorkloadKind.DEPLOYMENT, cluster):
        yield from replica_sets_of(cluster, workload)


def runs_of(cluster: Cluster, job: CronJob) -> list[JobRun]:
    times = {note.pod: int(note.time) for note in cluster.notes if note.workload == job.name}
    return [JobRun(name, job.namespace, time, job) for name, time in times.items()][-KEPT_RUNS:]


def jobs(cluster: Cluster) -> Iterator[Workload | JobRun]:
    yield from workloads(WorkloadKind.JOB, cluster)
    for job in cluster.cron_jobs.values():
        yield from runs_of(cluster, job)


def events(cluster: Cluster) -> list[EventSeries]:
    return _counted(cluster, cluster.events)


def events_of(cluster: Cluster, kind: str, name: str, created: int) -> list[EventSeries]:
    """A StatefulSet's pod has the name of those before it, and none of their events."""
    own: list[Event] = []
    for event in cluster.events:
        if (event.kind, event.name) == (kind, name) and event.time >= created:
            own = [] if event.reason == "Killing" else [*own, event]
    return _counted(cluster, own)


def _counted(cluster: Cluster, reported: list[Event]) -> list[EventSeries]:
    """The one that was seen longest ago comes first."""
    seen: dict[tuple[object, ...], EventSeries] = {}
    for event in reported:
        if earlier := seen.pop(event[1:], None):
            seen[event[1:]] = earlier._replace(last=event, times=earlier.times + 1)
        else:
            name = f"{event.name}.{event.time * 10**9 + stable_hash(event.reason, event.message) % 10**9:x}"
            seen[event[1:]] = EventSeries(name, event.namespace or "default", event.time, event, 1)
    return [series for series in seen.values() if series.last.time > cluster.now - _EVENTS_KEPT_FOR]


def progress(cluster: Cluster, workload: Workload) -> ReplicaCounts:
    pods, latest, desired = cluster.pods[workload.name], workload.revisions[-1], workload.replicas
    if workload.kind is WorkloadKind.DAEMON_SET:
        model = Pod("", workload.name, latest, 0)
        desired = sum(scheduler.matches(node, model) for node in cluster.nodes.values())
    updated = sum(pod.template == workload.template for pod in pods)
    return ReplicaCounts(desired, len(pods), updated, sum(pod.ready for pod in pods))


def stalls_at(cluster: Cluster, workload: Workload) -> int | None:
    """When a Deployment that still has old pods passes its progress deadline."""
    pods = cluster.pods[workload.name]
    fresh = [pod.created for pod in pods if pod.template == workload.template]
    if workload.kind is not WorkloadKind.DEPLOYMENT or workload.paused or len(fresh) in (0, len(pods)):
        return None
    return max(fresh) + PROGRESS_DEADLINE


def is_active(cluster: Cluster, job: Workload) -> bool:
    """A Job that is not has failed, since none here comes to an end by itself."""
    return any(not pod.last_exit for pod in cluster.pods[job.name])


def backends(cluster: Cluster, service: Service) -> tuple[Pod, ...]:
    workload = cluster.workloads.get(service.selects)
    return cluster.serving_pods(workload.name) if workload and workload.namespace == service.namespace else ()


def target_port(cluster: Cluster, service: Service) -> int:
    program = cluster.programs.get(service.name) or cluster.programs.get(service.selects)
    return (program and program.port) or service.port


def everyone(cluster: Cluster) -> tuple[str, ...]:
    """What a network policy allows when one of its rules is empty."""
    return (*cluster.programs, API_SERVER, USERS)


def schedule(job: CronJob) -> str:
    if job.minutes < 60:
        return f"*/{job.minutes} * * * *"
    hours = job.minutes // 60
    return "0 * * * *" if hours == 1 else f"0 */{hours} * * *" if hours < 24 else "0 0 * * *"
