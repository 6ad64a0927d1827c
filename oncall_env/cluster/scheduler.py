"""Making pods, and finding each a node."""

from collections import Counter

from oncall_env.cluster import kubelet
from oncall_env.cluster.objects import GENERAL_POOL, Claim, Node, Pod, Revision, Workload, WorkloadKind
from oncall_env.cluster.state import LiveState
from oncall_env.common.rng import stable_hash
from oncall_env.common.units import GB, MINUTE

_SAFE_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # those that Kubernetes draws its suffixes from
_NEW_CLAIM_SIZE = 100 * GB


def suffix(length: int, *parts: object) -> str:
    number, base = stable_hash(*parts), len(_SAFE_LETTERS)
    return "".join([_SAFE_LETTERS[number // base**place % base] for place in range(length)])


def pod_name(cluster: LiveState, workload: Workload, revision: Revision) -> str:
    """For any kind but a StatefulSet."""
    stem = f"{workload.name}-{revision.hash}" if workload.kind is WorkloadKind.DEPLOYMENT else workload.name
    return f"{stem}-{suffix(5, cluster.plan.seed, cluster.pods_made)}"


def pod_address(cluster: LiveState, node: str) -> str:
    cluster.pods_made += 1
    return f"10.244.{list(cluster.nodes).index(node) + 1}.{2 + cluster.pods_made * 7 % 251}"


def matches(node: Node, pod: Pod) -> bool:
    """Whether a node has the labels that a pod's node selector asks for."""
    selector = pod.template.node_selector
    return not selector or selector.items() <= node.labels.items()


def pool_of(cluster: LiveState, pod: Pod) -> str:
    pools = cluster.programs[pod.workload].pools
    stateful = cluster.workloads[pod.workload].kind is WorkloadKind.STATEFUL_SET
    return pools[min(pod.ordinal if stateful else 0, len(pools) - 1)] if pools else GENERAL_POOL


def _best_node(cluster: LiveState, pod: Pod) -> str:
    """The one with the fewest of the pod's kind, and then the emptiest. Empty if it fits on none."""
    cpu: Counter[str] = Counter()
    memory: Counter[str] = Counter()
    for other in cluster.all_pods():
        if other.node:
            requests = other.revision.template.resources
            cpu[other.node] += requests.cpu_request
            memory[other.node] += requests.memory_request
    wants, pool = pod.template.resources, pool_of(cluster, pod)
    siblings = [other.node for other in cluster.pods[pod.workload] if other.revision is pod.revision]
    fitting = [
        name
        for name, node in cluster.nodes.items()
        if node.pool == pool
        and not node.cordoned
        and matches(node, pod)
        and cpu[name] + wants.cpu_request <= node.cpu
        and memory[name] + wants.memory_request <= node.memory
    ]
    return min(fitting, key=lambda name: (siblings.count(name), cpu[name]), default="")


def place(cluster: LiveState, pod: Pod, node: str = "") -> bool:
    """Put a pending pod on a node and start it, or leave it to be tried again. Says whether it fitted."""
    namespace = cluster.workloads[pod.workload].namespace
    node = node or _best_node(cluster, pod)
    if not node:
        _leave_pending(cluster, pod)
        return False
    if (claim := cluster.claim_name(pod)) and claim not in cluster.claims:
        cluster.claims[claim] = Claim(claim, namespace, _NEW_CLAIM_SIZE, (), cluster.now, cluster.now)
    cluster.report(
        "Pod", pod.name, namespace, "Scheduled", f"Successfully assigned {namespace}/{pod.name} to {node}"
    )
    cluster.store_pod(kubelet.start(cluster, pod._replace(node=node, address=pod_address(cluster, node))))
    return True


def place_all(cluster: LiveState, pods: list[Pod]) -> None:
    """Where one does not fit, no node is sought for its like: there may be hundreds."""
    unfitting = set()
    for pod in pods:
        like = pod.revision.hash, pool_of(cluster, pod)
        if like in unfitting:
            _leave_pending(cluster, pod)
        elif not place(cluster, pod):
            unfitting.add(like)


def _leave_pending(cluster: LiveState, pod: Pod) -> None:
    if pod.created == cluster.now or pod.due <= cluster.now:
        message = (
            f"0/{len(cluster.nodes)} nodes are available: each is unschedulable, does not match the "
            "pod's node affinity/selector, or has insufficient cpu or memory."
        )
        namespace = cluster.workloads[pod.workload].namespace
        cluster.report("Pod", pod.name, namespace, "FailedScheduling", message, warning=True)
        cluster.store_pod(pod._replace(due=cluster.now + 5 * MINUTE))


def create_pod(
    cluster: LiveState, workload: Workload, revision: Revision, name: str = "", node: str = ""
) -> None:
    pod = Pod(name or pod_name(cluster, workload, revision), workload.name, revision, cluster.now)
    cluster.pods_made += 1
    cluster.pods[workload.name] = (*cluster.pods.get(workload.name, ()), pod)
    place(cluster, pod, node)


def remove_pod(cluster: LiveState, pod: Pod) -> None:
    """Take a pod away at once. Its controller replaces it when the cluster next settles."""
    namespace = cluster.workloads[pod.workload].namespace
    if pod.running:
        cluster.report("Pod", pod.name, namespace, "Killing", f"Stopping container {pod.workload}")
    cluster.pods[pod.workload] = tuple(
        other for other in cluster.pods[pod.workload] if other.name != pod.name
    )
