"""How `describe` words what is around the pods."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence

from oncall_env.cluster.objects import Certificate, Claim, ConfigMap, NetworkPolicy, Node, Resources, Service
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived, rows
from oncall_env.commands.cluster.kubectl.api.derived import Namespace
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.commands.cluster.kubectl.output.columns import label_list
from oncall_env.commands.cluster.kubectl.output.pod_text import listing, moment, tags
from oncall_env.commands.cluster.kubectl.output.workload_text import names
from oncall_env.commands.cluster.kubectl.quantities import age, quantity
from oncall_env.common.times import format_time

_SYSTEM_INFO = {
    "Kernel Version": "kernelVersion",
    "OS Image": "osImage",
    "Operating System": "operatingSystem",
    "Architecture": "architecture",
    "Container Runtime Version": "containerRuntimeVersion",
    "Kubelet Version": "kubeletVersion",
}


def _heading(manifest: Manifest) -> list[str]:
    return [*names(manifest), *tags(manifest["metadata"])]


def grid(titles: Sequence[str], lines: Iterable[Sequence[object]]) -> list[str]:
    rules = ["-" * len(title) for title in titles]
    return ["  " + "\t".join(map(str, line)) for line in (titles, rules, *lines)]


def service(cluster: Cluster, service: Service, manifest: Manifest) -> Iterator[str]:
    yield from _heading(manifest)
    yield f"Selector:\t{label_list(manifest['spec'].get('selector'))}"
    yield f"Type:\tClusterIP\nIP:\t{service.address}\nIPs:\t{service.address}"
    yield f"Port:\t<unset>\t{service.port}/TCP"
    yield f"TargetPort:\t{derived.target_port(cluster, service)}/TCP"
    yield f"Endpoints:\t{rows.addresses(cluster, service)}"
    yield "Session Affinity:\tNone"


def endpoints(cluster: Cluster, service: Service, manifest: Manifest) -> Iterator[str]:
    yield from [*_heading(manifest), "Subsets:"]
    for subset in manifest.get("subsets", []):
        yield f"  Addresses:\t{','.join(address['ip'] for address in subset['addresses'])}"
        yield "  NotReadyAddresses:\t<none>\n  Ports:"
        port = "<unset>", subset["ports"][0]["port"], "TCP"
        yield from [*(f"  {line}" for line in grid(("Name", "Port", "Protocol"), [port])), ""]


def config_map(cluster: Cluster, config: ConfigMap, manifest: Manifest) -> Iterator[str]:
    yield from [*_heading(manifest), "\nData\n===="]
    yield from (f"{key}:\n----\n{value}\n" for key, value in sorted(config.data.items()))
    yield "\nBinaryData\n====\n"


def secret(cluster: Cluster, certificate: Certificate, manifest: Manifest) -> Iterator[str]:
    yield from [*_heading(manifest), f"\nType:\t{manifest['type']}", "\nData\n===="]
    yield from (f"{name}:\t{len(b64decode(text))} bytes" for name, text in manifest["data"].items())


def certificate(cluster: Cluster, certificate: Certificate, manifest: Manifest) -> Iterator[str]:
    spec, status = manifest["spec"], manifest["status"]
    yield from [*_heading(manifest), f"API Version:\t{manifest['apiVersion']}\nKind:\tCertificate\nSpec:"]
    yield f"  Common Name:\t{spec['commonName']}\n  Issuer Ref:"
    yield from (f"    {key.capitalize()}:\t{value}" for key, value in spec["issuerRef"].items())
    yield f"  Secret Name:\t{spec['secretName']}\nStatus:\n  Conditions:"
    yield from (f"    {key.capitalize()}:\t{value}" for key, value in sorted(status["conditions"][0].items()))
    yield f"  Not After:\t{status['notAfter']}\n  Not Before:\t{status['notBefore']}"


def claim(cluster: Cluster, claim: Claim, manifest: Manifest) -> Iterator[str]:
    spec = manifest["spec"]
    yield from names(manifest)
    yield f"StorageClass:\t{spec['storageClassName']}\nStatus:\tBound\nVolume:\t{spec['volumeName']}"
    yield from [*tags(manifest["metadata"]), "Finalizers:\t[]"]
    yield f"Capacity:\t{quantity('storage', claim.capacity)}\nAccess Modes:\tRWO\nVolumeMode:\tFilesystem"
    yield from listing(
        "Used By", (pod.name for pod in cluster.all_pods() if cluster.claim_name(pod) == claim.name)
    )


def _rules(policy: NetworkPolicy, spec: Manifest) -> Iterator[str]:
    direction = policy.direction.lower()
    side, far_end = ("From", "source") if direction == "ingress" else ("To", "destination")
    yield f"  Allowing {direction} traffic:"
    if direction not in spec:
        yield f"    <none> (Selected pods are isolated for {direction} connectivity)"
        return
    yield "    To Port: <any> (traffic allowed to all ports)"
    if not (peers := spec[direction][0].get(side.lower(), [])):
        yield f"    {side}: <any> (traffic not restricted by {far_end})"
    for peer in peers:
        yield f"    {side}:" + "\n      NamespaceSelector: <none>" * ("namespaceSelector" in peer)
        yield f"      PodSelector: {label_list(peer['podSelector']['matchLabels'])}"


def network_policy(cluster: Cluster, policy: NetworkPolicy, manifest: Manifest) -> Iterator[str]:
    every_pod = "<none> (Allowing the specific traffic to all pods in this namespace)"
    yield from names(manifest)
    yield f"Created on:\t{format_time(policy.created, '%Y-%m-%d %H:%M:%S +0000 UTC')}"
    yield from [*tags(manifest["metadata"]), "Spec:"]
    yield f"  PodSelector:     {f'app={policy.selects}' if policy.selects else every_pod}"
    for direction in ("Ingress", "Egress"):
        if direction == policy.direction:
            yield from _rules(policy, manifest["spec"])
        else:
            yield f"  Not affecting {direction.lower()} traffic"
    yield f"  Policy Types: {policy.direction}"


def namespace(cluster: Cluster, namespace: Namespace, manifest: Manifest) -> Iterator[str]:
    yield from [f"Name:\t{namespace.name}", *tags(manifest["metadata"]), "Status:\tActive"]
    yield "\nNo resource quota.\n\nNo LimitRange resource."


def _shares(node: Node, resources: Resources) -> list[str]:
    wholes = [("cpu", node.cpu)] * 2 + [("memory", node.memory)] * 2
    return [
        f"{quantity(name, value)} ({100 * value // whole}%)"
        for value, (name, whole) in zip(resources, wholes, strict=True)
    ]


def _load(cluster: Cluster, node: Node) -> Iterator[str]:
    pods = [pod for pod in cluster.all_pods() if pod.node == node.name]
    yield f"Non-terminated Pods:\t({len(pods)} in total)"
    lines = [
        (
            derived.namespace_of(cluster, pod),
            pod.name,
            *_shares(node, pod.template.resources),
            age(cluster.now - pod.created),
        )
        for pod in pods
    ]
    titles = "Namespace", "Name", "CPU Requests", "CPU Limits", "Memory Requests", "Memory Limits", "Age"
    yield from grid(titles, sorted(lines))
    totals = _shares(node, Resources(*(sum(pod.template.resources[n] for pod in pods) for n in range(4))))
    yield "Allocated resources:\n  (Total limits may be over 100 percent, i.e., overcommitted.)"
    yield from grid(("Resource", "Requests", "Limits"), [("cpu", *totals[:2]), ("memory", *totals[2:])])


def node(cluster: Cluster, node: Node, manifest: Manifest) -> Iterator[str]:
    spec, status = manifest["spec"], manifest["status"]
    yield from [f"Name:\t{node.name}\nRoles:\t<none>", *tags(manifest["metadata"])]
    yield f"CreationTimestamp:\t{moment(manifest['metadata']['creationTimestamp'])}"
    yield from listing("Taints", (f"{taint['key']}:{taint['effect']}" for taint in spec.get("taints", [])))
    yield f"Unschedulable:\t{str(node.cordoned).lower()}\nConditions:"
    yield from grid(
        ("Type", "Status", "Reason", "Message"), [[*own.values()] for own in status["conditions"]]
    )
    yield from ["Addresses:", *(f"  {own['type']}:\t{own['address']}" for own in status["addresses"])]
    for side in ("capacity", "allocatable"):
        yield from [
            f"{side.capitalize()}:",
            *(f"  {name}:\t{amount}" for name, amount in status[side].items()),
        ]
    yield from [
        "System Info:",
        *(f"  {title}:\t{status['nodeInfo'][key]}" for title, key in _SYSTEM_INFO.items()),
    ]
    yield f"PodCIDR:\t{spec['podCIDR']}"
    yield from _load(cluster, node)


def storage_class(cluster: Cluster, source: object, manifest: Manifest) -> Iterator[str]:
    yield f"Name:\t{manifest['metadata']['name']}"
    yield f"Provisioner:\t{manifest['provisioner']}"
    yield f"AllowVolumeExpansion:\t{manifest['allowVolumeExpansion']}"
    yield f"ReclaimPolicy:\t{manifest['reclaimPolicy']}"
    yield f"VolumeBindingMode:\t{manifest['volumeBindingMode']}"
