"""The connections that the database's primary has open, as dbctl and psql list them."""

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.cluster import links
from oncall_env.cluster.features import database
from oncall_env.cluster.links import CallResult, ServiceLink
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster

_FIRST_POOLED_PID = 40_000  # above every `database.backend_pid`
_PIDS_PER_POD = 128
_CUT_OFF = (
    (CallResult.REFUSED, 1),
    (CallResult.UNREACHABLE, 1),
    (CallResult.NO_SUCH_HOST, 1),
    (CallResult.BAD_CERTIFICATE, 1),
)


class Backend(NamedTuple):
    pid: int
    client: Pod
    state: str
    query: str
    holds_lock: bool = False
    waits: bool = False  # for the lock


def primary_of(cluster: Cluster, name: str) -> Pod | None:
    return next(iter(cluster.serving_pods(name)), None)


def backends(cluster: Cluster, name: str) -> list[Backend]:
    """The jobs' sessions, and then each connection of each pool, its busy ones first."""
    if not (primary := primary_of(cluster, name)):
        return []
    found = [
        Backend(
            database.backend_pid(pod),
            pod,
            "idle in transaction" if session.holds_lock else "active",
            session.query,
            session.holds_lock,
        )
        for pod, session in database.sessions(cluster)
    ]
    locked, pools = any(backend.holds_lock for backend in found), list(_pools(cluster, name))
    wanted = sum(pod.settings.pool_size for pod, _ in pools)
    granted = min(1, max(0, primary.settings.max_connections - len(found)) / max(1, wanted))
    table, taken = cluster.programs[name].resource, {backend.pid for backend in found}
    for pod, busy in pools:
        for index in range(int(pod.settings.pool_size * granted)):
            pid = database.backend_pid(pod)
            pid = _FIRST_POOLED_PID + pid * _PIDS_PER_POD + index if index else pid
            while pid in taken:
                pid += 1
            taken.add(pid)
            waits = locked and index < busy
            query = f"UPDATE {table} SET status = $1" if waits else f"SELECT * FROM {table}"
            state = "active" if index < busy else "idle"
            found.append(Backend(pid, pod, state, f"{query} WHERE id = ${1 + waits}", waits=waits))
    return found


def _pools(cluster: Cluster, name: str) -> Iterator[tuple[Pod, int]]:
    """Each pod that can reach the database, and how many of its connections are in use."""
    for caller in cluster.plan.order:
        callees = cluster.programs[caller].callees
        if name not in callees:
            continue
        index, cohorts = callees.index(name), cluster.flow.services[caller].cohorts
        busy = {pod.name: _in_use(cohort.links[index]) for cohort in cohorts for pod in cohort.pods}
        for pod in cluster.ready_pods(caller):
            stops = links.obstacles(cluster, caller, name, pod.settings.addresses[index], pod.settings)
            if not any(stop in _CUT_OFF for stop in stops):
                yield pod, busy.get(pod.name, 0)


def _in_use(link: ServiceLink) -> int:
    """By Little's law."""
    if link.starved:
        return link.settings.pool_size
    return round(link.rate * sum(share * ms for share, ms, _ in link.outcomes) / 1000)
