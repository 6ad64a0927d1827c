"""How `describe` words the objects that make pods."""

from collections.abc import Iterator, Sequence

from oncall_env.cluster.objects import CronJob, Pod, PodPhase, Workload
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived
from oncall_env.commands.cluster.kubectl.api.derived import JobRun, ReplicaSet
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.commands.cluster.kubectl.output import pod_text
from oncall_env.commands.cluster.kubectl.output.columns import label_list
from oncall_env.commands.cluster.kubectl.output.pod_text import moment, owner, tags


def names(manifest: Manifest) -> list[str]:
    return [f"Name:\t{manifest['metadata']['name']}", f"Namespace:\t{manifest['metadata']['namespace']}"]


def _created(manifest: Manifest) -> str:
    return f"CreationTimestamp:\t{moment(manifest['metadata']['creationTimestamp'])}"


def _selector(manifest: Manifest) -> str:
    return f"Selector:\t{label_list(manifest['spec']['selector']['matchLabels'])}"


def _pods_status(pods: Sequence[Pod]) -> str:
    waiting = sum(pod.phase in (PodPhase.PENDING, PodPhase.NO_IMAGE) for pod in pods)
    return f"Pods Status:\t{len(pods) - waiting} Running / {waiting} Waiting / 0 Succeeded / 0 Failed"


def _replica_sets(sets: list[ReplicaSet]) -> str:
    return (
        ", ".join(f"{own.name} ({len(own.pods)}/{len(own.pods)} replicas created)" for own in sets)
        or "<none>"
    )


def deployment(cluster: Cluster, workload: Workload, manifest: Manifest) -> Iterator[str]:
    spec, status = manifest["spec"], manifest["status"]
    desired, current, updated, ready = derived.progress(cluster, workload)
    yield from [*names(manifest), _created(manifest), *tags(manifest["metadata"]), _selector(manifest)]
    yield (
        f"Replicas:\t{desired} desired | {updated} updated | {current} total | {ready} available | "
        f"{status.get('unavailableReplicas', 0)} unavailable"
    )
    yield f"StrategyType:\t{spec['strategy']['type']}"
    yield "MinReadySeconds:\t0"
    if rolling := spec["strategy"].get("rollingUpdate"):
        unavailable, surge = rolling["maxUnavailable"], rolling["maxSurge"]
        yield f"RollingUpdateStrategy:\t{unavailable} max unavailable, {surge} max surge"
    yield from pod_text.template(spec["template"])
    yield "Conditions:\n  Type\tStatus\tReason\n  ----\t------\t------"
    yield from (f"  {own['type']} \t{own['status']}\t{own['reason']}" for own in status["conditions"])
    sets = list(derived.replica_sets_of(cluster, workload))
    new = [own for own in sets if own.revision.template == workload.template]
    yield f"OldReplicaSets:\t{_replica_sets([own for own in sets if own not in new])}"
    yield f"NewReplicaSet:\t{_replica_sets(new)}"


def stateful_set(cluster: Cluster, workload: Workload, manifest: Manifest) -> Iterator[str]:
    pods = cluster.pods[workload.name]
    yield from [*names(manifest), _created(manifest), _selector(manifest), *tags(manifest["metadata"])]
    yield f"Replicas:\t{workload.replicas} desired | {len(pods)} total"
    yield "Update Strategy:\tRollingUpdate"
    yield _pods_status(pods)
    yield from pod_text.template(manifest["spec"]["template"])
    if "volumeClaimTemplates" in manifest["spec"]:
        yield "Volume Claims:\n  Name:\tdata\n  Access Modes:\t[ReadWriteOnce]"
    else:
        yield "Volume Claims:\t<none>"


def daemon_set(cluster: Cluster, workload: Workload, manifest: Manifest) -> Iterator[str]:
    desired, current, updated, ready = derived.progress(cluster, workload)
    yield from [*names(manifest), _selector(manifest)]
    yield f"Node-Selector:\t{label_list(workload.template.node_selector)}"
    yield from tags(manifest["metadata"])
    yield f"Desired Number of Nodes Scheduled: {desired}"
    yield f"Current Number of Nodes Scheduled: {current}"
    yield f"Number of Nodes Scheduled with Up-to-date Pods: {updated}"
    yield f"Number of Nodes Scheduled with Available Pods: {ready}"
    yield "Number of Nodes Misscheduled: 0"
    yield _pods_status(cluster.pods[workload.name])
    yield from pod_text.template(manifest["spec"]["template"])


def replica_set(cluster: Cluster, source: ReplicaSet, manifest: Manifest) -> Iterator[str]:
    yield from [
        *names(manifest),
        _selector(manifest),
        *tags(manifest["metadata"]),
        *owner(manifest["metadata"]),
    ]
    yield f"Replicas:\t{len(source.pods)} current / {len(source.pods)} desired"
    yield _pods_status(source.pods)
    yield from pod_text.template(manifest["spec"]["template"])


def job(cluster: Cluster, source: Workload | JobRun, manifest: Manifest) -> Iterator[str]:
    status = manifest["status"]
    yield from [
        *names(manifest),
        _selector(manifest),
        *tags(manifest["metadata"]),
        *owner(manifest["metadata"]),
    ]
    yield "Parallelism:\t1\nCompletions:\t1\nSuspend:\tfalse\nBackoff Limit:\t0"
    yield f"Start Time:\t{moment(status['startTime'])}"
    if "completionTime" in status:
        yield f"Completed At:\t{moment(status['completionTime'])}\nDuration:\t0s"
    active, ready, succeeded, failed = (
        status.get(key, 0) for key in ("active", "ready", "succeeded", "failed")
    )
    yield f"Pods Statuses:\t{active} Active ({ready} Ready) / {succeeded} Succeeded / {failed} Failed"
    yield from pod_text.template(manifest["spec"]["template"])


def cron_job(cluster: Cluster, job: CronJob, manifest: Manifest) -> Iterator[str]:
    spec = manifest["spec"]
    yield from [*names(manifest), *tags(manifest["metadata"])]
    yield f"Schedule:\t{spec['schedule']}"
    yield f"Concurrency Policy:\t{spec['concurrencyPolicy']}"
    yield f"Suspend:\t{job.suspended}"
    yield f"Successful Job History Limit:\t{spec['successfulJobsHistoryLimit']}"
    yield f"Failed Job History Limit:\t{spec['failedJobsHistoryLimit']}"
    yield from (
        f"{title}:\t<unset>"
        for title in ("Starting Deadline Seconds", "Selector", "Parallelism", "Completions")
    )
    yield from pod_text.template(spec["jobTemplate"]["spec"]["template"])
    yield f"Last Schedule Time:\t{moment(manifest['status']['lastScheduleTime'])}"
    yield "Active Jobs:\t<none>"
