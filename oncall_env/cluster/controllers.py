"""Bringing each workload's pods into line with what it asks for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oncall_env.cluster import kubelet, scheduler
from oncall_env.cluster.objects import Pod, PodPhase, Revision, Workload, WorkloadKind
from oncall_env.cluster.scheduler import create_pod, remove_pod

if TYPE_CHECKING:
    from oncall_env.cluster.world import Cluster


def reconcile(cluster: Cluster, name: str) -> None:
    """A Job is left alone: its one pod is never replaced."""
    workload = cluster.workloads[name]
    pods = cluster.pods.setdefault(name, ())
    latest = workload.revisions[-1]
    as_asked = len(pods) == workload.replicas and all(pod.revision is latest and pod.node for pod in pods)
    if as_asked and not workload.held:
        return
    if workload.kind is WorkloadKind.DEPLOYMENT:
        _deployment(cluster, workload)
    elif workload.kind is WorkloadKind.STATEFUL_SET:
        _stateful_set(cluster, workload)
    elif workload.kind is WorkloadKind.DAEMON_SET:
        _daemon_set(cluster, workload)
    scheduler.place_all(cluster, [p for p in cluster.pods[name] if p.phase is PodPhase.PENDING and p in pods])


def _keep(cluster: Cluster, pods: list[Pod], count: int) -> None:
    for pod in sorted(pods, key=lambda pod: (not pod.ready, pod.created))[count:]:
        remove_pod(cluster, pod)


def _scale(cluster: Cluster, workload: Workload, revision: Revision, count: int) -> None:
    pods = [pod for pod in cluster.pods[workload.name] if pod.revision.hash == revision.hash]
    for pod in pods:
        if pod.revision is not revision:  # an undo gives an old ReplicaSet a new number
            cluster.store_pod(pod._replace(revision=revision))
    if len(pods) != count:
        way = "up" if count > len(pods) else "down"
        message = f"Scaled {way} replica set {workload.name}-{revision.hash} from {len(pods)} to {count}"
        cluster.report(workload.kind, workload.name, workload.namespace, "ScalingReplicaSet", message)
    _keep(cluster, pods, count)
    for _ in range(count - len(pods)):
        create_pod(cluster, workload, revision)


def _deployment(cluster: Cluster, workload: Workload) -> None:
    latest, held = workload.revisions[-1], min(workload.held, workload.replicas)
    if held:
        _scale(cluster, workload, workload.revisions[-2], held)
        _scale(cluster, workload, latest, workload.replicas - held)
        return
    pods = cluster.pods[workload.name]
    ready = sum(pod.ready for pod in pods if pod.revision.hash == latest.hash)
    old = [pod for pod in pods if pod.revision.hash != latest.hash]
    sound = [pod for pod in old if pod.ready or (pod.running and not pod.restarts)]
    _keep(cluster, [pod for pod in old if pod not in sound], 0)
    _keep(cluster, sound, 0 if workload.recreates else max(0, workload.replicas - ready))
    _scale(cluster, workload, latest, workload.replicas)


def evict(cluster: Cluster, pod: Pod) -> None:
    """Remove a pod. While a rollout is under way, an old ReplicaSet replaces its own."""
    remove_pod(cluster, pod)
    workload = cluster.workloads[pod.workload]
    if workload.kind is WorkloadKind.DEPLOYMENT and pod.revision.hash != workload.revisions[-1].hash:
        create_pod(cluster, workload, pod.revision)


def _stateful_set(cluster: Cluster, workload: Workload) -> None:
    """Pods are made in parallel, and updated one at a time from the highest ordinal."""
    latest = workload.revisions[-1]
    for pod in cluster.pods[workload.name]:
        outdated = pod.revision.hash != latest.hash
        if pod.ordinal >= workload.replicas or (outdated and not pod.ready):
            remove_pod(cluster, pod)
    pods = cluster.pods[workload.name]
    waiting = [pod for pod in pods if pod.revision.hash != latest.hash]
    if waiting and len(pods) == workload.replicas and all(pod.ready for pod in pods):
        remove_pod(cluster, max(waiting, key=lambda pod: pod.ordinal))
    taken = {pod.ordinal for pod in cluster.pods[workload.name]}
    for ordinal in sorted(set(range(workload.replicas)) - taken):
        create_pod(cluster, workload, latest, name=f"{workload.name}-{ordinal}")


def _daemon_set(cluster: Cluster, workload: Workload) -> None:
    latest = workload.revisions[-1]
    for pod in cluster.pods[workload.name]:
        if pod.revision.hash != latest.hash:
            remove_pod(cluster, pod)
    taken, model = {pod.node for pod in cluster.pods[workload.name]}, Pod("", workload.name, latest, 0)
    for name, node in cluster.nodes.items():
        if name not in taken and scheduler.matches(node, model):
            create_pod(cluster, workload, latest, node=name)


def replace_every_pod(cluster: Cluster) -> None:
    """As careful maintenance would: what others need goes first, and each has time to warm up."""
    order = cluster.plan.order
    names = [*(name for name in cluster.workloads if name not in order), *reversed(order)]
    for name in names:
        if name in cluster.workloads and cluster.workloads[name].kind is not WorkloadKind.JOB:
            cluster.pods[name] = ()
            reconcile(cluster, name)
            for pod in cluster.pods[name]:
                if pod.phase is PodPhase.STARTING:
                    cluster.store_pod(warmed_up(cluster, kubelet.get_ready(cluster, pod)))
    cluster.settle()


def warmed_up(cluster: Cluster, pod: Pod) -> Pod:
    for feature in cluster.programs[pod.workload].features:
        pod = feature.warmed_up(pod)
    return pod
