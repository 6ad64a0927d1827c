"""logs."""

from datetime import datetime
from typing import NamedTuple

from oncall_env.cluster import logs as written
from oncall_env.cluster.logs import LogLine
from oncall_env.cluster.objects import NEVER, CronJob, Pod, PodPhase
from oncall_env.cluster.traces import RETENTION
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api import derived
from oncall_env.commands.cluster.kubectl.api.resources import JOBS, PODS, Item
from oncall_env.commands.cluster.kubectl.errors import error, from_server
from oncall_env.commands.cluster.kubectl.request import Request, Verb
from oncall_env.common.times import format_time
from oncall_env.common.units import MINUTE

_TAIL_WITH_SELECTOR = 10


class _Container(NamedTuple):
    """One life of one."""

    workload: str
    pod: str
    start: int = 0
    end: int = NEVER


def _container(request: Request, pod: Pod) -> _Container:
    subject = f'container "{pod.workload}" in pod "{pod.name}"'
    if "previous" in request.options:
        if not pod.last_exit or pod.phase is PodPhase.FAILED:
            raise from_server("BadRequest", f"previous terminated {subject} not found")
        if pod.last_exit.finished < request.cluster.now - RETENTION:
            raise error(f"unable to retrieve container logs for previous terminated {subject}: rotated away")
        return _Container(pod.workload, pod.name, pod.last_exit.started, pod.last_exit.finished + 1)
    if pod.phase is PodPhase.NO_IMAGE:
        raise from_server("BadRequest", f"{subject} is waiting to start: trying and failing to pull image")
    return _Container(pod.workload, pod.name, pod.started if pod.node else NEVER)


def _subject(request: Request, word: str) -> Item:
    """A cron job's run has no pod left, so its own name stands for one."""
    run = Item(JOBS, word.removeprefix("pod/"), request.namespace, None).latest(request.cluster)
    return run if run and isinstance(run.source, derived.JobRun) else selection.pod_or_owner(request, word)


def _named(request: Request, word: str) -> list[Pod | derived.JobRun]:
    item = _subject(request, word)
    if isinstance(item.source, derived.JobRun):
        return [item.source]
    if isinstance(item.source, CronJob):
        if not (runs := derived.runs_of(request.cluster, item.source)):
            request.run.warn(f"No jobs of {item.reference} are kept.")
        return [*runs]
    pods = selection.pods_of(request, item)
    if not pods:
        raise error(f"{item.reference} has no pods")
    if "all-pods" in request.options:
        return [*sorted(pods, key=lambda pod: pod.name)]
    if len(pods) > 1:
        request.run.warn(f"Found {len(pods)} pods, using pod/{pods[0].name}")
    return [pods[0]]


def _chosen(request: Request) -> list[Pod | derived.JobRun]:
    words = request.operands
    if words and "selector" in request.options:
        raise error("only a selector (-l) or a POD name is allowed")
    if 1 <= len(words) <= 2:
        return _named(request, words[0])
    if words or not request.options.value("selector"):
        raise error(
            "expected 'logs [-f] [-p] (POD | TYPE/NAME) [-c CONTAINER]'.\n"
            "POD or TYPE/NAME is a required argument for the logs command"
        )
    runs = [
        item.source for item in selection.listed(request, JOBS) if isinstance(item.source, derived.JobRun)
    ]
    found = [item.source for item in selection.listed(request, PODS)] + runs
    if not found:
        selection.say_none_found(request)
    return found


def _since(request: Request) -> int:
    if "since-time" not in request.options:
        return request.cluster.now - (request.seconds("since", 0) or RETENTION)
    if "since" in request.options:
        raise error("at most one of `sinceTime` or `sinceSeconds` may be specified")
    text = request.options.value("since-time")
    try:
        return int(
            datetime.strptime(
                text, "%Y-%m-%dT%H:%M:%S.%f%z" if "." in text else "%Y-%m-%dT%H:%M:%S%z"
            ).timestamp()
        )
    except ValueError:
        raise error(f'parsing time "{text}" as "2006-01-02T15:04:05Z07:00": cannot parse') from None


class _Reader:
    """Lines are written when they are read, so it reads no further back than a tail needs, and once."""

    def __init__(self, request: Request) -> None:
        self._cluster = request.cluster
        self._since = _since(request)
        self._tail = request.options.integer(
            "tail", _TAIL_WITH_SELECTOR if "selector" in request.options else -1
        )
        self._known: dict[tuple[str, int], list[LogLine]] = {}
        if self._tail < -1:
            raise error("--tail must be greater than or equal to -1")

    def lines(self, container: _Container) -> list[LogLine]:
        earliest = max(self._since, container.start)
        recent = [self._cluster.now - minutes * MINUTE for minutes in (2, 6) if self._tail >= 0]
        for start in [*(time for time in recent if time > earliest), earliest]:
            key = container.workload, start
            if key not in self._known:
                self._known[key] = written.lines(self._cluster, *key) if start <= self._cluster.now else []
            found = [
                line for line in self._known[key] if line.pod == container.pod and line.time < container.end
            ]
            if len(found) >= self._tail:
                break
        return found[max(0, len(found) - self._tail) :] if self._tail >= 0 else found


def _text(request: Request, line: LogLine) -> str:
    text = f"{line.text}\n"
    if "timestamps" in request.options:
        stamp = format_time(int(line.time), "%Y-%m-%dT%H:%M:%S")
        text = f"{stamp}.{int(line.time % 1 * 1e6):06d}000Z {text}"
    if "prefix" in request.options or "all-pods" in request.options:
        text = f"[pod/{line.pod}/{line.workload}] {text}"
    return text


def logs(request: Request) -> None:
    chosen, reader = _chosen(request), _Reader(request)
    wanted = request.options.value("container") or "".join(request.operands[1:])
    most = request.options.integer("limit-bytes", 0)
    if most < 0:
        raise error("--limit-bytes must be greater than 0")
    for source in chosen:
        name = source.workload if isinstance(source, Pod) else source.cron_job.name
        if wanted not in ("", name):
            raise error(f"container {wanted} is not valid for pod {source.name}")
        with request.carrying_on():
            if isinstance(source, Pod):
                container = _container(request, source)
            elif "previous" in request.options:
                raise from_server("BadRequest", f'previous terminated container "{name}" not found')
            else:
                container = _Container(name, source.name)
            text = "".join(_text(request, line) for line in reader.lines(container))
            request.report(text.encode()[:most].decode(errors="ignore") if most else text)
    request.end_stream("follow")


VERBS = {
    "logs": Verb(
        logs,
        "previous|p tail= since= since-time= selector|l= container|c= all-containers all-pods timestamps "
        "prefix limit-bytes= follow|f max-log-requests=",
        "(POD | TYPE/NAME | -l SELECTOR)",
        "Print the logs for a container in a pod",
    )
}
