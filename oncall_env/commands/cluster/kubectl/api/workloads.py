"""The manifests of the objects that make pods."""

from oncall_env.cluster.objects import CronJob, Workload
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived
from oncall_env.commands.cluster.kubectl.api.derived import JobRun, ReplicaSet
from oncall_env.commands.cluster.kubectl.api.metadata import (
    CHANGE_CAUSE,
    REVISION,
    Manifest,
    condition,
    metadata,
    owned_by,
    present,
)
from oncall_env.commands.cluster.kubectl.api.pods import pod_template
from oncall_env.common.times import rfc3339

# New pods all start at once, and an old one goes only when a new one is ready.
_ROLLING = {"maxSurge": "100%", "maxUnavailable": 0}


def _manifest(cluster: Cluster, workload: Workload, spec: Manifest, status: Manifest) -> Manifest:
    latest, labels = workload.revisions[-1], {"app": workload.name}
    notes = {**workload.annotations, **present(**{CHANGE_CAUSE: latest.cause})}
    template = pod_template(cluster, workload, workload.template)
    return {
        "metadata": metadata(workload, labels, notes),
        "spec": spec | {"selector": {"matchLabels": labels}, "template": template},
        "status": status,
    }


def _counts(counts: derived.ReplicaCounts) -> Manifest:
    ready = counts.ready
    return present(
        replicas=counts.current, updatedReplicas=counts.updated, readyReplicas=ready, availableReplicas=ready
    )


def _progressing(cluster: Cluster, workload: Workload, counts: derived.ReplicaCounts) -> Manifest:
    subject = f'ReplicaSet "{workload.name}-{workload.revisions[-1].hash}"'
    if workload.paused:
        return condition("Progressing", True, "DeploymentPaused", "Deployment is paused") | {
            "status": "Unknown"
        }
    if (deadline := derived.stalls_at(cluster, workload)) and deadline <= cluster.now:
        return condition(
            "Progressing", False, "ProgressDeadlineExceeded", f"{subject} has timed out progressing."
        )
    if counts.updated < counts.current:
        return condition("Progressing", True, "ReplicaSetUpdated", f"{subject} is progressing.")
    return condition("Progressing", True, "NewReplicaSetAvailable", f"{subject} has successfully progressed.")


def deployment(cluster: Cluster, workload: Workload) -> Manifest:
    counts = derived.progress(cluster, workload)
    missing = max(0, max(counts.desired, counts.current) - counts.ready)
    if counts.ready >= counts.desired:
        available = condition(
            "Available", True, "MinimumReplicasAvailable", "Deployment has minimum availability."
        )
    else:
        message = "Deployment does not have minimum availability."
        available = condition("Available", False, "MinimumReplicasUnavailable", message)
    rolling = {"type": "RollingUpdate", "rollingUpdate": dict(_ROLLING)}
    spec = {
        "progressDeadlineSeconds": derived.PROGRESS_DEADLINE,
        "replicas": workload.replicas,
        "revisionHistoryLimit": 10,
        "strategy": {"type": "Recreate"} if workload.recreates else rolling,
        **present(paused=workload.paused),
    }
    conditions = [available, _progressing(cluster, workload, counts)]
    status = _counts(counts) | present(conditions=conditions, unavailableReplicas=missing)
    manifest = _manifest(cluster, workload, spec, status)
    manifest["metadata"].setdefault("annotations", {})[REVISION] = str(workload.revisions[-1].number)
    return manifest


def stateful_set(cluster: Cluster, workload: Workload) -> Manifest:
    spec = {
        "podManagementPolicy": "Parallel",
        "replicas": workload.replicas,
        "serviceName": workload.name,
        "updateStrategy": {"type": "RollingUpdate"},
    }
    if cluster.programs[workload.name].volume:
        spec["volumeClaimTemplates"] = [
            {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
        ]
    latest = workload.revisions[-1]
    oldest = min(
        (pod.revision for pod in cluster.pods[workload.name]), key=lambda r: r.number, default=latest
    )
    status = {
        "replicas": 0,
        **_counts(derived.progress(cluster, workload)),
        "currentRevision": f"{workload.name}-{oldest.hash}",
        "updateRevision": f"{workload.name}-{latest.hash}",
    }
    return _manifest(cluster, workload, spec, status)


def daemon_set(cluster: Cluster, workload: Workload) -> Manifest:
    counts = derived.progress(cluster, workload)
    spec = {
        "updateStrategy": {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxSurge": 0, "maxUnavailable": "100%"},
        }
    }
    status = {
        "currentNumberScheduled": counts.current,
        "desiredNumberScheduled": counts.desired,
        "numberMisscheduled": 0,
        "numberReady": counts.ready,
        **present(numberAvailable=counts.ready, updatedNumberScheduled=counts.updated),
    }
    return _manifest(cluster, workload, spec, status)


def replica_set(cluster: Cluster, source: ReplicaSet) -> Manifest:
    workload, revision = source.workload, source.revision
    template = pod_template(cluster, workload, revision.template, revision.hash)
    labels, ready = template["metadata"]["labels"], sum(pod.ready for pod in source.pods)
    notes = present(**{REVISION: str(revision.number), CHANGE_CAUSE: revision.cause})
    owner = owned_by("Deployment", workload.name, workload.created)
    return {
        "metadata": metadata(source, labels, notes, ownerReferences=owner),
        "spec": {"replicas": len(source.pods), "selector": {"matchLabels": labels}, "template": template},
        "status": {"replicas": len(source.pods), **present(availableReplicas=ready, readyReplicas=ready)},
    }


def _chore_template(job: CronJob) -> Manifest:
    container = {
        "command": ["/bin/sh", "-c", job.command],
        "image": job.image,
        "name": job.name,
        "resources": {},
    }
    return {
        "metadata": {"labels": {"app": job.name}},
        "spec": {"containers": [container], "restartPolicy": "Never"},
    }


def job(cluster: Cluster, source: Workload | JobRun) -> Manifest:
    spec: Manifest = {"backoffLimit": 0, "completions": 1, "parallelism": 1, "suspend": False}
    status: Manifest = {"startTime": rfc3339(source.created)}
    if isinstance(source, JobRun):
        parent = source.cron_job
        owner = owned_by("CronJob", parent.name, parent.created)
        selector = {"matchLabels": {"job-name": source.name}}
        status |= {"completionTime": status["startTime"], "succeeded": 1}
        return {
            "metadata": metadata(
                source, {"app": parent.name, "job-name": source.name}, ownerReferences=owner
            ),
            "spec": spec | {"selector": selector, "template": _chore_template(parent)},
            "status": status | {"conditions": [condition("Complete", True)]},
        }
    if derived.is_active(cluster, source):
        status |= {"active": 1, "ready": len(cluster.ready_pods(source.name))}
    else:
        message = "Job has reached the specified backoff limit"
        status |= {"failed": 1, "conditions": [condition("Failed", True, "BackoffLimitExceeded", message)]}
    return _manifest(cluster, source, spec, status)


def cron_job(cluster: Cluster, job: CronJob) -> Manifest:
    return {
        "metadata": metadata(job, {"app": job.name}),
        "spec": {
            "concurrencyPolicy": "Forbid",
            "failedJobsHistoryLimit": 1,
            "jobTemplate": {"spec": {"template": _chore_template(job)}},
            "schedule": derived.schedule(job),
            "successfulJobsHistoryLimit": derived.KEPT_RUNS,
            "suspend": job.suspended,
        },
        "status": dict.fromkeys(("lastScheduleTime", "lastSuccessfulTime"), rfc3339(job.last_run)),
    }
