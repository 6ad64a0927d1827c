"""Each kind of object as a row of `kubectl get`: the cells after its name, then those that `wide` adds."""

from typing import TypeAlias

from oncall_env.cluster.objects import (
    Certificate,
    Claim,
    ConfigMap,
    CronJob,
    NetworkPolicy,
    Node,
    Pod,
    PodPhase,
    Service,
    Workload,
)
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived, surroundings
from oncall_env.commands.cluster.kubectl.api.derived import (
    EventSeries,
    JobRun,
    Namespace,
    ReplicaSet,
    StorageClass,
)
from oncall_env.commands.cluster.kubectl.api.metadata import SERVER_VERSION, Named
from oncall_env.commands.cluster.kubectl.quantities import age, quantity

Row: TypeAlias = tuple[object, ...]

NONE = "<none>"


def _age(cluster: Cluster, source: Named) -> str:
    return age(cluster.now - source.created)


def _containers(workload: Workload) -> Row:
    return workload.name, workload.template.image, f"app={workload.name}"


def pod(cluster: Cluster, pod: Pod) -> Row:
    status, restarts = "Running" if pod.running else pod.phase.value, str(pod.restarts)
    if pod.last_exit and pod.phase is PodPhase.FAILED:
        status = pod.last_exit.reason
    if pod.last_exit and pod.restarts:
        restarts += f" ({age(cluster.now - pod.last_exit.finished)} ago)"
    place = pod.address or NONE, pod.node or NONE, NONE, NONE
    return f"{pod.ready:d}/1", status, restarts, _age(cluster, pod), *place


def deployment(cluster: Cluster, workload: Workload) -> Row:
    desired, _, updated, ready = derived.progress(cluster, workload)
    return f"{ready}/{desired}", updated, ready, _age(cluster, workload), *_containers(workload)


def stateful_set(cluster: Cluster, workload: Workload) -> Row:
    desired, _, _, ready = derived.progress(cluster, workload)
    return f"{ready}/{desired}", _age(cluster, workload), *_containers(workload)[:2]


def daemon_set(cluster: Cluster, workload: Workload) -> Row:
    desired, current, updated, ready = derived.progress(cluster, workload)
    nodes = ",".join(f"{key}={value}" for key, value in sorted(workload.template.node_selector.items()))
    counts = desired, current, ready, updated, ready
    return *counts, nodes or NONE, _age(cluster, workload), *_containers(workload)


def replica_set(cluster: Cluster, source: ReplicaSet) -> Row:
    name, revision, count = source.workload.name, source.revision, len(source.pods)
    selector = f"app={name},pod-template-hash={revision.hash}"
    ready = sum(pod.ready for pod in source.pods)
    return count, count, ready, _age(cluster, source), name, revision.template.image, selector


def job(cluster: Cluster, job: Workload | JobRun) -> Row:
    since = _age(cluster, job)
    if isinstance(job, JobRun):
        return "Complete", "1/1", "0s", since, job.cron_job.name, job.cron_job.image, f"job-name={job.name}"
    return "Running" if derived.is_active(cluster, job) else "Failed", "0/1", since, since, *_containers(job)


def cron_job(cluster: Cluster, job: CronJob) -> Row:
    times = age(cluster.now - job.last_run), _age(cluster, job)
    return derived.schedule(job), NONE, job.suspended, 0, *times, job.name, job.image, NONE


def service(cluster: Cluster, service: Service) -> Row:
    selector = f"app={service.selects}" if service.selects else NONE
    return "ClusterIP", service.address, NONE, f"{service.port}/TCP", _age(cluster, service), selector


def addresses(cluster: Cluster, service: Service) -> str:
    port = derived.target_port(cluster, service)
    found = [f"{pod.address}:{port}" for pod in derived.backends(cluster, service)]
    return ",".join(found[:3]) + (f" + {len(found) - 3} more..." if len(found) > 3 else "")


def endpoints(cluster: Cluster, service: Service) -> Row:
    return addresses(cluster, service) or NONE, _age(cluster, service)


def config_map(cluster: Cluster, config: ConfigMap) -> Row:
    return len(config.data), _age(cluster, config)


def secret(cluster: Cluster, certificate: Certificate) -> Row:
    return "kubernetes.io/tls", 2, _age(cluster, certificate)


def certificate(cluster: Cluster, certificate: Certificate) -> Row:
    ready = surroundings.certificate(cluster, certificate)["status"]["conditions"][0]
    wide = surroundings.issuer(cluster), ready["message"]
    return ready["status"], certificate.name, _age(cluster, certificate), *wide


def claim(cluster: Cluster, claim: Claim) -> Row:
    volume = surroundings.volume_name(claim), quantity("storage", claim.capacity), "RWO"
    return "Bound", *volume, surroundings.STORAGE_CLASS, "<unset>", _age(cluster, claim), "Filesystem"


def storage_class(cluster: Cluster, source: StorageClass) -> Row:
    *settings, expands = surroundings.PROVISIONING.values()
    return *settings, str(expands).lower(), _age(cluster, source)


def network_policy(cluster: Cluster, policy: NetworkPolicy) -> Row:
    return f"app={policy.selects}" if policy.selects else NONE, _age(cluster, policy)


def node(cluster: Cluster, node: Node) -> Row:
    software = (
        surroundings.NODE_INFO[key] for key in ("osImage", "kernelVersion", "containerRuntimeVersion")
    )
    status = "Ready,SchedulingDisabled" if node.cordoned else "Ready"
    return status, NONE, _age(cluster, node), SERVER_VERSION, node.address, NONE, *software


def namespace(cluster: Cluster, namespace: Namespace) -> Row:
    return "Active", _age(cluster, namespace)


def event(cluster: Cluster, series: EventSeries) -> Row:
    last = series.last
    what = (
        "Warning" if last.warning else "Normal",
        last.reason,
        f"{last.kind.lower()}/{last.name}",
        last.message,
    )
    wide = surroundings.reporter(series), _age(cluster, series), series.times, series.name
    return age(cluster.now - last.time), *what, *wide


def last_seen(cluster: Cluster, series: EventSeries) -> str:
    last = age(cluster.now - series.last.time)
    return f"{last} (x{series.times} over {_age(cluster, series)})" if series.times > 1 else last
