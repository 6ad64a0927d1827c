"""The manifests of what is around the pods: the network, settings, storage, nodes and events."""

from base64 import b64encode

from oncall_env.cluster import pem
from oncall_env.cluster.objects import Certificate, Claim, ConfigMap, NetworkPolicy, Node, Service
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived
from oncall_env.commands.cluster.kubectl.api.derived import EventSeries, Namespace
from oncall_env.commands.cluster.kubectl.api.metadata import (
    SERVER_VERSION,
    Manifest,
    condition,
    metadata,
    present,
    uid,
)
from oncall_env.commands.cluster.kubectl.quantities import quantity
from oncall_env.common.times import rfc3339
from oncall_env.common.units import KB

STORAGE_CLASS = "standard"
PROVISIONING = {
    "provisioner": "disk.csi.example",
    "reclaimPolicy": "Delete",
    "volumeBindingMode": "Immediate",
    "allowVolumeExpansion": True,
}
NAMESPACE_LABEL = "kubernetes.io/metadata.name"
NODE_INFO = {
    "architecture": "amd64",
    "containerRuntimeVersion": "containerd://1.7.24",
    "kernelVersion": "6.1.0-28-amd64",
    "kubeletVersion": SERVER_VERSION,
    "operatingSystem": "linux",
    "osImage": "Debian GNU/Linux 12 (bookworm)",
}
_NODE_CONDITIONS = (
    ("MemoryPressure", False, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", False, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", False, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("Ready", True, "KubeletReady", "kubelet is posting ready status"),
)


def service(cluster: Cluster, service: Service) -> Manifest:
    port = {"port": service.port, "protocol": "TCP", "targetPort": derived.target_port(cluster, service)}
    spec = present(
        clusterIP=service.address,
        ports=[port],
        selector=present(app=service.selects),
        sessionAffinity="None",
        type="ClusterIP",
    )
    return {
        "metadata": metadata(service, {"app": service.name}),
        "spec": spec,
        "status": {"loadBalancer": {}},
    }


def endpoints(cluster: Cluster, service: Service) -> Manifest:
    addresses = [
        {
            "ip": pod.address,
            "nodeName": pod.node,
            "targetRef": {"kind": "Pod", "name": pod.name, "namespace": service.namespace},
        }
        for pod in derived.backends(cluster, service)
    ]
    ports = [{"port": derived.target_port(cluster, service), "protocol": "TCP"}]
    subsets = [{"addresses": addresses, "ports": ports}] if addresses else []
    return present(metadata=metadata(service, {"app": service.name}), subsets=subsets)


def config_map(cluster: Cluster, config: ConfigMap) -> Manifest:
    return present(metadata=metadata(config), data=dict(config.data))


def issuer(cluster: Cluster) -> str:
    return f"{cluster.plan.company}-ca"


def secret(cluster: Cluster, certificate: Certificate) -> Manifest:
    notes = {
        "cert-manager.io/certificate-name": certificate.name,
        "cert-manager.io/common-name": pem.host_name(certificate),
        "cert-manager.io/issuer-name": issuer(cluster),
        "cert-manager.io/not-after": rfc3339(certificate.expires),
    }
    files = pem.files(certificate, issuer(cluster))
    return {
        "metadata": metadata(certificate, {"app": certificate.name.removesuffix("-tls")}, notes),
        "data": {name: b64encode(text.encode()).decode() for name, text in files.items()},
        "type": "kubernetes.io/tls",
    }


def certificate(cluster: Cluster, certificate: Certificate) -> Manifest:
    """cert-manager's own record of a secret."""
    expires = rfc3339(certificate.expires)
    if certificate.expires > cluster.now:
        ready = condition("Ready", True, "Ready", "Certificate is up to date and has not expired")
    else:
        ready = condition("Ready", False, "Expired", f"Certificate expired on {expires}")
    return {
        "metadata": metadata(certificate, {"app": certificate.name.removesuffix("-tls")}),
        "spec": {
            "commonName": pem.host_name(certificate),
            "issuerRef": {"kind": "ClusterIssuer", "name": issuer(cluster)},
            "secretName": certificate.name,
        },
        "status": {"conditions": [ready], "notAfter": expires, "notBefore": rfc3339(certificate.created)},
    }


def volume_name(claim: Claim) -> str:
    return f"pvc-{uid(claim.name, claim.created)}"


def claim(cluster: Cluster, claim: Claim) -> Manifest:
    size = quantity("storage", claim.capacity)
    return {
        "metadata": metadata(claim),
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
            "storageClassName": STORAGE_CLASS,
            "volumeMode": "Filesystem",
            "volumeName": volume_name(claim),
        },
        "status": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}, "phase": "Bound"},
    }


def storage_classes(cluster: Cluster) -> list[derived.StorageClass]:
    return [derived.StorageClass(STORAGE_CLASS, min(node.created for node in cluster.nodes.values()))]


def storage_class(cluster: Cluster, source: derived.StorageClass) -> Manifest:
    return {"metadata": metadata(source), **PROVISIONING}


def _peer(cluster: Cluster, policy: NetworkPolicy, app: str) -> Manifest:
    peer: Manifest = {"podSelector": {"matchLabels": {"app": app}}}
    near = app in cluster.workloads and cluster.workloads[app].namespace == policy.namespace
    return peer if near else peer | {"namespaceSelector": {}}


def network_policy(cluster: Cluster, policy: NetworkPolicy) -> Manifest:
    spec: Manifest = {
        "podSelector": present(matchLabels=present(app=policy.selects)),
        "policyTypes": [policy.direction],
    }
    if set(policy.allows) >= set(derived.everyone(cluster)):
        spec[policy.direction.lower()] = [{}]
    elif policy.allows:
        peers = [_peer(cluster, policy, app) for app in policy.allows]
        spec[policy.direction.lower()] = [{"from" if policy.direction == "Ingress" else "to": peers}]
    return {"metadata": metadata(policy), "spec": spec}


def node(cluster: Cluster, node: Node) -> Manifest:
    room = {"cpu": quantity("cpu", node.cpu), "memory": f"{node.memory // KB}Ki", "pods": "110"}
    taints = [{"effect": "NoSchedule", "key": "node.kubernetes.io/unschedulable"}] if node.cordoned else []
    network = f"10.244.{list(cluster.nodes).index(node.name) + 1}.0/24"
    return {
        "metadata": metadata(node, node.labels),
        "spec": present(podCIDR=network, taints=taints, unschedulable=node.cordoned),
        "status": {
            "addresses": [
                {"address": node.address, "type": "InternalIP"},
                {"address": node.name, "type": "Hostname"},
            ],
            "allocatable": room,
            "capacity": room,
            "conditions": [condition(*fields) for fields in _NODE_CONDITIONS],
            "nodeInfo": NODE_INFO,
        },
    }


def namespace(cluster: Cluster, namespace: Namespace) -> Manifest:
    return {
        "metadata": metadata(namespace, {NAMESPACE_LABEL: namespace.name}),
        "spec": {"finalizers": ["kubernetes"]},
        "status": {"phase": "Active"},
    }


def reporter(series: EventSeries) -> str:
    if "Schedul" in series.last.reason and series.last.kind == "Pod":
        return "default-scheduler"
    return "kubelet" if series.last.kind in ("Pod", "Node") else f"{series.last.kind.lower()}-controller"


def event(cluster: Cluster, series: EventSeries) -> Manifest:
    last = series.last
    return {
        "metadata": metadata(series),
        "count": series.times,
        "firstTimestamp": rfc3339(series.created),
        "involvedObject": present(kind=str(last.kind), name=last.name, namespace=last.namespace),
        "lastTimestamp": rfc3339(last.time),
        "message": last.message,
        "reason": last.reason,
        "source": {"component": reporter(series)},
        "type": "Warning" if last.warning else "Normal",
    }
