"""What can go wrong in any program: its build, CPU, connections, volume, certificate and clock."""

from collections.abc import Iterator

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK
from oncall_env.cluster.programs import HANG_MS, FailureMode, Level, Remark, Style
from oncall_env.cluster.state import ClusterState
from oncall_env.common.times import rfc3339

STUCK = "stuck"  # in `Pod.holds`: the share of its workers that are deadlocked
QUEUE_FULL = "connection timeout in the accept queue: all workers are busy"
SATURATED = 0.9  # the share of its CPU limit past which a pod's queue grows
_KEPT_ALIVE = 32  # connections that each pod holds to an HTTP service
_ROUND_TRIPS = 14  # in one transaction
_WRITES = 0.6  # the share of requests that need room on the volume
_ROUTINE = FailureMode("request aborted: optimistic lock conflict", 0.001, early=False, routine=True)


def _volume_is_full(state: ClusterState, pod: Pod) -> bool:
    claim = state.claims.get(state.claim_name(pod))
    return bool(claim and claim.used(state.now) >= claim.capacity)


def _no_space(state: ClusterState, pod: Pod) -> str:
    program = state.programs[pod.workload]
    return f'could not write to "{program.volume}/{program.resource}.wal": No space left on device'


def _certificate_complaint(state: ClusterState, pod: Pod) -> str:
    if not state.programs[pod.workload].port:
        return ""
    certificate = state.certificates.get(f"{pod.workload}-tls")
    if not certificate:
        return "cannot load the server certificate /etc/tls/tls.crt: no such file"
    if certificate.expires > state.now:
        return ""
    return f"the server certificate /etc/tls/tls.crt expired at {rfc3339(certificate.expires)}"


def refusal_to_start(state: ClusterState, pod: Pod) -> str:
    """The error that a pod's program exits with at its start. Empty where it can start."""
    build, program = state.builds[pod.template.image], state.programs[pod.workload]
    if build.program != program.name:
        return f'exec: "/app/{program.name}": no such file or directory'
    if _volume_is_full(state, pod):
        return _no_space(state, pod)
    return build.fatal_error or _certificate_complaint(state, pod)


def shedding(pod: Pod, rate: float) -> FailureMode | None:
    limit = pod.settings.max_rps
    return (
        FailureMode(f"request shed: over MAX_RPS={limit}", 1 - limit / rate, 429)
        if 0 < limit < rate
        else None
    )


def connections_wanted(state: ClusterState, name: str) -> int:
    """What the callers of a service hold open to it, in all."""
    pooled = state.programs[name].style is Style.POSTGRES
    return sum(
        pod.settings.pool_size if pooled else _KEPT_ALIVE
        for caller in state.plan.order
        for call in state.programs[caller].calls
        if call.callee == name
        for pod in state.pods.get(caller, ())
        if pod.ready
    )


def of_pod(state: ClusterState, pod: Pod, utilisation: float, peers: int) -> Iterator[FailureMode]:
    """`peers` is how many pods share the service's load."""
    program, node, settings = state.programs[pod.workload], state.nodes[pod.node], pod.settings
    for feature in program.features:
        yield from feature.failure_modes(state, pod)
    if utilisation > SATURATED:
        # Requests wait longer than their callers do, so the work that is done is mostly wasted.
        yield FailureMode(QUEUE_FULL, min(2 * (utilisation - SATURATED), 1 - 0.1 / utilisation), 503, HANG_MS)
    if "MAX_CONNECTIONS" in pod.template.env:
        wanted, most = connections_wanted(state, program.name) / peers, settings.max_connections
        if wanted > most:
            message = (
                f"connection timeout waiting for a slot: all {most} allowed by max_connections are in use"
            )
            yield FailureMode(message, 1 - most / wanted, 503, HANG_MS)
    if stuck := pod.holds.get(STUCK):
        message = f"connection timeout: {int(stuck * 20)} of 20 workers are deadlocked and never return"
        yield FailureMode(message, stuck, 503, HANG_MS)
    if program.checks_tokens and abs(node.clock_skew) > settings.leeway_seconds:
        message = f"token rejected: not yet valid, issued {-node.clock_skew}s ahead of this host's clock"
        yield FailureMode(message, status=401)
    if node.distance_ms:
        delay = _ROUND_TRIPS * node.distance_ms
        yield FailureMode(f"duration: {delay}.{delay % 97:03} ms  statement: COMMIT", 0.7, OK, delay)
    if defect := state.builds[pod.template.image].failure_mode:
        yield defect
    if program.volume and _volume_is_full(state, pod):
        yield FailureMode(_no_space(state, pod), _WRITES, early=False)
    if program.harmless_error_share and program.calls and not program.routes:
        yield _ROUTINE


def remarks(state: ClusterState, pod: Pod) -> Iterator[Remark]:
    """What a ready pod says from time to time about things that no request of its own meets."""
    program, node = state.programs[pod.workload], state.nodes[pod.node]
    for feature in program.features:
        yield from feature.remarks(state, pod)
    if complaint := _certificate_complaint(state, pod):
        yield Remark(Level.ERROR, f"TLS handshakes are failing: {complaint}")
    if program.port and node.packet_loss:
        message = f"connection timeout during the handshake: heavy TCP retransmission on {node.name}"
        yield Remark(Level.WARN, message)
