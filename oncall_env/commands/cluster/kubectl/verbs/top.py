"""top. Its figures are those that Prometheus has."""

from typing import NamedTuple

from oncall_env.cluster import kubelet
from oncall_env.cluster.monitoring.metrics.containers import usages
from oncall_env.cluster.objects import Pod
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api.resources import NODES, PODS, Item, Resource
from oncall_env.commands.cluster.kubectl.errors import error
from oncall_env.commands.cluster.kubectl.output.columns import table
from oncall_env.commands.cluster.kubectl.request import Request, Verb
from oncall_env.common.units import MB


class _Use(NamedTuple):
    cpu: int  # millicores
    memory: int

    def cells(self) -> tuple[str, str]:
        return f"{self.cpu}m", f"{self.memory // MB}Mi"


def _running(request: Request) -> list[tuple[Pod, _Use]]:
    cluster = request.cluster
    return [
        (usage.pod, _Use(round(usage.cores * 1000), kubelet.memory_at(usage.pod, cluster.now)))
        for usage in usages(cluster.frames[-1])
    ]


def _total(uses: list[_Use]) -> _Use:
    return _Use(sum(use.cpu for use in uses), sum(use.memory for use in uses))


def _measured(request: Request, resource: Resource, uses: dict[str, _Use]) -> list[tuple[Item, _Use]]:
    order = request.options.value("sort-by")
    if order not in ("", *_Use._fields):
        raise error("--sort-by accepts only cpu or memory")
    if len(request.operands) > 1:
        raise error(f"top {resource.kind.lower()} takes at most one NAME")
    items = selection.find(request, [selection.Query(resource, *request.operands)])
    if items and request.operands and items[0].name not in uses:
        raise error(f"Metrics not available for pod {items[0].namespace}/{items[0].name}")
    found = [(item, uses[item.name]) for item in items if item.name in uses]
    if not found:
        selection.say_none_found(request, resource.namespaced)
    return sorted(found, key=lambda pair: -getattr(pair[1], order)) if order else found


def _print(request: Request, header: list[str], rows: list[list[str]]) -> None:
    if rows:
        request.report(table([*row, ""] for row in [header, *rows]["no-headers" in request.options :]))


def top_pods(request: Request) -> None:
    found = _measured(request, PODS, {pod.name: use for pod, use in _running(request)})
    by_container, start = "containers" in request.options, "all-namespaces" not in request.options
    header = ["NAMESPACE", *["POD"] * by_container, "NAME", "CPU(cores)", "MEMORY(bytes)"][start:]
    rows = [
        [item.namespace, item.name, *[item.source.workload] * by_container, *use.cells()][start:]
        for item, use in found
    ]
    if rows and "sum" in request.options:
        blank = [""] * (len(header) - 2)
        rows += [[*blank, "________", "________"], [*blank, *_total([use for _, use in found]).cells()]]
    _print(request, header, rows)


def top_nodes(request: Request) -> None:
    running = _running(request)
    uses = {name: _total([use for pod, use in running if pod.node == name]) for name in request.cluster.nodes}
    rows = []
    for item, wanted in _measured(request, NODES, uses):
        node = item.source
        use = _Use(min(wanted.cpu, node.cpu), min(wanted.memory, node.memory))
        cpu, memory = use.cells()
        rows.append(
            [node.name, cpu, f"{100 * use.cpu // node.cpu}%", memory, f"{100 * use.memory // node.memory}%"]
        )
    _print(request, ["NAME", "CPU(cores)", "CPU(%)", "MEMORY(bytes)", "MEMORY(%)"], rows)


_COMMON = "selector|l= sort-by= no-headers"
_PODS = Verb(
    top_pods,
    f"all-namespaces|A containers field-selector= sum {_COMMON}",
    "[NAME]",
    "Display the CPU and memory use of pods",
)
_NODES = Verb(top_nodes, _COMMON, "[NAME]", "Display the CPU and memory use of nodes")
VERBS = {
    **dict.fromkeys(("top pod", "top pods", "top po"), _PODS),
    **dict.fromkeys(("top node", "top nodes", "top no"), _NODES),
}
