"""What the pods have logged, written when it is read."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from oncall_env.cluster import failure_modes
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.log_styles import LogEntry, Served, render
from oncall_env.cluster.log_wording import HARMLESS_ERRORS, HUNG_UP, call_failure
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK
from oncall_env.cluster.programs import Level, Remark, Style
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.traces import RETENTION, Span
from oncall_env.cluster.world import Cluster, Frame
from oncall_env.common.rng import stable_hash
from oncall_env.common.units import MINUTE

_LONGEST_REQUEST = MINUTE  # that is looked back for


class LogLine(NamedTuple):
    """One line of a pod's log, as its program formats it."""

    time: float
    workload: str
    pod: str
    text: str
    blames: str  # the service that it shows to be failing, if any

    @property
    def labelled(self) -> str:
        return f"[{self.workload}] {self.text}"


def log_names(cluster: Cluster) -> list[str]:
    """The workloads and cron jobs whose logs can be read, sorted."""
    return sorted({*cluster.programs, *cluster.cron_jobs})


def lines(cluster: Cluster, workload: str | None = None, since: int = 0) -> list[LogLine]:
    """Of one workload or cron job, or of all. The oldest come first."""
    since = max(since, cluster.now - RETENTION)
    entries = [*_of_requests(cluster, workload, since), *_of_remarks(cluster, workload, since)]
    for order, note in enumerate(cluster.notes):
        if workload in (None, note.workload):
            blames = note.workload if note.level is Level.FATAL else ""
            # Of two notes in one second, the later stays the later.
            time = note.time + (order % 400) / 1000
            entries.append(LogEntry(time, note.workload, note.pod, note.level, note.message, blames=blames))
    entries = sorted(
        (e for e in entries if since <= e.time < cluster.now + 0.5), key=lambda entry: entry.time
    )
    styles = {name: program.style for name, program in cluster.programs.items()}
    return [
        LogLine(entry.time, entry.workload, entry.pod, text, entry.blames)
        for entry in entries
        for text in render(entry, styles.get(entry.workload, Style.LOGFMT))
    ]


def latest_lines(cluster: Cluster, workload: str, count: int, pod: str = "") -> list[LogLine]:
    """Of one pod, or of all that the workload has had."""
    for seconds in (2 * MINUTE, 6 * MINUTE, RETENTION):
        found = [line for line in lines(cluster, workload, cluster.now - seconds) if pod in ("", line.pod)]
        if len(found) >= count:
            break
    return found[max(0, len(found) - count) :]


def matching_lines(cluster: Cluster, keyword: str) -> list[LogLine]:
    """The lines of all logs that hold `keyword`, in upper or lower case, oldest first."""
    wanted = keyword.casefold()
    return [line for line in lines(cluster) if wanted in line.text.casefold()]


def _of_requests(cluster: Cluster, workload: str | None, since: int) -> Iterator[LogEntry]:
    if workload and workload not in cluster.plan.order:
        return
    for trace in cluster.traces_between(since - _LONGEST_REQUEST, cluster.now):
        state = cluster.frame_at(trace.user.start).state
        for span in trace.spans():
            if workload in (None, span.pod.workload):
                yield from (entry for entry in _of_span(state, span, trace.id) if entry.time < cluster.now)


def _of_span(state: ClusterState, span: Span, trace_id: str) -> Iterator[LogEntry]:
    name, chance = span.pod.workload, int(span.id, 16)
    program = state.programs[name]
    blank = LogEntry(
        span.end, name, span.pod.name, Level.INFO, "", trace_id, state.nodes[span.pod.node].clock_skew
    )
    for attempt in span.attempts:
        if attempt.result is not CallResult.OK:
            link = attempt.link
            last = not attempt.result.is_retried or attempt.number > link.settings.retries
            yield blank._replace(
                time=attempt.end,
                level=Level.ERROR if last and link.call.essential else Level.WARN,
                message=call_failure(program.style, attempt),
                blames=link.call.callee,
            )
    if span.failure_modes and program.terse:
        return
    for failure_mode in span.failure_modes:
        if failure_mode.message:
            level = Level.WARN if failure_mode.status == OK else Level.ERROR
            yield blank._replace(
                level=level, message=failure_mode.message, blames="" if failure_mode.routine else name
            )
    if span.abandoned and program.harmless_error_share and not span.failure_modes:
        yield blank._replace(level=Level.ERROR, message=HUNG_UP[program.style])
    if chance % 1000 < 1000 * program.harmless_error_share:
        errors = HARMLESS_ERRORS[program.style]
        level, message = errors[(chance >> 10) % len(errors)]
        yield blank._replace(level=level, message=message.format(resource=program.resource, n=chance % 9973))
    if span.status != OK or (chance >> 20) % 1000 < 1000 * program.logged_share:
        yield blank._replace(
            served=Served(program.resource, chance, span.status, (span.end - span.start) * 1000)
        )


def _remarks_of(frame: Frame, name: str) -> dict[Remark, list[Pod]]:
    """Each remark, with the pods that take turns to log it. They include failures that sampling may miss."""
    pods_by_remark: dict[Remark, list[Pod]] = {}
    for pod in frame.state.ready_pods(name):
        for remark in (*frame.state.programs[name].noise, *failure_modes.remarks(frame.state, pod)):
            pods_by_remark.setdefault(remark, []).append(pod)
    for cohort in frame.flow.services[name].cohorts if name in frame.state.plan.order else ():
        for failure_mode in cohort.failure_modes if cohort.rate else ():
            if failure_mode.message and not failure_mode.routine:
                level = Level.WARN if failure_mode.status == OK else frame.state.programs[name].failure_level
                pods_by_remark.setdefault(Remark(level, failure_mode.message), []).extend(cohort.pods)
    return pods_by_remark


def _of_remarks(cluster: Cluster, workload: str | None, since: int) -> Iterator[LogEntry]:
    for name in cluster.programs if workload is None else cluster.programs.keys() & {workload}:
        said: Container[Remark] | None = None
        for start, end, frame in cluster.stretches(since - 1, cluster.now):
            remarks = _remarks_of(frame, name)
            for remark, pods in remarks.items():
                is_new = said is not None and remark not in said
                yield from _repeated(frame.state, remark, pods, range(start, end), is_new)
            said = remarks


def _repeated(
    state: ClusterState, remark: Remark, pods: list[Pod], seconds: range, is_new: bool
) -> Iterator[LogEntry]:
    name = pods[0].workload
    phase = stable_hash(state.plan.seed, name, remark.message[:20])
    times = [
        s + stable_hash(phase, s) % 1000 / 1000
        for s in seconds[(phase - seconds.start) % remark.seconds :: remark.seconds]
    ]
    for time in [seconds.start] * is_new + times:
        message = remark.message.replace("{n}", str(int(time * 1000) * 7 % 9973))
        # A service's replicas take turns; the agent on each node logs its own.
        for pod in [pods[int(time) // remark.seconds % len(pods)]] if state.programs[name].port else pods:
            skew, blames = state.nodes[pod.node].clock_skew, "" if remark.routine else name
            yield LogEntry(time, name, pod.name, remark.level, message, skew=skew, blames=blames)
