"""Kubernetes' objects, as kube-state-metrics, the kubelet and cert-manager export them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from oncall_env.cluster.monitoring.metrics.containers import pod_labels
from oncall_env.cluster.monitoring.series import Curve, Metric, Reading, gauge
from oncall_env.cluster.objects import Claim, Pod, PodPhase, Workload, WorkloadKind
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import Frame

_Rows: TypeAlias = list[tuple[dict[str, str], float]]  # further labels, and a value
_PHASES = {PodPhase.PENDING: "Pending", PodPhase.NO_IMAGE: "Pending", PodPhase.FAILED: "Failed"}


def _of_pods(name: str, help: str, rows: Callable[[Pod], _Rows]) -> Metric:
    def read(frame: Frame) -> Iterator[Reading]:
        for pod in frame.state.all_pods():
            container = {"container": pod.workload} if name.startswith("container_") else {}
            for labels, value in rows(pod):
                yield Reading({**pod_labels(frame.state, pod), **container, **labels}, value)

    return Metric(f"kube_pod_{name}", help, read, is_counter=name.endswith("_total"))


def _one_of(label: str, actual: str, *choices: str) -> _Rows:
    return [({label: choice}, choice == actual) for choice in choices]


def _resources(millicores: int, memory: int) -> _Rows:
    cpu_row = {"resource": "cpu", "unit": "core"}, millicores / 1000
    return [row for row in (cpu_row, ({"resource": "memory", "unit": "byte"}, memory)) if row[1]]


def _waiting(pod: Pod) -> _Rows:
    return (
        [({"reason": pod.phase.value}, 1)] if pod.phase in (PodPhase.NO_IMAGE, PodPhase.BACKING_OFF) else []
    )


def _of_workloads(
    kind: WorkloadKind, name: str, help: str, count: Callable[[ClusterState, Workload], int]
) -> Metric:
    def read(frame: Frame) -> Iterator[Reading]:
        for workload in frame.state.workloads.values():
            if workload.kind is kind:
                labels = {"namespace": workload.namespace, kind.lower(): workload.name}
                yield Reading(labels, count(frame.state, workload))

    return gauge(f"kube_{kind.lower()}_{name}", help, read)


def _wanted(state: ClusterState, workload: Workload) -> int:
    return len(state.pods[workload.name]) if workload.kind is WorkloadKind.DAEMON_SET else workload.replicas


def _ready(state: ClusterState, workload: Workload) -> int:
    return len(state.ready_pods(workload.name))


def _unavailable(state: ClusterState, workload: Workload) -> int:
    return max(workload.replicas, len(state.pods[workload.name])) - _ready(state, workload)


def _updated(state: ClusterState, workload: Workload) -> int:
    return sum(pod.revision.hash == workload.revisions[-1].hash for pod in state.pods[workload.name])


def _nodes(frame: Frame) -> Iterator[Reading]:
    for name, node in frame.state.nodes.items():
        yield Reading({"node": name, "internal_ip": node.address, "pool": node.pool, "zone": node.zone}, 1)


def _cordons(frame: Frame) -> Iterator[Reading]:
    for name, node in frame.state.nodes.items():
        yield Reading({"node": name}, node.cordoned)


def _volumes(size: Callable[[Claim, float], float], frame: Frame) -> Iterator[Reading]:
    for name, claim in frame.state.claims.items():
        curve: Curve = partial(size, claim)
        yield Reading({"namespace": claim.namespace, "persistentvolumeclaim": name}, curve)


def _used(claim: Claim, time: float) -> float:
    return max(0, claim.used(int(time)))


def _expiries(frame: Frame) -> Iterator[Reading]:
    for name, certificate in frame.state.certificates.items():
        yield Reading({"namespace": certificate.namespace, "name": name}, certificate.expires)


_WANTED, _READY = "Pods that are asked for.", "Pods that are ready."
METRICS = (
    _of_pods("info", "Where the pod is.", lambda pod: [({"node": pod.node, "pod_ip": pod.address}, 1)]),
    _of_pods("created", "When the pod was made.", lambda pod: [({}, pod.created)]),
    _of_pods(
        "status_phase",
        "The pod's phase.",
        lambda pod: _one_of("phase", _PHASES.get(pod.phase, "Running"), "Pending", "Running", "Failed"),
    ),
    _of_pods(
        "status_ready",
        "Whether the pod is ready.",
        lambda pod: _one_of("condition", str(pod.ready).lower(), "true", "false"),
    ),
    _of_pods("container_info", "The container's image.", lambda pod: [({"image": pod.template.image}, 1)]),
    _of_pods("container_status_ready", "Whether the container is ready.", lambda pod: [({}, pod.ready)]),
    _of_pods("container_status_restarts_total", "Restarts so far.", lambda pod: [({}, pod.restarts)]),
    _of_pods("container_status_waiting_reason", "Why the container is not running.", _waiting),
    _of_pods(
        "container_status_last_terminated_reason",
        "Why the container last ended.",
        lambda pod: [({"reason": pod.last_exit.reason}, 1)] if pod.last_exit else [],
    ),
    _of_pods(
        "container_resource_requests",
        "What is set aside for the container.",
        lambda pod: _resources(pod.template.resources.cpu_request, pod.template.resources.memory_request),
    ),
    _of_pods(
        "container_resource_limits",
        "The most that the container may use.",
        lambda pod: _resources(pod.template.resources.cpu_limit, pod.template.resources.memory_limit),
    ),
    _of_workloads(WorkloadKind.DEPLOYMENT, "spec_replicas", _WANTED, _wanted),
    _of_workloads(WorkloadKind.DEPLOYMENT, "status_replicas_available", _READY, _ready),
    _of_workloads(WorkloadKind.DEPLOYMENT, "status_replicas_ready", _READY, _ready),
    _of_workloads(
        WorkloadKind.DEPLOYMENT, "status_replicas_unavailable", "Pods that are not ready.", _unavailable
    ),
    _of_workloads(
        WorkloadKind.DEPLOYMENT, "status_replicas_updated", "Pods of the latest revision.", _updated
    ),
    _of_workloads(WorkloadKind.STATEFUL_SET, "replicas", _WANTED, _wanted),
    _of_workloads(WorkloadKind.STATEFUL_SET, "status_replicas_ready", _READY, _ready),
    _of_workloads(WorkloadKind.DAEMON_SET, "status_desired_number_scheduled", _WANTED, _wanted),
    _of_workloads(WorkloadKind.DAEMON_SET, "status_number_ready", _READY, _ready),
    gauge("kube_node_info", "Where the node is.", _nodes),
    gauge("kube_node_spec_unschedulable", "Whether the node is cordoned.", _cordons),
    gauge("kubelet_volume_stats_used_bytes", "Space in use.", partial(_volumes, _used)),
    gauge(
        "kubelet_volume_stats_capacity_bytes",
        "Space in all.",
        partial(_volumes, lambda claim, _: claim.capacity),
    ),
    gauge(
        "kubelet_volume_stats_available_bytes",
        "Space that is left.",
        partial(_volumes, lambda claim, time: claim.capacity - _used(claim, time)),
    ),
    gauge("certmanager_certificate_expiration_timestamp_seconds", "When the certificate expires.", _expiries),
)
