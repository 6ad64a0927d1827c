"""The life of a pod's container: it starts, gets ready, runs out of memory or fails, and backs off."""

from oncall_env.cluster import failure_modes
from oncall_env.cluster.environment import BadSetting, read_settings
from oncall_env.cluster.objects import EMPTY, NEVER, ContainerExit, Footprint, Pod, PodPhase, WorkloadKind
from oncall_env.cluster.programs import Level, Style
from oncall_env.cluster.state import ClusterState, LiveState
from oncall_env.common.units import MB, MINUTE

_RAMP_SECONDS = MINUTE
_FIRST_BACKOFF, _LONGEST_BACKOFF = 10, 5 * MINUTE
_BACKOFF_RESET_AFTER = 10 * MINUTE
_OUT_OF_MEMORY = {
    Style.JSON: "Allocation failed - process out of memory",
    Style.JAVA: "java.lang.OutOfMemoryError: native memory allocation failed",
    Style.NGINX: "malloc(1048576) failed (12: Cannot allocate memory): out of memory",
}


def memory_limit(state: ClusterState, pod: Pod) -> int:
    """The bytes that a pod may use: its limit, or else all of its node's."""
    return min(pod.template.resources.memory_limit or NEVER, state.nodes[pod.node].memory)


def memory_at(pod: Pod, time: float) -> int:
    """The bytes that a pod uses at `time`; 0 unless it is running."""
    if not pod.running:
        return 0
    (base, peak, leak), age = pod.footprint, max(0, time - pod.started)
    if age < _RAMP_SECONDS:
        return int(peak * (1 + age / _RAMP_SECONDS) / 2)
    return int(base + leak * (age - _RAMP_SECONDS))


def _runs_out_at(state: ClusterState, pod: Pod) -> int:
    (base, peak, leak), limit = pod.footprint, memory_limit(state, pod)
    if peak > limit:
        return pod.started + max(2, int(_RAMP_SECONDS * (2 * limit / peak - 1)))
    return pod.started + _RAMP_SECONDS + int((limit - base) / leak) if leak else NEVER


def _report(cluster: LiveState, pod: Pod, reason: str, message: str, warning: bool = False) -> None:
    cluster.report("Pod", pod.name, cluster.workloads[pod.workload].namespace, reason, message, warning)


def start(cluster: LiveState, pod: Pod) -> Pod:
    """Start the container of a pod that has a node."""
    program, image = cluster.programs[pod.workload], pod.template.image
    build = cluster.builds.get(image)
    if build is None:
        _report(cluster, pod, "Failed", f'Failed to pull image "{image}": manifest unknown', warning=True)
        return pod._replace(phase=PodPhase.NO_IMAGE, due=NEVER)
    _report(cluster, pod, "Started", f"Started container {pod.workload}")
    cluster.say(pod, Level.INFO, f"starting {build.program} {image.rpartition(':')[2]} on {pod.node}")
    pod = pod._replace(phase=PodPhase.STARTING, started=cluster.now, holds=EMPTY)
    try:
        pod = pod._replace(settings=read_settings(pod.template.env, program.callees))
    except BadSetting as error:
        return crash(cluster, pod, str(error))
    if fatal_error := failure_modes.refusal_to_start(cluster, pod):
        return crash(cluster, pod, fatal_error)
    return with_footprint(cluster, pod)


def with_footprint(state: ClusterState, pod: Pod) -> Pod:
    """A running pod with the memory that its program needs now, and its next change planned."""
    program = state.programs[pod.workload]
    peak = program.memory + sum(feature.startup_memory(state, pod) for feature in program.features)
    pod = pod._replace(footprint=Footprint(program.memory, peak, state.builds[pod.template.image].leak))
    ready_at = NEVER if pod.ready else pod.started + program.startup_seconds
    return pod._replace(due=min(ready_at, _runs_out_at(state, pod)))


def get_ready(cluster: LiveState, pod: Pod) -> Pod:
    pod = pod._replace(phase=PodPhase.READY, due=_runs_out_at(cluster, pod))
    program = cluster.programs[pod.workload]
    if program.port:
        cluster.say(pod, Level.INFO, f"ready to accept connections on port {program.port}")
    for feature in program.features:
        pod = feature.on_ready(cluster, pod)
    return pod


def crash(cluster: LiveState, pod: Pod, fatal_error: str, reason: str = "Error", code: int = 1) -> Pod:
    """Log a fatal error. Returns the pod, for the caller to store: backing off, or failed in a Job."""
    cluster.say(pod, Level.FATAL, fatal_error)
    pod = pod._replace(last_exit=ContainerExit(reason, code, pod.started, cluster.now), holds=EMPTY)
    if cluster.workloads[pod.workload].kind is WorkloadKind.JOB:
        return pod._replace(phase=PodPhase.FAILED, due=NEVER)
    earlier = pod.backoff if cluster.now - pod.started < _BACKOFF_RESET_AFTER else 0
    backoff = min(_LONGEST_BACKOFF, 2 * earlier or _FIRST_BACKOFF)
    _report(cluster, pod, "BackOff", f"Back-off restarting failed container {pod.workload}", warning=True)
    return pod._replace(phase=PodPhase.BACKING_OFF, backoff=backoff, due=cluster.now + backoff)


def run_out_of_memory(cluster: LiveState, pod: Pod) -> Pod:
    """As `crash`, for a container that is killed at its memory limit."""
    words = _OUT_OF_MEMORY.get(cluster.programs[pod.workload].style, "out of memory")
    return crash(cluster, pod, f"{words} (limit {memory_limit(cluster, pod) // MB}Mi)", "OOMKilled", 137)


def run_due(cluster: LiveState, name: str) -> bool:
    """Move on each pod of a workload whose time has come, and say whether there was one."""
    due = [pod for pod in cluster.pods.get(name, ()) if pod.due <= cluster.now]
    for pod in due:
        if pod.phase is PodPhase.BACKING_OFF:
            cluster.store_pod(start(cluster, pod._replace(restarts=pod.restarts + 1)))
        elif pod.running and _runs_out_at(cluster, pod) <= cluster.now:
            cluster.store_pod(run_out_of_memory(cluster, pod))
        elif pod.phase is PodPhase.STARTING:
            cluster.store_pod(get_ready(cluster, pod))
    return bool(due)
