"""edgectl, the edge proxy's own tool."""

from oncall_env.cluster.features.edge import WebFirewall
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.toolbox import has, pod_tool
from oncall_env.commands.cluster.tabular import aligned
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation

_USAGE = "Usage: edgectl profile\n\n  profile   each firewall rule's share of this pod's CPU time"


@pod_tool("edgectl", "help|h", comes_with=has(WebFirewall), usage_status=2)
def edgectl(run: Invocation, container: Container) -> None:
    if "help" in run.options or run.operands in ([], ["help"]):
        run.print(_USAGE)
        return
    if run.operands != ["profile"]:
        raise UsageError(f"unknown command '{' '.join(run.operands)}'\n{_USAGE}")
    cluster, pod = container.cluster, container.pod
    firewall = next(feature for feature in container.program.features if isinstance(feature, WebFirewall))
    costs, whole = firewall.costs(cluster, pod), firewall.cpu_factor(cluster, pod)
    rules = cluster.config(firewall.rules)
    rows = [
        (name, f"{costs[name] / whole:.1%}", rules[name].partition(" ")[0])
        for name in sorted(costs, key=lambda name: (-costs[name], name))
    ]
    run.reports = True
    run.write(aligned([("RULE", "CPU", "ACTION"), *rows]) if rows else "No rules are in force.\n")
