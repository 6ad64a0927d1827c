"""How requests flow through the services at one moment.

Load goes down the graph and failure comes back up, where retries turn it into more load. The two are
repeated until they agree, starting from the last flow, so an overload can outlive its trigger.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from oncall_env.cluster import failure_modes, links
from oncall_env.cluster.environment import Settings
from oncall_env.cluster.links import ServiceLink
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK, Outcomes, failing, followed_by, merged
from oncall_env.cluster.programs import FailureMode, PodProgram, ServiceCall
from oncall_env.cluster.state import ClusterState

USERS = "users"
_USERS_SETTINGS = Settings(timeout_ms=30_000)
_MOST_ROUNDS = 30
_TOLERANCE = 0.03
_MODEST_RETRIES = 1

Pair: TypeAlias = tuple[str, str]  # a caller and its callee
Ratios: TypeAlias = dict[Pair, float]


class Cohort(NamedTuple):
    """Pods of one service whose requests end alike. Each figure is for one of them."""

    pods: list[Pod]
    rate: float  # requests a second
    demand: float  # millicores that it would use if it could
    cpu_limit: int
    work_ms: float
    failure_modes: list[FailureMode]
    links: list[ServiceLink]
    outcomes: Outcomes

    @property
    def cpu(self) -> float:
        return min(self.demand, self.cpu_limit)


class ServiceTraffic(NamedTuple):
    """Of one service."""

    rate: float
    cohorts: list[Cohort]
    outcomes: Outcomes

    @property
    def overloaded(self) -> bool:
        return any(cohort.demand > failure_modes.SATURATED * cohort.cpu_limit for cohort in self.cohorts)


class ServiceLoad(NamedTuple):
    rate: float = 0  # requests a second
    work: float = 0  # the same, each by its weight


class Flow(NamedTuple):
    """The solved traffic of one moment: the users' requests, and those of each service by its name."""

    users: ServiceLink
    services: dict[str, ServiceTraffic]
    calls_per_request: Ratios  # attempts that arrive

    @property
    def users_failing(self) -> float:
        return failing(self.users.outcomes)

    def links_between(self, caller: str, callee: str) -> list[ServiceLink]:
        cohorts = self.services[caller].cohorts
        return [link for cohort in cohorts for link in cohort.links if link.call.callee == callee]


def usual_ratios(state: ClusterState) -> Ratios:
    """For each caller and callee, the calls that one request makes while all is well."""
    ratios = {
        (name, call.callee): call.share for name in state.plan.order for call in state.programs[name].calls
    }
    return {(USERS, state.plan.entry): 1, **ratios}


def loads(state: ClusterState, ratios: Ratios) -> dict[str, ServiceLoad]:
    """The load on each service, where one request makes as many calls as `ratios` says."""
    arriving = state.user_rate * ratios[USERS, state.plan.entry]
    rates = dict.fromkeys(state.plan.order, 0.0) | {state.plan.entry: arriving}
    works = rates.copy()
    for name in state.plan.order:
        for call in state.programs[name].calls:
            rate = rates[name] * ratios[name, call.callee]
            rates[call.callee] += rate
            works[call.callee] += rate * call.weight
    return {name: ServiceLoad(rate, works[name]) for name, rate in rates.items()}


def solve(state: ClusterState, last: Flow | None) -> Flow:
    ratios = last.calls_per_request if last else usual_ratios(state)
    load, known, damper = loads(state, ratios), dict[str, ServiceTraffic](), _Damper()
    for _ in range(_MOST_ROUNDS):
        flow = _answer(state, load, ratios, known)
        if len(_alike(load, loads(state, flow.calls_per_request), _TOLERANCE)) == len(load):
            break
        ratios = damper.towards(ratios, flow.calls_per_request)
        new = loads(state, ratios)
        known = {name: flow.services[name] for name in _alike(load, new, _TOLERANCE / 10)}
        load = {name: (load if name in known else new)[name] for name in new}
    return flow


def latent_storms(state: ClusterState, flow: Flow) -> Iterator[Pair]:
    """The links whose many retries, once a stall has set them off, would keep the callee overloaded."""
    for (caller, callee), ratio in flow.calls_per_request.items():
        made = flow.links_between(caller, callee) if caller != USERS else []
        retries = max((link.settings.retries for link in made), default=0)
        if retries > _MODEST_RETRIES:
            stalled = flow.calls_per_request | {(caller, callee): ratio * (retries + 1)}
            after = solve(state, flow._replace(calls_per_request=stalled))
            if after.services[callee].overloaded:
                yield caller, callee


def _alike(one: dict[str, ServiceLoad], other: dict[str, ServiceLoad], tolerance: float) -> list[str]:
    return [name for name, (_, work) in other.items() if abs(work - one[name].work) <= tolerance * work]


class _Damper:
    """A full pool pushes back, so whole steps can swing for ever. Each swing halves a link's step."""

    def __init__(self) -> None:
        self._last: dict[Pair, tuple[float, float]] = {}  # the gap, and the share of it that was closed

    def towards(self, ratios: Ratios, wanted: Ratios) -> Ratios:
        moved = {}
        for pair, ratio in ratios.items():
            gap = wanted[pair] - ratio
            last_gap, step = self._last.get(pair, (0, 1))
            step = step / 2 if gap * last_gap < 0 else min(1, step * 1.2)
            self._last[pair], moved[pair] = (gap, step), ratio + gap * step
        return moved


def _answer(
    state: ClusterState, load: dict[str, ServiceLoad], ratios: Ratios, known: dict[str, ServiceTraffic]
) -> Flow:
    """`known` holds the traffic of the services whose load is as it was in the last round."""
    services: dict[str, ServiceTraffic] = {}
    ratios = ratios.copy()
    for name in reversed(state.plan.order):
        program = state.programs[name]
        if name in known and all(services[call.callee] is known.get(call.callee) for call in program.calls):
            traffic = known[name]
        else:
            traffic = _serve(state, program, load[name], services)
        services[name] = traffic
        for index, call in enumerate(program.calls):
            if traffic.rate:
                arrivals = sum([len(c.pods) * c.links[index].arrivals for c in traffic.cohorts])
                ratios[name, call.callee] = arrivals / traffic.rate
    entry = state.plan.entry
    # Users find the load balancer by a name that is not the cluster's to lose.
    service = state.services.get(entry)
    address = f"{service.address}:{service.port}" if service else "0.0.0.0:0"
    answers = services[entry].outcomes
    users = links.connect(
        state, USERS, ServiceCall(entry, 1), address, _USERS_SETTINGS, 1, state.user_rate, answers
    )
    ratios[USERS, entry] = users.arrivals / state.user_rate
    return Flow(users, services, ratios)


def _serve(
    state: ClusterState, program: PodProgram, load: ServiceLoad, services: dict[str, ServiceTraffic]
) -> ServiceTraffic:
    pods = [pod for pod in state.serving_pods(program.name) if state.nodes[pod.node].has_routes]
    alike: dict[object, list[Pod]] = {}
    for pod in pods:
        node = state.nodes[pod.node]
        own_volume = state.claim_name(pod) if program.volume else ""
        key = pod.revision.hash, node.clock_skew, node.distance_ms, own_volume, *pod.holds.items()
        alike.setdefault(key, []).append(pod)
    each = ServiceLoad(load.rate / len(pods), load.work / len(pods)) if pods else ServiceLoad()
    cohorts = [_cohort(state, program, members, each, len(pods), services) for members in alike.values()]
    if len(cohorts) == 1:
        return ServiceTraffic(load.rate, cohorts, cohorts[0].outcomes)
    cases = (
        (share * len(c.pods) / len(pods), ms, status) for c in cohorts for share, ms, status in c.outcomes
    )
    return ServiceTraffic(load.rate, cohorts, merged(cases))


def _cohort(
    state: ClusterState,
    program: PodProgram,
    pods: list[Pod],
    load: ServiceLoad,
    peers: int,
    services: dict[str, ServiceTraffic],
) -> Cohort:
    pod = pods[0]
    shed = failure_modes.shedding(pod, load.rate)
    demand = load.work * program.cpu_ms * (1 - shed.share if shed else 1)
    for feature in program.features:
        demand *= feature.cpu_factor(state, pod)
    demand += program.idle_cpu
    node_cpu = state.nodes[pod.node].cpu
    limit = min(pod.template.resources.cpu_limit or node_cpu, node_cpu)
    work_ms = program.work_ms / (1 - min(0.8, demand / limit))
    modes = [*([shed] if shed else []), *failure_modes.of_pod(state, pod, demand / limit, peers)]

    outcomes = _apply_failure_modes(
        [(1, work_ms, OK)], [failure_mode for failure_mode in modes if failure_mode.early]
    )
    made = []
    for call, address in zip(program.calls, pod.settings.addresses, strict=True):
        share = call.share
        for feature in program.features:
            share = min(1, share * feature.call_factor(state, pod, call))
        rate = load.rate * share * (1 - failing(outcomes))
        answers = services[call.callee].outcomes
        made.append(links.connect(state, program.name, call, address, pod.settings, share, rate, answers))
        if not program.routes:
            outcomes = followed_by(outcomes, share, made[-1].outcomes)
    if program.routes:
        routed = [(link.share * part, ms, status) for link in made for part, ms, status in link.outcomes]
        outcomes = followed_by(outcomes, 1, routed)
    outcomes = _apply_failure_modes(
        outcomes, [failure_mode for failure_mode in modes if not failure_mode.early]
    )
    return Cohort(pods, load.rate, demand, limit, work_ms, modes, made, outcomes)


def _apply_failure_modes(outcomes: Outcomes, modes: list[FailureMode]) -> Outcomes:
    for failure_mode in modes:
        outcomes = followed_by(
            outcomes, failure_mode.share, [(1, failure_mode.delay_ms, failure_mode.status)]
        )
    return outcomes
