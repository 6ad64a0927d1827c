"""What an operator can do to a cluster. Each operation is recorded, and takes effect at once."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from oncall_env.cluster import controllers, scheduler
from oncall_env.cluster.objects import (
    Certificate,
    Claim,
    ConfigMap,
    CronJob,
    NetworkPolicy,
    Node,
    Pod,
    PodTemplate,
    Revision,
    Service,
    Sync,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.world import Cluster, ClusterChange
from oncall_env.common.rng import stable_hash
from oncall_env.common.times import rfc3339

MOST_REPLICAS = 50
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_KEPT_REVISIONS = 11

Stored: TypeAlias = Workload | Node | Service | ConfigMap | Certificate | Claim | NetworkPolicy | CronJob


class Refused(Exception):
    """The API server turns a change down."""


def _table(cluster: Cluster, item: Stored) -> dict[str, Any]:
    tables: dict[type, dict[str, Any]] = {
        Workload: cluster.workloads,
        Node: cluster.nodes,
        Service: cluster.services,
        ConfigMap: cluster.config_maps,
        Certificate: cluster.certificates,
        Claim: cluster.claims,
        NetworkPolicy: cluster.policies,
        CronJob: cluster.cron_jobs,
    }
    return tables[type(item)]


def record(cluster: Cluster, target: str, stored: Stored | None = None) -> None:
    """Note that the operator changed the object named `target`, and let the cluster react."""
    cluster.changes.append(ClusterChange(target, cluster.now, stored))
    cluster.settle()


def put(cluster: Cluster, item: Stored, cause: str = "") -> None:
    """Store a new or changed object. A workload's new template starts a rollout. Raises Refused."""
    table = _table(cluster, item)
    if table.get(item.name) == item:
        return
    if isinstance(item, Workload):
        _check(cluster, item)
        item = _rolled_out(cluster, item, cause)
    elif isinstance(item, Claim) and item.name in table and item.capacity < table[item.name].capacity:
        raise Refused(
            "spec.resources.requests.storage: Forbidden: field can not be less than status.capacity"
        )
    table[item.name] = item
    record(cluster, item.name, item)


def _check(cluster: Cluster, workload: Workload) -> None:
    cpu_request, cpu_limit, memory_request, memory_limit = workload.template.resources
    if workload.name not in cluster.programs:
        raise Refused("admission webhook denied the request: workloads are created only through Argo CD")
    if not 0 <= workload.replicas <= MOST_REPLICAS:
        raise Refused(
            f"spec.replicas: Invalid value: {workload.replicas}: must be between 0 and {MOST_REPLICAS}"
        )
    for name, request, limit in (("cpu", cpu_request, cpu_limit), ("memory", memory_request, memory_limit)):
        if 0 < limit < request:
            raise Refused(
                "spec.template.spec.containers[0].resources.requests: Invalid value: must be less than or "
                f"equal to {name} limit"
            )
    if workload.kind is WorkloadKind.JOB and workload.template != workload.revisions[-1].template:
        raise Refused("spec.template: Invalid value: field is immutable")


def _rolled_out(cluster: Cluster, workload: Workload, cause: str) -> Workload:
    if workload.paused:
        return workload
    latest = workload.revisions[-1]
    if workload.template == latest.template:
        return workload._replace(held=0)
    number = latest.number + 1
    earlier = next((old for old in workload.revisions if old.template == workload.template), None)
    fresh = Revision(
        number,
        workload.template,
        scheduler.suffix(10, cluster.plan.seed, workload.name, number),
        cluster.now,
        cause,
    )
    revision = earlier._replace(number=number) if earlier else fresh
    kept = [old for old in workload.revisions if old is not earlier]
    return workload._replace(revisions=(*kept, revision)[-_KEPT_REVISIONS:], held=0)


def set_template(cluster: Cluster, name: str, template: PodTemplate, cause: str = "") -> None:
    """Roll out a pod template to a workload. `cause` goes into its history. Raises Refused."""
    put(cluster, cluster.workloads[name]._replace(template=template), cause)


def scale(cluster: Cluster, name: str, replicas: int) -> None:
    """Set how many pods a workload asks for. Raises Refused."""
    put(cluster, cluster.workloads[name]._replace(replicas=replicas))


def restart(cluster: Cluster, name: str) -> None:
    """Roll out a workload's pods anew, as `kubectl rollout restart` does. Raises Refused."""
    template = cluster.workloads[name].template
    annotations = {**template.annotations, RESTARTED_AT: rfc3339(cluster.now)}
    set_template(cluster, name, template._replace(annotations=annotations))


def delete(cluster: Cluster, item: Stored | Pod) -> None:
    """A node cannot be deleted. A claim goes at once, with the pods that use it."""
    if isinstance(item, Node):
        raise Refused("nodes belong to their node pool, and cannot be deleted: cordon or drain one")
    if isinstance(item, Pod):
        controllers.evict(cluster, item)
        record(cluster, item.workload)
        return
    for pod in list(cluster.all_pods()):
        owner = pod.workload if isinstance(item, Workload) else cluster.claim_name(pod)
        if isinstance(item, Workload | Claim) and owner == item.name:
            scheduler.remove_pod(cluster, pod)
    del _table(cluster, item)[item.name]
    record(cluster, item.name)


def drain(cluster: Cluster, name: str) -> list[Pod]:
    """Cordon a node and evict its pods, all but those of DaemonSets."""
    cluster.nodes[name] = cluster.nodes[name]._replace(cordoned=True)
    evicted = [
        pod
        for pod in cluster.all_pods()
        if pod.node == name and cluster.workloads[pod.workload].kind is not WorkloadKind.DAEMON_SET
    ]
    for pod in evicted:
        controllers.evict(cluster, pod)
    record(cluster, name)
    return evicted


def sync(cluster: Cluster, name: str, target: Sync) -> None:
    """Have Argo CD put an application as it is in one entry of its history."""
    application = cluster.applications[name]
    entry = target._replace(id=application.history[-1].id + 1, time=cluster.now)
    cluster.applications[name] = application._replace(history=(*application.history, entry))
    workload = cluster.workloads.get(name, application.original._replace(created=cluster.now))
    if config := application.config_map:
        blank = ConfigMap(config, workload.namespace, {}, cluster.now)
        put(cluster, cluster.config_maps.get(config, blank)._replace(data=entry.config))
    put(cluster, workload._replace(template=entry.template, replicas=entry.replicas), entry.message)


def release(
    cluster: Cluster,
    name: str,
    message: str,
    template: PodTemplate | None = None,
    config: Mapping[str, str] | None = None,
) -> None:
    """Commit a change to an application, and sync it."""
    head = cluster.applications[name].head
    head = head._replace(
        commit=f"{stable_hash(head.commit):016x}"[:7],
        message=message,
        template=template or head.template,
        config=config or head.config,
    )
    cluster.applications[name] = cluster.applications[name]._replace(head=head)
    sync(cluster, name, head)
