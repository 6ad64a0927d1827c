"""One HTTP request from a container to a service or a pod. It fares as that pod's other requests do."""

import json
import math
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple

from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.outcomes import OK, SPREAD
from oncall_env.cluster.programs import Style
from oncall_env.commands.applications.transfer import Url
from oncall_env.commands.cluster.in_pod import reach
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.usage import cohort_of
from oncall_env.commands.registry import Invocation
from oncall_env.host.http import HttpResponse

_PROBES = ("/health", "/healthz", "/livez", "/ready", "/readyz")
_ROUND_TRIP = 0.0004  # seconds, within a zone


class Mishap(Enum):
    UNKNOWN_NAME = auto()
    REFUSED = auto()
    UNREACHABLE = auto()
    EXPIRED = auto()  # the server's certificate
    NO_CERTIFICATE = auto()
    EMPTY_REPLY = auto()
    NO_REPLY = auto()


class Patience(NamedTuple):
    total: float
    connecting: float
    verifies: bool


class Fetched(NamedTuple):
    outcome: HttpResponse | Mishap
    address: str = ""
    seconds: float = 0


def fetch(run: Invocation, container: Container, url: Url, patience: Patience) -> Fetched:
    """The wait for it passes on the clock."""
    if run.call.deadline is not None:
        patience = patience._replace(total=min(patience.total, run.call.deadline - container.clock.now))
    if not (address := reach.address_of(container, url.host)):
        return Fetched(Mishap.UNKNOWN_NAME)
    peer = reach.connect(container, address, url.port)
    outcome: HttpResponse | Mishap
    if peer is CallResult.UNREACHABLE:
        outcome, seconds = Mishap.UNREACHABLE, min(patience.total, patience.connecting)
    elif isinstance(peer, CallResult):
        outcome, seconds = Mishap.REFUSED, _ROUND_TRIP
    elif mishap := _before_the_request(container, peer, url, patience.verifies):
        outcome, seconds = mishap, _ROUND_TRIP
    else:
        outcome, seconds = _answer(container, peer, url.path.partition("?")[0])
        if seconds > patience.total:
            outcome, seconds = Mishap.NO_REPLY, patience.total
    run.wait(math.ceil(seconds) if outcome in (Mishap.UNREACHABLE, Mishap.NO_REPLY) else int(seconds))
    return Fetched(outcome, address, seconds)


def _before_the_request(container: Container, peer: Pod, url: Url, verifies: bool) -> Mishap | None:
    cluster = container.cluster
    if cluster.programs[peer.workload].style in (Style.POSTGRES, Style.REDIS):
        return Mishap.EMPTY_REPLY
    if url.scheme != "https":
        return None
    if not (certificate := cluster.certificates.get(f"{peer.workload}-tls")):
        return Mishap.NO_CERTIFICATE
    return Mishap.EXPIRED if verifies and certificate.expires <= container.clock.now else None


def _response(status: int) -> HttpResponse:
    body = {"status": "ok"} if status == OK else {"error": HTTPStatus(status).phrase.lower()}
    return HttpResponse(status, json.dumps(body, separators=(",", ":")) + "\n")


def _answer(container: Container, peer: Pod, path: str) -> tuple[HttpResponse, float]:
    """A probe is answered by any pod that is ready, without a call to anything that it depends on."""
    cluster, luck = container.cluster, reach.draw(container)
    program = cluster.programs[peer.workload]
    if path in _PROBES:
        return _response(OK), 2 * _ROUND_TRIP
    if not (program.routes or path == "/" or f"{path}/".startswith(f"/api/{program.resource}/")):
        return _response(HTTPStatus.NOT_FOUND.value), 2 * _ROUND_TRIP
    if not (cohort := cohort_of(cluster.frames[-1], peer)):
        return _response(HTTPStatus.SERVICE_UNAVAILABLE.value), 2 * _ROUND_TRIP
    _, ms, status = luck.choices(cohort.outcomes, [share for share, _, _ in cohort.outcomes])[0]
    return _response(status), _ROUND_TRIP + ms * luck.lognormvariate(0, SPREAD) / 1000
