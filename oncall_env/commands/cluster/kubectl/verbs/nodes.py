"""cordon, uncordon and drain."""

from functools import partial

from oncall_env.cluster import operations
from oncall_env.cluster.objects import WorkloadKind
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api import changes, derived
from oncall_env.commands.cluster.kubectl.api.resources import NODES, Item
from oncall_env.commands.cluster.kubectl.errors import error
from oncall_env.commands.cluster.kubectl.output.printing import print_outcome
from oncall_env.commands.cluster.kubectl.request import Request, Verb


def _nodes(request: Request) -> list[Item]:
    if not request.operands and not request.options.value("selector"):
        raise error("a NODE or a selector is required")
    words = [word if "/" in word else f"node/{word}" for word in request.operands]
    items = selection.targets(request, words or ["nodes"])
    for item in items:
        if item.resource is not NODES:
            raise error(f"{item.reference} is not a node")
    return items


def _mark(request: Request, item: Item, cordoned: bool) -> None:
    changed = changes.put(request.cluster, item, request.cluster.nodes[item.name]._replace(cordoned=cordoned))
    print_outcome(request, item, f"{'' if changed else 'already '}{'' if cordoned else 'un'}cordoned")


def _cordon(cordoned: bool, request: Request) -> None:
    for item in _nodes(request):
        _mark(request, item, cordoned)


def _evict(request: Request, item: Item) -> None:
    cluster, run, note = request.cluster, request.run, request.dry_run_note
    daemons = ", ".join(
        f"{workload.namespace}/{pod.name}"
        for workload in sorted(derived.workloads(WorkloadKind.DAEMON_SET, cluster))
        for pod in cluster.pods[workload.name]
        if pod.node == item.name
    )
    if daemons and "ignore-daemonsets" not in request.options:
        why = f"cannot delete DaemonSet-managed Pods (use --ignore-daemonsets to ignore): {daemons}"
        raise error(
            f'unable to drain node "{item.name}" due to error: {why}, continuing command...\n'
            f"There are pending nodes to be drained:\n {item.name}\n{why}"
        )
    if daemons:
        run.warn(f"Warning: ignoring DaemonSet-managed Pods: {daemons}")
    evicted = sorted(operations.drain(cluster, item.name))
    for pod in evicted:
        run.print(f"evicting pod {derived.namespace_of(cluster, pod)}/{pod.name}{note}")
    for pod in [] if note else evicted:
        run.print(f"pod/{pod.name} evicted")
    print_outcome(request, item, "drained")


def drain(request: Request) -> None:
    items = _nodes(request)
    for item in items:
        _mark(request, item, True)
    for item in items:
        with request.carrying_on():
            _evict(request, item)


_COMMON = "selector|l= dry-run=?"
VERBS = {
    "cordon": Verb(partial(_cordon, True), _COMMON, "NODE", "Mark a node as unschedulable"),
    "uncordon": Verb(partial(_cordon, False), _COMMON, "NODE", "Mark a node as schedulable"),
    # Every pod has an owner, none has an emptyDir or a disruption budget, and all stop at once.
    "drain": Verb(
        drain,
        f"ignore-daemonsets delete-emptydir-data force disable-eviction grace-period= timeout= {_COMMON}",
        "NODE",
        "Drain a node in preparation for maintenance",
    ),
}
