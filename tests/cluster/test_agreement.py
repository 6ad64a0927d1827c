"""Logs, metrics, traces, alerts and kubectl tell of the same moment. Each is read as an agent reads it."""

import json
import re
import shlex
from collections import Counter
from functools import cached_property
from statistics import fmean, stdev

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.protocol import DEFAULT_DIFFICULTY
from oncall_env.tasks.catalogue import stage_incident

HEALTHY = "cluster_false_alarm"
TASKS = (
    HEALTHY,
    "bad_release",
    "memory_limit",
    "cpu_throttling",
    "packet_loss",
    "dns_failure",
    "lock_pileup",
)
WINDOW = 600  # seconds, all of them after the fault
SETTLED = 60  # a request that began this long ago has ended


def tags_of(item):
    return {tag["key"]: tag["value"] for tag in item["tags"]}


class Moment:
    """No time passes while it is read."""

    def __init__(self, task_id):
        self.task_id = task_id
        self.station = stage_incident(task_id, 0, "train", DEFAULT_DIFFICULTY).station
        self.station.advance(WINDOW + SETTLED)
        self.now = self.station.clock.now
        self.shell = open_shell(self.station)

    def read(self, line):
        result = self.shell.run(line)
        assert result.exit_code == 0, result.output
        assert self.station.clock.now == self.now
        return result.output

    def metric(self, query, *labels):
        line = f"promtool query -o json instant http://prometheus:9090 {shlex.quote(query)}"
        rows = json.loads(self.read(line))
        return {" ".join(row["metric"][name] for name in labels): float(row["value"][1]) for row in rows}

    def counted(self, selector, *labels):
        """Over the time that `spans` covers."""
        grouping = ", ".join(labels)
        return self.metric(
            f"sum by ({grouping}) (increase({selector}[{WINDOW}s] offset {SETTLED}s))", *labels
        )

    @cached_property
    def pods(self):
        items = json.loads(self.read("kubectl get pods -A -o json"))["items"]
        return {item["metadata"]["name"]: item for item in items}

    @cached_property
    def spans(self):
        start, end = (1_000_000 * (self.now - SETTLED - ago) for ago in (WINDOW, 0))
        search = f"service=loadbalancer&start={start}&end={end}&limit=1000"
        self.read(f"curl -sfo /tmp/traces.json 'http://jaeger:16686/api/traces?{search}'")
        spans = []
        for trace in json.loads(self.station.fs.read("/tmp/traces.json"))["data"]:
            for span in trace["spans"]:
                process = trace["processes"][span["processID"]]
                spans.append(span | tags_of(span) | tags_of(process) | {"service": process["serviceName"]})
        return spans

    @cached_property
    def visits(self):
        return [span for span in self.spans if span["service"] == "loadbalancer"]

    def log(self, pod):
        return self.read(f"kubectl logs {pod} --since={WINDOW + SETTLED}s")


@pytest.fixture(scope="module", params=TASKS)
def moment(request):
    moment = Moment(request.param)
    yield moment
    moment.shell.close()


def test_kubectl_and_metrics_see_the_same_pods(moment):
    statuses = {name: pod["status"]["containerStatuses"][0] for name, pod in moment.pods.items()}
    assert moment.metric("kube_pod_container_status_ready", "pod") == {
        name: status["ready"] for name, status in statuses.items()
    }
    assert moment.metric("kube_pod_container_status_restarts_total", "pod") == {
        name: status["restartCount"] for name, status in statuses.items()
    }
    assert set(moment.metric("kube_pod_container_status_last_terminated_reason", "pod", "reason")) == {
        f"{name} {status['lastState']['terminated']['reason']}"
        for name, status in statuses.items()
        if status["lastState"]
    }


def test_top_and_metrics_measure_the_same_use(moment):
    rows = [line.split() for line in moment.read("kubectl top pods -A --no-headers").splitlines()]
    memory = moment.metric("container_memory_working_set_bytes / 2^20", "pod")
    cpu = moment.metric("1000 * rate(container_cpu_usage_seconds_total[1s])", "pod")
    assert {row[1]: int(row[3].removesuffix("Mi")) for row in rows} == pytest.approx(memory, abs=1)
    assert {row[1]: int(row[2].removesuffix("m")) for row in rows} == pytest.approx(cpu, abs=1)


def test_traces_name_the_pods_that_kubectl_lists(moment):
    traced = {
        (span["k8s.pod.name"], span["k8s.node.name"], span["service.version"])
        for span in moment.spans
        if "k8s.pod.name" in span
    }
    listed = {
        (name, pod["spec"]["nodeName"], pod["spec"]["containers"][0]["image"].rpartition(":")[2])
        for name, pod in moment.pods.items()
    }
    assert traced
    assert traced <= listed


def test_users_fail_as_often_in_traces_as_in_metrics(moment):
    counts = moment.counted('client_requests_total{service="loadbalancer"}', "result")
    counted = 1 - counts["ok"] / sum(counts.values())
    traced = sum("error" in span for span in moment.visits) / len(moment.visits)
    assert traced == pytest.approx(counted, abs=0.1)
    assert (counted < 0.02) == (moment.task_id == HEALTHY)


def test_traces_and_metrics_blame_the_same_calls(moment):
    counts = moment.counted('client_requests_total{result!="ok"}', "service", "upstream", "result")
    users = sum(moment.counted('client_requests_total{service="loadbalancer"}', "result").values())
    traced = Counter(
        f"{span['service']} {span['peer.service']} {span['error.type']}"
        for span in moment.spans
        if "error.type" in span
    )
    for call in counts.keys() | traced.keys():
        expected = counts.get(call, 0) * len(moment.visits) / users
        assert traced[call] == pytest.approx(expected, abs=4 * expected**0.5 + 3), call


def test_requests_take_as_long_in_traces_as_in_the_histogram(moment):
    edge = moment.visits[0]["peer.service"]
    buckets = moment.counted(f'http_request_duration_seconds_bucket{{service="{edge}"}}', "le")
    served = [span for span in moment.spans if (span["service"], span["span.kind"]) == (edge, "server")]
    seconds = [span["duration"] / 1e6 for span in served]
    for bound in ("0.1", "0.25", "2.5"):  # the flow keeps only the mean of quicker requests
        traced = fmean(taken <= float(bound) for taken in seconds)
        assert traced == pytest.approx(buckets[bound] / buckets["+Inf"], abs=0.15)
    total = moment.counted(f'http_request_duration_seconds_sum{{service="{edge}"}}')[""]
    error = stdev(seconds) / len(seconds) ** 0.5
    assert fmean(seconds) == pytest.approx(total / buckets["+Inf"], rel=0.1, abs=4 * error)


def test_a_logged_request_is_in_its_trace(moment):
    edge = moment.visits[0]["peer.service"]
    served = {
        span["traceID"]: span for span in moment.spans if span["service"] == edge and "http.target" in span
    }
    pod = next(iter(served.values()))["k8s.pod.name"]
    logged = re.findall(r'"(\w+) (\S+) HTTP/1.1" (\d+) \d+ (\S+) (\w{32})', moment.log(pod))
    both = [(served[trace_id], *rest) for *rest, trace_id in logged if trace_id in served]
    assert len(both) >= 5
    for span, method, path, status, seconds in both:
        assert (span["k8s.pod.name"], span["http.method"], span["http.target"]) == (pod, method, path)
        assert span["http.status_code"] == int(status)
        assert span["duration"] / 1e6 == pytest.approx(float(seconds), abs=0.001)


def test_a_failed_call_in_a_trace_is_in_its_callers_log(moment):
    failed = [span for span in moment.spans if "error.type" in span and "k8s.pod.name" in span]
    assert failed or moment.task_id == HEALTHY
    for pod, span in {span["k8s.pod.name"]: span for span in failed}.items():
        if moment.pods[pod]["status"]["containerStatuses"][0]["restartCount"]:
            continue  # the line may be an earlier container's
        message = span["logs"][0]["fields"][0]["value"]
        assert any(message in line and span["traceID"] in line for line in moment.log(pod).splitlines())


def test_alerts_fire_where_the_metrics_show_errors(moment):
    firing = json.loads(moment.read("amtool -o json alert"))
    named = {
        alert["labels"]["service"] for alert in firing if alert["labels"]["alertname"] == "HighErrorRate"
    }
    every = moment.counted("http_requests_total", "service")
    failed = moment.counted('http_requests_total{code!="200"}', "service")
    shares = {service: failed.get(service, 0) / count for service, count in every.items() if count}
    assert (
        {s for s, share in shares.items() if share > 0.1} <= named <= {s for s in shares if shares[s] > 0.02}
    )
    assert bool(firing) == (moment.task_id != HEALTHY)
