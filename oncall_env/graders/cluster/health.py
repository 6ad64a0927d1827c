"""Whether a cluster is healthy, and will stay so."""

from collections.abc import Iterator

from oncall_env.cluster.flow import Flow, latent_storms
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import PodPhase, WorkloadKind
from oncall_env.cluster.outcomes import slower_than
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.world import Cluster
from oncall_env.common.units import HOUR, MINUTE

RUN_SECONDS = 30 * MINUTE
# Time for the slowest rollout or the longest back-off, so that the moment of finishing decides nothing.
SETTLING_SECONDS = 10 * MINUTE
DISK_HORIZON = 12 * HOUR
TOLERATED_SHARE = 0.02  # of requests that fail or are slow; a healthy cluster has under half of this
SLOW_MS = 300


def run_under_traffic(cluster: Cluster) -> list[str]:
    """Run the cluster on, and return what first went wrong with it, as sentences without their full stop."""
    cluster.advance(SETTLING_SECONDS)
    start = cluster.now
    cluster.advance(RUN_SECONDS)
    for _, _, frame in cluster.stretches(start, cluster.now):
        if problems := [*_failing_requests(frame.flow), *_unwell_workloads(frame.state)]:
            return [*problems, *_running_out(cluster)]
    return list(_running_out(cluster))


def _failing_requests(flow: Flow) -> Iterator[str]:
    if flow.users_failing > TOLERATED_SHARE:
        yield f"{flow.users_failing:.0%} of users' requests failed"
    elif (slow := slower_than(flow.users.outcomes, SLOW_MS)) > TOLERATED_SHARE:
        yield f"{slow:.0%} of users' requests took over {SLOW_MS} ms"
    else:
        yield from _hidden_failures(flow)


def _hidden_failures(flow: Flow) -> Iterator[str]:
    """Retries can keep them from users."""
    for caller, callee in flow.calls_per_request:
        links = flow.links_between(caller, callee) if caller in flow.services else []
        attempts = sum(rate for link in links for rate in link.results.values())
        if sum(link.results.get(CallResult.OK, 0) for link in links) < attempts * (1 - TOLERATED_SHARE):
            yield f"calls from {caller} to {callee} kept failing"


def _unwell_workloads(state: ClusterState) -> Iterator[str]:
    for name, workload in state.workloads.items():
        if workload.kind is WorkloadKind.JOB:
            continue
        pods = state.pods[name]
        if not pods:
            yield f"{name} had no pods"
        elif any(pod.phase is PodPhase.BACKING_OFF for pod in pods):
            yield f"{name} kept crashing"
        elif not all(pod.ready for pod in pods):
            yield f"{name} had pods that were not ready"
        yield from filter(None, (feature.problem(state, name) for feature in state.programs[name].features))


def _running_out(state: ClusterState) -> Iterator[str]:
    for name in dict.fromkeys(pod.workload for pod in state.all_pods() if pod.footprint.leak):
        yield f"{name} was on course to run out of memory"
    for name, claim in state.claims.items():
        if claim.used(state.now + DISK_HORIZON) >= claim.capacity:
            has_room = claim.used(state.now) < claim.capacity
            yield f"the volume {name} was {'on course to fill up' if has_room else 'full'}"


def relapses(paged: Cluster, now: Cluster) -> Iterator[str]:
    """An overload that was only calmed, and that the next hiccup would bring back."""
    for caller, callee in latent_storms(now, now.flow):
        if paged.flow.services[callee].overloaded:
            yield f"the retries of {caller} stood ready to turn any brief stall of {callee} into an outage"


def still_short(before: Cluster, paged: Cluster, now: Cluster) -> Iterator[str]:
    """A workload that a fault cut down, and that serves again but has no replica to spare."""
    for name, workload in now.workloads.items():
        had = before.workloads[name].replicas if name in before.workloads else 0
        if workload.replicas < min(had, 2) and paged.workloads[name].replicas < min(had, 2):
            yield f"{name} had only {workload.replicas} of its {had} replicas"
