"""chronyc, in the pods that keep the nodes' clocks."""

from ipaddress import IPv4Address

from oncall_env.cluster import operations
from oncall_env.cluster.features.platform import NodeTimeSync
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.toolbox import has, pod_tool
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import format_time

_POLL_SECONDS = 64


def _source(container: Container) -> str:
    return container.pod.template.env.get("NTP_SERVER", "")


def _is_synchronised(container: Container) -> bool:
    return _source(container) == container.cluster.plan.time_server


def _skew(container: Container) -> int:
    return container.cluster.nodes[container.pod.node].clock_skew


@pod_tool("chronyc", "a", comes_with=has(NodeTimeSync))
def chronyc(run: Invocation, container: Container) -> None:
    verbs = {"tracking": _tracking, "sources": _sources, "makestep": _makestep}
    if (verb := " ".join(run.operands)) not in verbs:
        raise UsageError(f"unsupported command '{verb}': only tracking, sources and makestep can be run here")
    run.reports = True
    verbs[verb](run, container)


def _tracking(run: Invocation, container: Container) -> None:
    """With no source to compare it to, chrony cannot tell how wrong the clock is."""
    good, now = _is_synchronised(container), container.cluster.now
    address = IPv4Address(container.company_hosts[_source(container)] if good else 0)
    offset = _skew(container) + 0.000012417 if good else 0
    fields = {
        "Reference ID": f"{int(address):08X} ({_source(container) * good})",
        "Stratum": 3 * good,
        "Ref time (UTC)": format_time((now - now % _POLL_SECONDS) * good, "%a %b %d %H:%M:%S %Y"),
        "System time": f"{abs(offset):.9f} seconds {'slow' if offset < 0 else 'fast'} of NTP time",
        "Last offset": f"{offset:+.9f} seconds",
        "Update interval": f"{_POLL_SECONDS * good:.1f} seconds",
        "Leap status": "Normal" if good else "Not synchronised",
    }
    run.stdout += [f"{name:<16}: {value}\n" for name, value in fields.items()]


def _sources(run: Invocation, container: Container) -> None:
    run.print("MS Name/IP address         Stratum Poll Reach LastRx Last sample")
    run.print("=" * 79)
    name, since = _source(container), container.cluster.now % _POLL_SECONDS
    if _is_synchronised(container):
        offset = f"{_skew(container):+}s" if _skew(container) else "+12us"
        run.print(f"^* {name:<29} 2   6   377 {since:5} {offset:>7}[{offset:>7}] +/-  410us")
    elif name:
        run.print(f"^? {name:<29} 0   6     0     -     +0ns[   +0ns] +/-    0ns")


def _makestep(run: Invocation, container: Container) -> None:
    if not _is_synchronised(container):
        run.print("503 No such source")
        run.exit_code = 1
        return
    if _skew(container):
        NodeTimeSync().on_ready(container.cluster, container.pod)  # which is when it steps by itself
        operations.record(container.cluster, container.pod.node)
    run.print("200 OK")
