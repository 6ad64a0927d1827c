"""What happens when one of the site's services calls a dependency."""

from typing import NamedTuple

from oncall_env.host import network
from oncall_env.host.certificates import TlsError
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.service.config import HTTP, Dependency
from oncall_env.host.runtimes import Error, Runtime


class DependencyFailure(NamedTuple):
    message: str
    unreachable: bool = False  # a service gives up on such a dependency


def reach(host: Host, dependency: Dependency, hops: int, runtime: Runtime) -> DependencyFailure | None:
    failure = _try(host, dependency, hops, runtime)
    if failure is None:
        return None
    # A service waits out an outage of the partner, and does not exit.
    return DependencyFailure(
        f"{dependency.label}: {failure.message}", failure.unreachable and dependency.section != "partner"
    )


def _try(host: Host, dependency: Dependency, hops: int, runtime: Runtime) -> DependencyFailure | None:
    name, port = dependency.host, dependency.port

    def worded(kind: Error, address: str = "") -> str:
        client = HTTP if dependency.protocol == HTTP else dependency.label
        return runtime.say(kind, client, host=name, port=port, address=address, tls="S" * (port == 443))

    try:
        if dependency.protocol == HTTP:
            request = HttpRequest("/health", token=dependency.secret, hops=hops + 1, tls=dependency.tls)
            return _judge(dependency, network.fetch(host, name, port, request))
        server = network.connect(host, name, port)
    except network.UnknownName as error:
        kind = Error.NO_RESOLVER if isinstance(error, network.NoResolver) else Error.UNKNOWN_NAME
        return DependencyFailure(worded(kind), unreachable=True)
    except TlsError as error:
        return DependencyFailure(str(error))
    except TimeoutError:
        return DependencyFailure(worded(Error.TIMED_OUT, network.resolve(host, name)))
    except OSError as error:
        kind = Error.REFUSED if isinstance(error, ConnectionRefusedError) else Error.RESET
        return DependencyFailure(worded(kind, network.resolve(host, name)), unreachable=True)
    program, login = server.program, (dependency.user, dependency.secret)
    if isinstance(program, Postgres) and dependency.protocol == postgres.PROTOCOL:
        refusal = program.refusal_of_client(dependency.database, *login)
    else:
        refusal = program.refusal(dependency.protocol, *login)
    if isinstance(program, Redis):
        refusal = refusal or program.refusal_of_client(host, server, int(dependency.database))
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
