"""A pod reaches the cluster's services and pods. Each attempt fares as the pod's other traffic does."""

import json
import re
from http import HTTPStatus
from random import Random

from oncall_env.cluster import dns, links
from oncall_env.cluster.environment import Settings
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK, SPREAD
from oncall_env.cluster.programs import Style
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.files import API_SERVICE, NAME_SERVER, certificate_of
from oncall_env.commands.cluster.in_pod.postgres_session import PodPostgres
from oncall_env.commands.cluster.in_pod.redis_session import PodRedis
from oncall_env.commands.cluster.in_pod.usage import cohort_of
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.commands.network.interface import Network
from oncall_env.commands.network.messages import DnsReply, Question, Url
from oncall_env.commands.options import UsageError
from oncall_env.common.rng import stream
from oncall_env.host.certificates import WRONG_NAME, Certificate, TlsError
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.network import LOOPBACK, NOT_TLS, UnknownName, Unreachable

_IPV4 = re.compile(r"\d{1,3}(\.\d{1,3}){3}", re.ASCII)
_SERVICES = f"svc.{dns.CLUSTER_ZONE}"
_API_NAME = f"kubernetes.default.{_SERVICES}"
_PLAIN = Settings(verifies_tls=False)
_PROBES = ("/health", "/healthz", "/livez", "/ready", "/readyz")
_ROUND_TRIP = 0.0004  # seconds, within a zone


class PodNetwork(Network):
    lateness_ms = 0

    def __init__(self, container: Container) -> None:
        self._container = container

    def _luck(self) -> Random:
        """Where only some attempts fail, each has its own."""
        station = self._container.station
        station.entropy += 1
        return stream(station.seed, station.clock.now, station.entropy)

    # Names

    def full_name(self, name: str) -> str:
        if name.endswith("."):
            return name.lower().removesuffix(".")
        labels = name.lower().split(".")
        if len(labels) <= 2 or labels[2:] == ["svc"]:
            return f"{labels[0]}.{labels[1] if labels[1:] else self._container.namespace}.{_SERVICES}"
        return name.lower()

    def resolve(self, name: str) -> str:
        if _IPV4.fullmatch(name):
            return name
        pod = self._container.pod
        address = {"localhost": LOOPBACK, pod.name: pod.address}.get(name.lower())
        if not address and self._has_resolver():
            address = self._ask_resolver(self.full_name(name))
        if not address:
            raise UnknownName(name)
        return address

    def query(self, server: str, question: Question) -> DnsReply:
        if question.kind != "A":
            raise UsageError(f"unsupported record type '{question.kind}': only A can be looked up here")
        cluster, hosts = self._container.cluster, self._container.company_hosts
        name, denial = self.full_name(question.name + "." * question.is_absolute), "NXDOMAIN"
        if server == NAME_SERVER:
            if not self._has_resolver():
                raise ConnectionRefusedError
            address, denial = self._ask_resolver(name), "SERVFAIL" if dns.is_cut_off(cluster) else denial
        elif server in (hosts[own] for own in cluster.plan.name_servers):
            service = dns.look_up(cluster, name)[0] if name.endswith(f".{cluster.plan.data_zone}") else None
            address = service.address if service else hosts.get(name)
        else:
            raise UsageError(f"unsupported server '{server}': ask the cluster's, or one of the company's own")
        if address:
            return DnsReply(server, "NOERROR", address, is_authoritative=True)
        return DnsReply(server, denial, denies_a_service=bool(dns.look_up(cluster, question.name)[0]))

    def _has_resolver(self) -> bool:
        cluster = self._container.cluster
        return bool(cluster.ready_pods(cluster.plan.resolver))

    def _ask_resolver(self, name: str) -> str | None:
        cluster, hosts = self._container.cluster, self._container.company_hosts
        if name in hosts:
            address, failing = hosts[name], float(not dns.answers_operators(cluster))
        elif name == _API_NAME:  # it fares as every other name in the cluster's zone does
            address = API_SERVICE
            failing = min((dns.look_up(cluster, service)[1] for service in cluster.services), default=0)
        else:
            complete = name.endswith((f".{_SERVICES}", f".{cluster.plan.data_zone}"))
            service, failing = dns.look_up(cluster, name) if complete else (None, 1)
            address = service.address if service else ""
        return address if address and self._luck().random() >= failing else None

    # Connections

    def connect(self, address: str, port: int) -> None:
        self._peer(address, port)

    def _peer(self, address: str, port: int) -> Pod:
        """The pod that accepts the connection."""
        container, luck = self._container, self._luck()
        cluster, caller = container.cluster, container.pod.workload
        if container.hardware.owns(address):
            return self._accept(container.pod, port)
        if address in (API_SERVICE, NAME_SERVER, *container.company_hosts.values()):
            raise UsageError(
                f"unsupported address {address}: only services and pods can be reached from here"
            )
        if service := dns.look_up(cluster, address)[0]:
            if (callee := service.selects) not in cluster.programs:
                raise ConnectionRefusedError
            for result, share in links.obstacles(cluster, caller, callee, f"{address}:{port}", _PLAIN):
                if luck.random() < share:
                    raise Unreachable if result is CallResult.UNREACHABLE else ConnectionRefusedError
            pods = cluster.serving_pods(callee)
            return luck.choice([pod for pod in pods if cluster.nodes[pod.node].has_routes] or pods)
        pod = next((pod for pod in cluster.all_pods() if pod.address == address), None)
        if not pod or cluster.blocks(caller, pod.workload):
            raise Unreachable
        if luck.random() < cluster.nodes[pod.node].unreachable_share:
            raise Unreachable
        return self._accept(pod, port)

    def _accept(self, pod: Pod, port: int) -> Pod:
        if not (pod.ready and 0 < port == self._container.cluster.programs[pod.workload].port):
            raise ConnectionRefusedError
        return pod

    def _style(self, pod: Pod) -> Style:
        return self._container.cluster.programs[pod.workload].style

    # TLS and HTTP

    def handshake(self, address: str, port: int) -> Certificate | None:
        return certificate_of(self._container.cluster, self._peer(address, port).workload)

    def verify(self, certificate: Certificate, name: str) -> None:
        """Only the cluster's own issuer is trusted."""
        cluster = self._container.cluster
        if certificate != certificate_of(cluster, certificate.name.partition(".")[0]):
            own = certificate.issuer == certificate.name
            raise TlsError("self-signed certificate" if own else "unable to get local issuer certificate")
        if certificate.ends <= self._container.clock.now:
            raise TlsError("certificate has expired")
        if name.lower() != certificate.name:
            raise TlsError(WRONG_NAME)

    def fetch(self, url: Url, address: str, request: HttpRequest, body: str) -> tuple[HttpResponse, float]:
        if request.method not in ("GET", "HEAD"):  # it would seem to work, and change nothing
            raise UsageError(f"unsupported method '{request.method}': only GET and HEAD can be sent here")
        peer = self._peer(address, url.port)
        if self._style(peer) in (Style.POSTGRES, Style.REDIS):
            raise ConnectionResetError
        if request.tls is not Tls.OFF:
            if not (certificate := certificate_of(self._container.cluster, peer.workload)):
                raise TlsError(NOT_TLS)
            if request.tls is Tls.CHECKED:
                self.verify(certificate, certificate.name)  # a service is known by many names
        status, seconds = self._answer(peer, url.path.partition("?")[0])
        fields = {"status": "ok"} if status == OK else {"error": HTTPStatus(status).phrase.lower()}
        text = json.dumps(fields, separators=(",", ":")) + "\n"
        return HttpResponse(status, text, milliseconds=int(seconds * 1000)), seconds

    def _answer(self, peer: Pod, path: str) -> tuple[int, float]:
        """A status and its seconds. A ready pod answers a probe without calling what it depends on."""
        cluster, luck = self._container.cluster, self._luck()
        program = cluster.programs[peer.workload]
        if path in _PROBES:
            return OK, 2 * _ROUND_TRIP
        if not (program.routes or path == "/" or f"{path}/".startswith(f"/api/{program.resource}/")):
            return HTTPStatus.NOT_FOUND.value, 2 * _ROUND_TRIP
        if not (cohort := cohort_of(cluster.frames[-1], peer)):
            return HTTPStatus.SERVICE_UNAVAILABLE.value, 2 * _ROUND_TRIP
        _, ms, status = luck.choices(cohort.outcomes, [share for share, _, _ in cohort.outcomes])[0]
        return status, _ROUND_TRIP + ms * luck.lognormvariate(0, SPREAD) / 1000

    # Databases

    def _listener(self, login: DatabaseLogin) -> Pod:
        return self._peer(self.resolve(login.host or LOOPBACK), int(login.port))

    def postgres(self, login: DatabaseLogin) -> PodPostgres | None:
        server = self._listener(login)
        return PodPostgres(self._container.cluster, server) if self._style(server) is Style.POSTGRES else None

    def redis(self, login: DatabaseLogin) -> PodRedis | None:
        server = self._listener(login)
        return PodRedis(self._container.cluster, server) if self._style(server) is Style.REDIS else None
