"""What happens when one of the site's services calls a dependency."""

from typing import NamedTuple

from oncall_env.host import network
from oncall_env.host.certificates import TlsError
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.programs.service_config import HTTP, Dependency


class DependencyFailure(NamedTuple):
    message: str
    unreachable: bool = False  # a service gives up on such a dependency


def reach(host: Host, dependency: Dependency, hops: int) -> DependencyFailure | None:
    failure = _try(host, dependency, hops)
    if failure is None:
        return None
    # A service waits out an outage of the partner, and does not exit.
    return DependencyFailure(
        f"{dependency.label}: {failure.message}", failure.unreachable and dependency.section != "partner"
    )


def _try(host: Host, dependency: Dependency, hops: int) -> DependencyFailure | None:
    name, port = dependency.host, dependency.port
    try:
        if dependency.protocol == HTTP:
            request = HttpRequest("/health", token=dependency.secret, hops=hops + 1, tls=dependency.tls)
            return _judge(dependency, network.fetch(host, name, port, request))
        server = network.connect(host, name, port)
    except network.UnknownName as error:
        code = "EAI_AGAIN" if isinstance(error, network.NoResolver) else "ENOTFOUND"
        return DependencyFailure(f"getaddrinfo {code} {name}", unreachable=True)
    except TlsError as error:
        return DependencyFailure(str(error))
    except TimeoutError:
        return DependencyFailure(f"connect ETIMEDOUT {network.resolve(host, name)}:{port}")
    except OSError as error:
        code = "ECONNREFUSED" if isinstance(error, ConnectionRefusedError) else "ECONNRESET"
        return DependencyFailure(f"connect {code} {name}:{port}", unreachable=True)
    refusal = server.program.refusal(dependency.protocol, dependency.user, dependency.secret)
    return DependencyFailure(refusal) if refusal else None


def _judge(dependency: Dependency, response: HttpResponse) -> DependencyFailure | None:
    is_partner = dependency.section == "partner"
    if response.status == 200:
        # Pointing a service at something else that answers 200 does not help it.
        right_peer = (
            response.from_application == (dependency.section == "api")
            and response.from_outside == is_partner
            and '"service"' in response.body
        )
        return None if right_peer else DependencyFailure("unexpected response")
    if is_partner:
        return DependencyFailure(f"HTTP {response.status} {response.body.strip()[:120].translate(_NO_JSON)}")
    why = {401: "401 Unauthorized (invalid bearer token)", 502: "502 Bad Gateway"}.get(response.status)
    return DependencyFailure(f"HTTP {why or response.status}", unreachable=response.status == 502)


_NO_JSON = str.maketrans({"{": "(", "}": ")", '"': None})
