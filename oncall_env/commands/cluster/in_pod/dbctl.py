"""dbctl, which manages the database's two members from a pod of either."""

from collections.abc import Callable

from oncall_env.cluster.features import database
from oncall_env.cluster.operations import Refused
from oncall_env.commands.cluster.in_pod.backends import Backend, backends, primary_of
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.toolbox import has, pod_tool
from oncall_env.commands.cluster.tabular import aligned
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import rfc3339

_USAGE = """\
Usage: dbctl COMMAND

  status          each member's role, and whether they hold the same data
  sessions        who is connected to the primary
  terminate PID   end a session, and roll back its transaction
  fence           stop taking writes
  unfence         take writes again
  reconcile       merge the writes that only one member has; the primary must be fenced
  switchover      promote the standby; writes that it lacks are thrown away"""


@pod_tool("dbctl", "help|h", comes_with=has(database.Database), usage_status=2)
def dbctl(run: Invocation, container: Container) -> None:
    verb, *rest = run.operands or ["help"]
    if "help" in run.options or verb == "help":
        run.print(_USAGE)
        return
    if verb not in _VERBS:
        raise UsageError(f"unknown command '{verb}'\n{_USAGE}")
    if len(rest) != (verb == "terminate"):
        raise UsageError(f"{verb} takes {'one PID' if verb == 'terminate' else 'no arguments'}")
    run.reports = True
    try:
        _VERBS[verb](run, container)
    except Refused as refusal:
        run.fail(f"{verb}: {refusal}")


def _members(container: Container) -> tuple[str, str]:
    """The primary and the standby."""
    name, primary = container.pod.workload, container.cluster.replication.primary
    return f"{name}-{primary}", f"{name}-{1 - primary}"


def _status(run: Invocation, container: Container) -> None:
    cluster, (primary, standby) = container.cluster, _members(container)
    replication, rows = cluster.replication, []
    following = "diverged" if replication.stranded else "streaming"
    if not primary_of(cluster, container.pod.workload) and not replication.stranded:
        following = "waiting"
    for name, role, working in ((primary, "primary", "running"), (standby, "standby", following)):
        pod = cluster.find_pod(name)
        state = working if pod and pod.ready else "starting" if pod and pod.running else "down"
        zone = cluster.nodes[pod.node].zone if pod and pod.node else "-"
        rows.append((name, role, state, zone, "yes" if replication.fenced else "no"))
    run.write(aligned([("MEMBER", "ROLE", "STATE", "ZONE", "FENCED"), *sorted(rows)]))
    if replication.promoted:
        run.print(f"\n{primary} was promoted at {rfc3339(replication.promoted)}")
    if replication.stranded:
        run.print(f"{replication.stranded} writes exist only on {standby}")
        run.print(
            f"{standby} cannot apply the {database.unreplicated_writes(cluster)} that {primary} took since"
        )


def _connected(container: Container) -> list[Backend]:
    if not primary_of(container.cluster, container.pod.workload):
        raise Refused(f"{_members(container)[0]}, the primary, is not running")
    return backends(container.cluster, container.pod.workload)


def _sessions(run: Invocation, container: Container) -> None:
    connected, first = _connected(container), dict[str, Backend]()
    for backend in connected:
        first.setdefault(backend.client.name, backend)
    rows = [
        (b.pid, name, b.state, "holds lock" if b.holds_lock else "waiting" if b.waits else "-", b.query)
        for name, b in first.items()
    ]
    run.write(aligned([("PID", "CLIENT", "STATE", "LOCK", "QUERY"), *rows]))
    primary = primary_of(container.cluster, container.pod.workload)
    assert primary
    most = primary.settings.max_connections
    run.print(f"\nConnections: {len(connected)} of {most}. A pod's pool is shown as one row.")


def _terminate(run: Invocation, container: Container) -> None:
    pid = run.operands[1]
    backend = next((backend for backend in _connected(container) if str(backend.pid) == pid), None)
    if not backend:
        raise Refused(f"no session has the pid {pid}")
    database.terminate(container.cluster, backend.client)
    run.print(f"terminated session {pid} of {backend.client.name}")


def _fence(run: Invocation, container: Container) -> None:
    fenced = run.operands[0] == "fence"
    database.fence(container.cluster, container.pod.workload, fenced)
    run.print(f"{_members(container)[0]} {'is fenced: it refuses writes' if fenced else 'takes writes'}")


def _reconcile(run: Invocation, container: Container) -> None:
    name, stranded = container.pod.workload, container.cluster.replication.stranded
    database.reconcile(container.cluster.fork(), name)  # a refusal comes at once, not after the wait
    if not stranded:
        run.print("nothing to reconcile: the members hold the same data")
        return
    done = container.cluster.now + database.RECONCILE_SECONDS
    run.wait(database.RECONCILE_SECONDS)
    if container.has_ended or container.cluster.now < done:
        raise Refused("interrupted; nothing was merged")
    database.reconcile(container.cluster, name)
    run.print(f"merged {stranded} writes from {_members(container)[1]}; the members hold the same data")


def _switchover(run: Invocation, container: Container) -> None:
    lost = database.switch_over(container.cluster, container.pod.workload)
    primary, standby = _members(container)
    run.print(f"{primary} is now the primary, and {standby} the standby; {lost} writes were thrown away")
    if container.cluster.replication.fenced:
        run.print(f"{primary} is still fenced")


_VERBS: dict[str, Callable[[Invocation, Container], None]] = {
    "status": _status,
    "sessions": _sessions,
    "terminate": _terminate,
    "fence": _fence,
    "unfence": _fence,
    "reconcile": _reconcile,
    "switchover": _switchover,
}
