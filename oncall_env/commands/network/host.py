"""A host reaches its own processes and a few machines outside, as far as its firewall lets it."""

from oncall_env.cluster.workstation import TOOL_PORTS
from oncall_env.commands.databases.postgres.session import HostPostgres
from oncall_env.commands.databases.redis.session import HostRedis
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.commands.network.interface import Network
from oncall_env.commands.network.messages import DnsReply, Question, Url
from oncall_env.host import network
from oncall_env.host.certificates import Certificate
from oncall_env.host.firewall import ACCEPT
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.machine import Host
from oncall_env.host.outside import DNS_PORT
from oncall_env.host.processes import Process
from oncall_env.host.procfs.interfaces import routes
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.redis import Redis

AUTHORITY_PORT = 443
_REVERSE_ZONE = ".in-addr.arpa"


class HostNetwork(Network):
    def __init__(self, host: Host) -> None:
        self.host = host

    # Names

    def resolve(self, name: str) -> str:
        return network.resolve(self.host, name)

    def lookup_seconds(self, name: str) -> int:
        return network.lookup_seconds(self.host, name)

    def should_resolve(self, name: str) -> bool:
        return name in (*TOOL_PORTS, self.host.site.domain, self.host.outside.partner_name)

    def query(self, server: str, question: Question) -> DnsReply:
        host, name = self.host, question.name
        if host.hardware.owns(server):
            raise ConnectionRefusedError
        network.send_out(host, server, question.port, question.protocol)
        if (server, question.port) != (host.outside.resolver, DNS_PORT):
            raise network.Unreachable
        if name.endswith(_REVERSE_ZONE) or not (address := network.ask_resolver(host, name)):
            return DnsReply(server, "NXDOMAIN")
        return DnsReply(server, "NOERROR", address)

    # Connections

    def _servers(self) -> dict[str, tuple[int, ...]]:
        """The machines that this one depends on, with their open TCP ports."""
        outside, now = self.host.outside, self.host.clock.true_time
        named = {outside.time_server: (), outside.authority: (AUTHORITY_PORT,)}
        found = {outside.look_up(name, now) or "": ports for name, ports in named.items()}
        return {**found, outside.resolver: (DNS_PORT,)}

    def _neighbours(self) -> dict[str, tuple[int, ...]]:
        hardware, gateway = self.host.hardware, str(routes(self.host)[0].gateway)
        return {gateway: (), hardware.bastion: (network.SSH_PORT,), **self._servers()}

    def connect(self, address: str, port: int) -> None:
        host = self.host
        if host.hardware.owns(address):
            try:
                network.connect(host, address, port)
            except network.Unreachable:
                raise
            except TimeoutError:
                return  # the kernel accepts on behalf of a process that hangs
        elif (ports := self._neighbours().get(address)) is not None:
            network.send_out(host, address, port)
            if port not in ports:
                raise ConnectionRefusedError
        else:
            network.reach_partner(host, address, port)

    def answers_pings(self, address: str) -> bool:
        host = self.host
        if host.hardware.owns(address):
            return network.local_admission(host.firewall, address, 0, "icmp") == ACCEPT
        try:
            network.send_out(host, address, 0, "icmp")
        except OSError:
            return False
        return address in self._neighbours() or host.outside.is_partner(address, host.clock.true_time)

    # TLS and HTTP

    def is_authority(self, address: str) -> bool:
        """Whether the certificate authority is there."""
        outside = self.host.outside
        return bool(outside.network) and address == outside.look_up(outside.authority, 0)

    def handshake(self, address: str, port: int) -> Certificate | None:
        host = self.host
        if host.hardware.owns(address):
            return network.connect(host, address, port).program.certificate(port)
        self.connect(address, port)
        if self.is_authority(address):
            return network.partner_certificate(host, host.outside.authority)
        return None if address in self._neighbours() else network.partner_certificate(host)

    def verify(self, certificate: Certificate, name: str) -> None:
        certificate.check(self.host.seed, name, self.host.clock.now)

    def fetch(self, url: Url, address: str, request: HttpRequest, body: str) -> tuple[HttpResponse, float]:
        if self.is_authority(address):
            return self._ask_authority(url, address, request), 0
        self.host.catch_up()  # or earlier requests would be logged after this one
        response = network.fetch(self.host, url.host, url.port, request._replace(path=url.path), address)
        return response, response.milliseconds / 1000

    def _ask_authority(self, url: Url, address: str, request: HttpRequest) -> HttpResponse:
        """It shows its directory, which is all that an operator would ask of it."""
        certificate = self.handshake(address, url.port)
        if not certificate or request.tls is Tls.OFF:
            raise ConnectionResetError
        if request.tls is Tls.CHECKED:
            self.verify(certificate, url.host)
        if url.path != "/directory":
            return HttpResponse(404, '{"status":404}\n', from_outside=True)
        directory = f'{{"newOrder":"https://{certificate.name}/acme/new-order"}}\n'
        return HttpResponse(200, directory, from_outside=True)

    # Databases

    def _listener(self, login: DatabaseLogin) -> Process:
        """A Unix socket is named for its server's port, but no firewall stands before it."""
        port = int(login.port)
        if login.host:
            return network.connect(self.host, login.host, port)
        for server in self.host.processes:
            if isinstance(server.program, Postgres) and server.program.setting("port") == str(port):
                if server.stopped:
                    raise TimeoutError
                return server
        raise ConnectionRefusedError

    def postgres(self, login: DatabaseLogin) -> HostPostgres | None:
        server = self._listener(login)
        return HostPostgres(self.host, server.pid, login) if isinstance(server.program, Postgres) else None

    def redis(self, login: DatabaseLogin) -> HostRedis | None:
        server = self._listener(login)
        return HostRedis(self.host, server.pid) if isinstance(server.program, Redis) else None
