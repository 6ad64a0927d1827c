"""What a container finds when it looks a name up or opens a connection."""

import re
from enum import Enum, auto
from random import Random

from oncall_env.cluster import dns, links
from oncall_env.cluster.environment import Settings
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import Pod
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.files import API_SERVICE, NAME_SERVER
from oncall_env.commands.options import UsageError
from oncall_env.common.rng import stream
from oncall_env.host.network import LOOPBACK

IPV4 = re.compile(r"\d{1,3}(\.\d{1,3}){3}", re.ASCII)
_SERVICES = f"svc.{dns.CLUSTER_ZONE}"
_API_NAME = f"kubernetes.default.{_SERVICES}"
_PLAIN = Settings(verifies_tls=False)


class Denial(Enum):
    NXDOMAIN = auto()
    SERVFAIL = auto()
    NO_SERVER = auto()


def draw(container: Container) -> Random:
    """Where only some attempts fail, each has its own luck."""
    station = container.station
    station.entropy += 1
    return stream(station.seed, station.clock.now, station.entropy)


def company_hosts(container: Container) -> dict[str, str]:
    """Machines outside the cluster, by name."""
    plan, station = container.cluster.plan, container.station
    servers = {name: f"{plan.network}.0.{51 + index}" for index, name in enumerate(plan.name_servers)}
    return {**servers, plan.time_server: f"{plan.network}.0.123", station.api_name: station.api_address}


def full_name(container: Container, name: str) -> str:
    """As the search list of /etc/resolv.conf completes it."""
    if name.endswith("."):
        return name.lower().removesuffix(".")
    labels = name.lower().split(".")
    if len(labels) <= 2 or labels[2:] == ["svc"]:
        return f"{labels[0]}.{labels[1] if labels[1:] else container.namespace}.{_SERVICES}"
    return name.lower()


def ask_resolver(container: Container, name: str) -> str | Denial:
    cluster, name = container.cluster, full_name(container, name)
    resolver, hosts = cluster.plan.resolver, company_hosts(container)
    if not cluster.ready_pods(resolver):
        return Denial.NO_SERVER
    if name in hosts:
        address, failing = hosts[name], float(not dns.answers_operators(cluster))
    elif name == _API_NAME:  # it fares as every other name in the cluster's zone does
        address, failing = API_SERVICE, min((dns.look_up(cluster, s)[1] for s in cluster.services), default=0)
    else:
        complete = name.endswith((f".{_SERVICES}", f".{cluster.plan.data_zone}"))
        service, failing = dns.look_up(cluster, name) if complete else (None, 1)
        address = service.address if service else ""
    if address and draw(container).random() >= failing:
        return address
    return Denial.SERVFAIL if dns.is_cut_off(cluster) else Denial.NXDOMAIN


def address_of(container: Container, name: str) -> str | None:
    if IPV4.fullmatch(name):
        return name
    own = {"localhost": LOOPBACK, container.pod.name: container.pod.address}
    answer = own.get(name.lower()) or ask_resolver(container, name)
    return answer if isinstance(answer, str) else None


def connect(container: Container, address: str, port: int) -> Pod | CallResult:
    """The pod that accepts the connection, or else REFUSED or UNREACHABLE."""
    cluster, caller, luck = container.cluster, container.pod.workload, draw(container)
    if container.hardware.owns(address):
        return _accept(container, container.pod, port)
    if address in (API_SERVICE, NAME_SERVER, *company_hosts(container).values()):
        raise UsageError(f"unsupported address {address}: only services and pods can be reached from here")
    if service := dns.look_up(cluster, address)[0]:
        if service.selects not in cluster.programs:
            return CallResult.REFUSED
        for result, share in links.obstacles(cluster, caller, service.selects, f"{address}:{port}", _PLAIN):
            if luck.random() < share:
                return result
        pods = cluster.serving_pods(service.selects)
        return luck.choice([pod for pod in pods if cluster.nodes[pod.node].has_routes] or pods)
    pod = next((pod for pod in cluster.all_pods() if pod.address == address), None)
    if not pod or cluster.blocks(caller, pod.workload):
        return CallResult.UNREACHABLE
    lost = luck.random() < cluster.nodes[pod.node].unreachable_share
    return CallResult.UNREACHABLE if lost else _accept(container, pod, port)


def _accept(container: Container, pod: Pod, port: int) -> Pod | CallResult:
    listens = pod.ready and 0 < port == container.cluster.programs[pod.workload].port
    return pod if listens else CallResult.REFUSED
