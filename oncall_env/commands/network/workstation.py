"""The operator's workstation is a host that also reaches the shop and its monitoring tools."""

from oncall_env.cluster.monitoring.web import Ask
from oncall_env.cluster.workstation import PUBLIC_ADDRESS, TOOL_PORTS, Workstation
from oncall_env.commands.network.host import HostNetwork
from oncall_env.commands.network.messages import Url
from oncall_env.host.certificates import TlsError
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.network import NOT_TLS

_API_PORT, _HTTPS_PORT = 6443, 443


class WorkstationNetwork(HostNetwork):
    host: Workstation

    def resolve(self, name: str) -> str:
        return self.host.resolve(name)

    def lookup_seconds(self, name: str) -> int:
        return 0  # it asks the cluster's DNS, which answers at once

    def _servers(self) -> dict[str, tuple[int, ...]]:
        tools = {address: (TOOL_PORTS[name],) for name, address in self.host.tool_addresses.items()}
        return {**tools, self.host.api_address: (_API_PORT,), PUBLIC_ADDRESS: (80, _HTTPS_PORT)}

    def fetch(self, url: Url, address: str, request: HttpRequest, body: str) -> tuple[HttpResponse, float]:
        if not self.host.serves(address):
            return super().fetch(url, address, request, body)
        if url.scheme == "https" and (address, url.port) != (PUBLIC_ADDRESS, _HTTPS_PORT):
            raise ConnectionRefusedError if url.port == _HTTPS_PORT else TlsError(NOT_TLS)
        answer = self.host.fetch(address, url.port, Ask(request.method, url.path, body))
        status, text, kind, is_report, seconds, server = answer
        return HttpResponse(status, text, kind, server, int(seconds), from_application=is_report), seconds

    def is_evidence(self, response: HttpResponse) -> bool:
        return response.from_application
