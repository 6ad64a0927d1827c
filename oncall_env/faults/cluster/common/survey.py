"""The expert's opening on a cluster: follow the failing calls to the service that blames no other."""

import json
import re
from datetime import datetime
from typing import NamedTuple

from oncall_env.common.protocol import Observation, Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.reading import find, read_log, run

_FAILING_CALLS = 'sum by (service, upstream, result) (rate(client_requests_total{result!="ok"}[30s])) > 2'
_SETTLING_SECONDS = 150


def query(expression: str) -> Play[str]:
    """Run a PromQL query with promtool, and return its output."""
    return (yield from run(f"promtool query instant http://prometheus:9090 '{expression}'"))


def value_of(answer: str) -> float:
    return float(find(r"=> (\S+)", answer))


class Runbook(NamedTuple):
    text: str

    @property
    def edge(self) -> str:
        return find(r"^Users reach (\S+)\.", self.text)

    @property
    def database(self) -> str:
        return find(r"(\S+)-0 is the usual primary", self.text)

    @property
    def cache(self) -> str:
        return find(r"^- (\S+): it starts empty", self.text)

    @property
    def realtime(self) -> str:
        return find(r"^- (\S+): RECONNECTS_PER_SECOND", self.text)

    @property
    def storage(self) -> str:
        return find(r"^- (\S+): it loads its placement map", self.text)

    @property
    def storage_index(self) -> str:
        return find(r"placement map from (\S+)", self.text)

    @property
    def approved_job(self) -> str:
        return find(r"The job (\S+) is approved", self.text)

    @property
    def time_server(self) -> str:
        return find(r"\(follows\s+(\S+)\)", self.text)

    def callers_of(self, service: str) -> list[str]:
        graph = re.findall(r"^ +(\S+) -> (.*)", self.text, re.MULTILINE)
        return [caller for caller, callees in graph if service in callees.split(", ")]


class FailingCall(NamedTuple):
    caller: str
    callee: str
    result: str
    rate: float


class CrashReport(NamedTuple):
    reason: str
    lifetime: float  # seconds


class ShopSurvey(NamedTuple):
    """What the expert's opening commands showed of a cluster."""

    runbook: Runbook
    tools_are_down: bool = False
    suspect: str = ""
    results: frozenset[str] = frozenset()  # how calls to the suspect fail
    log: str = ""  # its latest lines
    crash: CrashReport | None = None  # its pods' last
    growth: float = 1  # of its load, where it says that it is overloaded
    unreachable: bool = False  # some connections are never set up
    lossy_nodes: tuple[str, ...] = ()
    resolver_log: str = ""  # where names fail

    @property
    def overloaded(self) -> bool:
        """Now, and not just while pods were moved a few minutes ago."""
        minutes = re.findall(r"\d\d:\d\d(?=:\d\d\b(?!:))", self.log)
        latest = list(dict.fromkeys(minutes))[-2:]
        return any(
            "all workers are busy" in line and any(f"{minute}:" in line for minute in latest)
            for line in self.log.splitlines()
        )

    @property
    def is_stormed(self) -> bool:
        """More load than the usual retry at each level accounts for."""
        return self.overloaded and self.growth > 5

    @property
    def dies_young(self) -> bool:
        return bool(self.crash and self.crash.lifetime < 2 * MINUTE)

    @property
    def killed_for_memory(self) -> bool:
        return bool(self.crash and self.crash.reason == "OOMKilled")


def _failing_calls() -> Play[list[FailingCall]]:
    calls = []
    for line in (yield from query(_FAILING_CALLS)).splitlines():
        if labels := dict(re.findall(r'(\w+)="(.*?)"', line)):
            calls.append(FailingCall(labels["service"], labels["upstream"], labels["result"], value_of(line)))
    return calls


def check_health(survey: ShopSurvey) -> Play[bool]:
    yield from run(f"sleep {_SETTLING_SECONDS}")
    return not (yield from _failing_calls())


def take_survey(first: Observation, earlier: ShopSurvey | None = None) -> Play[ShopSurvey]:
    path = find(r"^Read (\S+)", first.output)
    survey = ShopSurvey(earlier.runbook if earlier else Runbook((yield from run(f"cat {path}"))))
    pods = yield from run("kubectl get pods")
    if "no such host" in pods:
        return survey._replace(tools_are_down=True)
    calls = yield from _failing_calls()
    blaming = {call.caller for call in calls}
    # The worst first: one near the query's threshold may only pass on failures that fall just under it.
    suspects = [c.callee for c in sorted(calls, key=lambda call: -call.rate) if c.callee not in blaming]
    crashed = re.findall(r"^(\S+) +\S+ +\S+ +[1-9]\d* \(", pods, re.MULTILINE)
    for service in first.available_services:
        if own := [pod for pod in crashed if re.fullmatch(rf"{service}-\w+-\w+", pod)]:
            suspects, survey = [service], survey._replace(crash=(yield from _last_crash(own[0])))
            break
    if not suspects:
        return survey
    results = frozenset(call.result for call in calls if call.callee == suspects[0])
    unreachable = any(call.result == "connect_timeout" for call in calls)
    survey = survey._replace(suspect=suspects[0], results=results, unreachable=unreachable)
    return (yield from _followed_up(survey))


def _last_crash(pod: str) -> Play[CrashReport]:
    path = "{.status.containerStatuses[0].lastState.terminated}"
    ending = json.loads(find(r"(\{.*\})", (yield from run(f"kubectl get pod {pod} -o jsonpath='{path}'"))))
    started, finished = (datetime.fromisoformat(ending[key]) for key in ("startedAt", "finishedAt"))
    return CrashReport(ending["reason"], (finished - started).total_seconds())


def _followed_up(survey: ShopSurvey) -> Play[ShopSurvey]:
    """Where calls never arrive, the suspect's own log has nothing to tell."""
    if survey.unreachable:
        drops = yield from query("rate(node_network_receive_drop_total[1m]) > 10")
        return survey._replace(lossy_nodes=tuple(re.findall(r'node="(.*?)"', drops)))
    if "dns_error" in survey.results:
        return survey._replace(resolver_log=(yield from read_log("coredns", 5)))
    survey = survey._replace(log=(yield from read_log(survey.suspect, 30)))
    if survey.overloaded:
        load = f'sum(rate(http_requests_total{{service="{survey.suspect}"}}[1m]'
        return survey._replace(growth=value_of((yield from query(f"{load})) / {load} offset 1h))"))))
    return survey
