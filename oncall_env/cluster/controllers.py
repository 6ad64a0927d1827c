"""Bringing each workload's pods into line with what it asks for."""

from oncall_env.cluster import scheduler
from oncall_env.cluster.objects import Pod, PodPhase, Revision, Workload, WorkloadKind
from oncall_env.cluster.scheduler import create_pod, remove_pod
from oncall_env.cluster.state import LiveState


def reconcile(cluster: LiveState, name: str) -> None:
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


def _keep(cluster: LiveState, pods: list[Pod], count: int) -> None:
    for pod in sorted(pods, key=lambda pod: (not pod.ready, pod.created))[count:]:
        remove_pod(cluster, pod)


def _scale(cluster: LiveState, workload: Workload, revision: Revision, count: int) -> None:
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


def _deployment(cluster: LiveState, workload: Workload) -> None:
    latest, held = workload.revisions[-1], min(workload.held, workload.replicas)
    if held:
        _scale(cluster, workload, workload.revisions[-2], held)
        _scale(cluster, workload, latest, workload.replicas - held)
        return
    pods = cluster.pods[workload.name]
    ready = sum(pod.ready for pod in pods if pod.revision.hash == latest.hash)
    old = [pod for pod in pods if pod.revision.hash != latest.hash]
    healthy = [pod for pod in old if pod.ready or (pod.running and not pod.restarts)]
    _keep(cluster, [pod for pod in old if pod not in healthy], 0)
    _keep(cluster, healthy, 0 if workload.recreates else max(0, workload.replicas - ready))
    _scale(cluster, workload, latest, workload.replicas)


def evict(cluster: LiveState, pod: Pod) -> None:
    """Remove a pod. While a rollout is under way, an old ReplicaSet replaces its own."""
    remove_pod(cluster, pod)
    workload = cluster.workloads[pod.workload]
    if workload.kind is WorkloadKind.DEPLOYMENT and pod.revision.hash != workload.revisions[-1].hash:
        create_pod(cluster, workload, pod.revision)


def _stateful_set(cluster: LiveState, workload: Workload) -> None:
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


def _daemon_set(cluster: LiveState, workload: Workload) -> None:
    latest = workload.revisions[-1]
    for pod in cluster.pods[workload.name]:
        if pod.revision.hash != latest.hash:
            remove_pod(cluster, pod)
    taken, model = {pod.node for pod in cluster.pods[workload.name]}, Pod("", workload.name, latest, 0)
    for name, node in cluster.nodes.items():
        if name not in taken and scheduler.matches(node, model):
            create_pod(cluster, workload, latest, node=name)


def warmed_up(cluster: LiveState, pod: Pod) -> Pod:
    for feature in cluster.programs[pod.workload].features:
        pod = feature.warmed_up(pod)
    return pod
