"""The types of resource that the API server has."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from oncall_env.cluster.objects import Pod, WorkloadKind
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived, pods, rows, surroundings, workloads
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.commands.cluster.kubectl.errors import error


class Resource(NamedTuple):
    kind: str
    api_version: str
    names: str  # the plural, then the short names
    sources: Callable[[Cluster], Iterable[Any]] = lambda cluster: ()
    body: Callable[[Cluster, Any], Manifest] = lambda cluster, source: {}
    row: Callable[[Cluster, Any], rows.Row] = lambda cluster, source: ()
    columns: str = ""  # apart by commas, with a `|` before those of `-o wide`
    fields: str = ""  # that a field selector may name, beside the name and the namespace

    @property
    def plural(self) -> str:
        return self.names.split()[0]

    @property
    def namespaced(self) -> bool:
        return self.kind not in ("Node", "Namespace", "StorageClass")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def qualified(self, name: str = "") -> str:
        """Such as deployment.apps."""
        return f"{name or self.kind.lower()}.{self.group}".rstrip(".")

    def items(self, cluster: Cluster) -> list["Item"]:
        items = [
            Item(self, source.name, _namespace(cluster, source), source) for source in self.sources(cluster)
        ]
        return items if self is EVENTS else sorted(items, key=lambda item: (item.namespace, item.name))

    def manifest(self, cluster: Cluster, source: Any) -> Manifest:
        return {"apiVersion": self.api_version, "kind": self.kind, **self.body(cluster, source)}


class Item(NamedTuple):
    """One object. `source` is the world's record of it, or one of those in `derived`."""

    resource: Resource
    name: str
    namespace: str
    source: Any

    @property
    def reference(self) -> str:
        return f"{self.resource.qualified()}/{self.name}"

    @property
    def quoted(self) -> str:
        """As the API server's errors name it."""
        return f'{self.resource.qualified(self.resource.plural)} "{self.name}"'

    def manifest(self, cluster: Cluster) -> Manifest:
        return self.resource.manifest(cluster, self.source)

    def latest(self, cluster: Cluster) -> "Item | None":
        """The same object as it is now."""
        return next((item for item in self.resource.items(cluster) if item[1:3] == self[1:3]), None)


def _namespace(cluster: Cluster, source: Any) -> str:
    return (
        derived.namespace_of(cluster, source) if isinstance(source, Pod) else getattr(source, "namespace", "")
    )


def _table(name: str) -> Callable[[Cluster], Iterable[Any]]:
    return lambda cluster: getattr(cluster, name).values()


_TEMPLATE = "CONTAINERS,IMAGES,SELECTOR"

# fmt: off
PODS = Resource(
    "Pod", "v1", "pods po", Cluster.all_pods, pods.pod, rows.pod,
    "READY,STATUS,RESTARTS,AGE|IP,NODE,NOMINATED NODE,READINESS GATES",
    "spec.nodeName spec.restartPolicy status.phase status.podIP",
)
SERVICES = Resource(
    "Service", "v1", "services svc", _table("services"), surroundings.service, rows.service,
    "TYPE,CLUSTER-IP,EXTERNAL-IP,PORT(S),AGE|SELECTOR", "spec.clusterIP spec.type",
)
ENDPOINTS = Resource(
    "Endpoints", "v1", "endpoints ep", _table("services"), surroundings.endpoints, rows.endpoints,
    "ENDPOINTS,AGE",
)
CONFIG_MAPS = Resource(
    "ConfigMap", "v1", "configmaps cm", _table("config_maps"), surroundings.config_map, rows.config_map,
    "DATA,AGE",
)
SECRETS = Resource(
    "Secret", "v1", "secrets", _table("certificates"), surroundings.secret, rows.secret,
    "TYPE,DATA,AGE", "type",
)
CLAIMS = Resource(
    "PersistentVolumeClaim", "v1", "persistentvolumeclaims pvc", _table("claims"), surroundings.claim,
    rows.claim, "STATUS,VOLUME,CAPACITY,ACCESS MODES,STORAGECLASS,VOLUMEATTRIBUTESCLASS,AGE|VOLUMEMODE",
)
NODES = Resource(
    "Node", "v1", "nodes no", _table("nodes"), surroundings.node, rows.node,
    "STATUS,ROLES,AGE,VERSION|INTERNAL-IP,EXTERNAL-IP,OS-IMAGE,KERNEL-VERSION,CONTAINER-RUNTIME",
    "spec.unschedulable",
)
NAMESPACES = Resource(
    "Namespace", "v1", "namespaces ns", derived.namespaces, surroundings.namespace, rows.namespace,
    "STATUS,AGE", "status.phase",
)
EVENTS = Resource(
    "Event", "v1", "events ev", derived.events, surroundings.event, rows.event,
    "LAST SEEN,TYPE,REASON,OBJECT,MESSAGE|SOURCE,FIRST SEEN,COUNT,NAME",
    "involvedObject.kind involvedObject.name involvedObject.namespace reason type",
)
DAEMON_SETS = Resource(
    "DaemonSet", "apps/v1", "daemonsets ds", partial(derived.workloads, WorkloadKind.DAEMON_SET),
    workloads.daemon_set, rows.daemon_set,
    f"DESIRED,CURRENT,READY,UP-TO-DATE,AVAILABLE,NODE SELECTOR,AGE|{_TEMPLATE}",
)
DEPLOYMENTS = Resource(
    "Deployment", "apps/v1", "deployments deploy", partial(derived.workloads, WorkloadKind.DEPLOYMENT),
    workloads.deployment, rows.deployment, f"READY,UP-TO-DATE,AVAILABLE,AGE|{_TEMPLATE}",
)
REPLICA_SETS = Resource(
    "ReplicaSet", "apps/v1", "replicasets rs", derived.replica_sets, workloads.replica_set, rows.replica_set,
    f"DESIRED,CURRENT,READY,AGE|{_TEMPLATE}", "status.replicas",
)
STATEFUL_SETS = Resource(
    "StatefulSet", "apps/v1", "statefulsets sts", partial(derived.workloads, WorkloadKind.STATEFUL_SET),
    workloads.stateful_set, rows.stateful_set, "READY,AGE|CONTAINERS,IMAGES",
)
CRON_JOBS = Resource(
    "CronJob", "batch/v1", "cronjobs cj", _table("cron_jobs"), workloads.cron_job, rows.cron_job,
    f"SCHEDULE,TIMEZONE,SUSPEND,ACTIVE,LAST SCHEDULE,AGE|{_TEMPLATE}",
)
JOBS = Resource(
    "Job", "batch/v1", "jobs", derived.jobs, workloads.job, rows.job,
    f"STATUS,COMPLETIONS,DURATION,AGE|{_TEMPLATE}",
)
CERTIFICATES = Resource(
    "Certificate", "cert-manager.io/v1", "certificates cert certs", _table("certificates"),
    surroundings.certificate, rows.certificate, "READY,SECRET,AGE|ISSUER,STATUS",
)
POLICIES = Resource(
    "NetworkPolicy", "networking.k8s.io/v1", "networkpolicies netpol", _table("policies"),
    surroundings.network_policy, rows.network_policy, "POD-SELECTOR,AGE",
)
STORAGE_CLASSES = Resource(
    "StorageClass", "storage.k8s.io/v1", "storageclasses sc", surroundings.storage_classes,
    surroundings.storage_class, rows.storage_class,
    "PROVISIONER,RECLAIMPOLICY,VOLUMEBINDINGMODE,ALLOWVOLUMEEXPANSION,AGE",
)
ALL = (PODS, SERVICES, DAEMON_SETS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, CRON_JOBS, JOBS)
RESOURCES = (
    *ALL, ENDPOINTS, CONFIG_MAPS, SECRETS, CLAIMS, NODES, NAMESPACES, EVENTS, CERTIFICATES, POLICIES,
    STORAGE_CLASSES,
    # An operator rules these out by looking, and finds none.
    Resource("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers hpa"),
    Resource("Ingress", "networking.k8s.io/v1", "ingresses ing"),
    Resource("LimitRange", "v1", "limitranges limits"),
    Resource("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets pdb"),
    Resource("ResourceQuota", "v1", "resourcequotas quota"),
)
# fmt: on

_BY_NAME = {
    spelling: resource
    for resource in RESOURCES
    for name in (resource.kind.lower(), *resource.names.split())
    for spelling in (name, resource.qualified(name), resource.qualified(f"{name}.v1"))
}


def resource_named(name: str) -> Resource:
    if name.lower() not in _BY_NAME:
        raise error(f'the server doesn\'t have a resource type "{name}"')
    return _BY_NAME[name.lower()]
