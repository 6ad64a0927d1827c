"""The manifests of pods, and of the templates that they are made from."""

from oncall_env.cluster.objects import (
    ContainerExit,
    Pod,
    PodPhase,
    PodTemplate,
    Resources,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.provision.shop import RESOLVER
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest, condition, metadata, owned_by, present
from oncall_env.commands.cluster.kubectl.quantities import quantity
from oncall_env.common.times import rfc3339
from oncall_env.common.units import MINUTE


def _amounts(**amounts: int) -> Manifest:
    return {name: quantity(name, value) for name, value in amounts.items() if value}


def _resources(resources: Resources) -> Manifest:
    return present(
        limits=_amounts(cpu=resources.cpu_limit, memory=resources.memory_limit),
        requests=_amounts(cpu=resources.cpu_request, memory=resources.memory_request),
    )


def _spec(cluster: Cluster, workload: Workload, template: PodTemplate, claim: str) -> Manifest:
    program = cluster.programs[workload.name]
    mounts = [{"mountPath": f"/etc/{name}", "name": name, "readOnly": True} for name in program.config_maps]
    volumes = [{"configMap": {"name": name}, "name": name} for name in program.config_maps]
    if program.volume:
        mounts.append({"mountPath": program.volume, "name": "data"})
    if claim:
        volumes.append({"name": "data", "persistentVolumeClaim": {"claimName": claim}})
    container = present(
        name=workload.name,
        env=[present(name=name, value=value) for name, value in template.env.items()],
        image=template.image,
        imagePullPolicy="IfNotPresent",
        ports=program.port and [{"containerPort": program.port, "protocol": "TCP"}],
        volumeMounts=mounts,
    )
    return present(
        containers=[container | {"resources": _resources(template.resources)}],
        nodeSelector=dict(template.node_selector),
        restartPolicy="Never" if workload.kind is WorkloadKind.JOB else "Always",
        volumes=volumes,
    )


def app_labels(workload: Workload) -> dict[str, str]:
    """People find CoreDNS by the label of the program that it replaced."""
    return {"app": workload.name} | ({"k8s-app": "kube-dns"} if workload.name == RESOLVER else {})


def pod_template(
    cluster: Cluster, workload: Workload, template: PodTemplate, replica_set: str = ""
) -> Manifest:
    """`replica_set` is the hash of the one that it belongs to."""
    shares_claim = cluster.programs[workload.name].volume and workload.kind is not WorkloadKind.STATEFUL_SET
    labels = app_labels(workload) | ({"pod-template-hash": replica_set} if replica_set else {})
    return {
        "metadata": present(annotations=dict(template.annotations), labels=labels),
        "spec": _spec(cluster, workload, template, f"data-{workload.name}" if shares_claim else ""),
    }


def labels_of(workload: Workload, pod: Pod) -> dict[str, str]:
    labels = app_labels(workload)
    if workload.kind is WorkloadKind.DEPLOYMENT:
        return labels | {"pod-template-hash": pod.revision.hash}
    if workload.kind is WorkloadKind.JOB:
        return labels | {"job-name": workload.name}
    if workload.kind is WorkloadKind.DAEMON_SET:
        return labels | {"controller-revision-hash": pod.revision.hash}
    revision = f"{workload.name}-{pod.revision.hash}"
    return labels | {"controller-revision-hash": revision, "statefulset.kubernetes.io/pod-name": pod.name}


def _terminated(ending: ContainerExit) -> Manifest:
    times = {"startedAt": rfc3339(ending.started), "finishedAt": rfc3339(ending.finished)}
    return {"terminated": {"exitCode": ending.code, "reason": ending.reason, **times}}


def _state(pod: Pod) -> Manifest:
    if pod.running:
        return {"running": {"startedAt": rfc3339(pod.started)}}
    if pod.phase is PodPhase.FAILED and pod.last_exit:
        return _terminated(pod.last_exit)
    if pod.phase is PodPhase.NO_IMAGE:
        message = f'Back-off pulling image "{pod.template.image}"'
    else:
        minutes, rest = divmod(pod.backoff, MINUTE)
        wait = f"{minutes}m{rest}s" if minutes else f"{rest}s"
        message = f"back-off {wait} restarting failed container={pod.workload} pod={pod.name}"
    return {"waiting": {"message": message, "reason": pod.phase.value}}


def _quality_of_service(resources: Resources) -> str:
    if not any(resources):
        return "BestEffort"
    cpu_request, cpu_limit, memory_request, memory_limit = resources
    guaranteed = all(resources) and (cpu_request, memory_request) == (cpu_limit, memory_limit)
    return "Guaranteed" if guaranteed else "Burstable"


def _status(cluster: Cluster, pod: Pod) -> Manifest:
    phases = {PodPhase.PENDING: "Pending", PodPhase.NO_IMAGE: "Pending", PodPhase.FAILED: "Failed"}
    status = {
        "phase": phases.get(pod.phase, "Running"),
        "qosClass": _quality_of_service(pod.template.resources),
    }
    if not pod.node:
        return status | {"conditions": [condition("PodScheduled", False, "Unschedulable")]}
    why = "" if pod.ready else "ContainersNotReady"
    container = {
        "image": pod.template.image,
        "lastState": _terminated(pod.last_exit) if pod.last_exit and pod.phase is not PodPhase.FAILED else {},
        "name": pod.workload,
        "ready": pod.ready,
        "restartCount": pod.restarts,
        "started": pod.running,
        "state": _state(pod),
    }
    return status | {
        "conditions": [
            condition("Initialized", True),
            condition("Ready", pod.ready, why),
            condition("ContainersReady", pod.ready, why),
            condition("PodScheduled", True),
        ],
        "containerStatuses": [container],
        "hostIP": cluster.nodes[pod.node].address,
        "podIP": pod.address,
        "podIPs": [{"ip": pod.address}],
        "startTime": rfc3339(pod.created),
    }


def pod(cluster: Cluster, pod: Pod) -> Manifest:
    workload = cluster.workloads[pod.workload]
    if workload.kind is WorkloadKind.DEPLOYMENT:
        owner = owned_by("ReplicaSet", f"{workload.name}-{pod.revision.hash}", pod.revision.created)
    else:
        owner = owned_by(workload.kind.value, workload.name, workload.created)
    labels, annotations = labels_of(workload, pod), pod.template.annotations
    return {
        "metadata": metadata(pod, labels, annotations, namespace=workload.namespace, ownerReferences=owner),
        "spec": _spec(cluster, workload, pod.template, cluster.claim_name(pod)) | present(nodeName=pod.node),
        "status": _status(cluster, pod),
    }
