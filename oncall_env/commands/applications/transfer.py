"""One HTTP request, as curl and wget make it. Waiting for it takes simulated time."""

import math
import re
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

from oncall_env.cluster.monitoring.web import Ask
from oncall_env.cluster.workstation import PUBLIC_ADDRESS, Workstation
from oncall_env.commands.options import UsageError, dashed
from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets import reach
from oncall_env.commands.sockets.names import resolve
from oncall_env.common.times import format_time
from oncall_env.host import network
from oncall_env.host.certificates import TlsError
from oncall_env.host.http import HttpRequest, HttpResponse, Tls

# Nobody is there to press Ctrl-C, so a client with no timeout of its own gives up after this long.
PATIENCE = 60.0
_PORTS = {"http": 80, "https": 443}
_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {504: "Gateway Time-out"}


class Url(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str

    @property
    def authority(self) -> str:
        return self.host if self.port == _PORTS.get(self.scheme) else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


class TransferError(Enum):
    UNKNOWN_NAME = auto()
    REFUSED = auto()
    UNREACHABLE = auto()  # the connection timed out
    NO_TLS = auto()
    BAD_CERTIFICATE = auto()
    EMPTY_REPLY = auto()
    NO_REPLY = auto()  # the request timed out


class Transfer(NamedTuple):
    outcome: HttpResponse | TransferError
    address: str = ""
    seconds: float = 0.0
    flaw: str = ""  # of a bad certificate, in OpenSSL's words


def parse_url(text: str) -> Url:
    """Raises ValueError for what is no URL."""
    parts = urlsplit(text if "://" in text else f"http://{text}")
    if not parts.hostname or re.search(r"[\x00-\x20]", text):
        raise ValueError(text)
    if parts.scheme not in _PORTS:
        raise UsageError(f"unsupported protocol '{parts.scheme}'")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Url(parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme], path)


def seconds_option(run: Invocation, key: str, default: float = PATIENCE) -> float:
    """A timeout. Zero means that there is none."""
    text = run.options.value(key, "0")
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]*)?|\.[0-9]+", text):
        raise UsageError(f"option {dashed(key)}: expected a proper numerical parameter")
    return float(text) or default


def bearer_token(headers: list[str]) -> str:
    tokens = (re.fullmatch(r"authorization:\s*bearer\s(.*)", header, re.IGNORECASE) for header in headers)
    return next((found[1].strip() for found in tokens if found), "")


def transfer(
    run: Invocation,
    url: Url,
    request: HttpRequest,
    timeout: float,
    connect_timeout: float,
    body: str = "",
    via: str = "",
) -> Transfer:
    """Only the cluster's tools read the `body`. `via` is connected to in place of the URL's host."""
    station = run.host if isinstance(run.host, Workstation) else None
    if run.call.deadline is not None:
        timeout = min(timeout, run.call.deadline - run.host.clock.now)
    try:
        address = resolve(run.host, via or url.host)
    except network.UnknownName:
        return Transfer(TransferError.UNKNOWN_NAME)
    if station and station.serves(address):
        outcome, seconds = _ask_cluster(station, url, address, Ask(request.method, url.path, body))
    else:
        try:
            outcome = _ask(run, url, address, request)
        except TlsError as error:
            failure = TransferError.NO_TLS if str(error) == network.NOT_TLS else TransferError.BAD_CERTIFICATE
            return Transfer(failure, address, flaw=str(error))
        seconds = outcome.delay if isinstance(outcome, HttpResponse) else 0
    if isinstance(outcome, HttpResponse):
        if seconds > timeout:
            outcome = TransferError.NO_REPLY
        else:
            run.wait(outcome.delay)
            return Transfer(outcome, address, seconds)
    waited = {TransferError.NO_REPLY: timeout, TransferError.UNREACHABLE: min(timeout, connect_timeout)}.get(
        outcome, 0
    )
    run.wait(math.ceil(waited))
    return Transfer(outcome, address, waited)


def _ask_cluster(
    station: Workstation, url: Url, address: str, ask: Ask
) -> tuple[HttpResponse | TransferError, float]:
    """With the seconds that the answer took."""
    if url.scheme == "https" and (address, url.port) != (PUBLIC_ADDRESS, _PORTS["https"]):
        return TransferError.REFUSED if url.port == _PORTS["https"] else TransferError.NO_TLS, 0
    try:
        status, body, content_type, is_report, seconds, server = station.fetch(address, url.port, ask)
    except ConnectionRefusedError:
        return TransferError.REFUSED, 0
    return HttpResponse(status, body, content_type, server, int(seconds), from_application=is_report), seconds


def _ask(run: Invocation, url: Url, address: str, request: HttpRequest) -> HttpResponse | TransferError:
    """Raises TlsError."""
    try:
        if reach.is_authority(run.host, address):
            return _ask_authority(run, url, address, request)
        return network.fetch(run.host, url.host, url.port, request._replace(path=url.path), address)
    except ConnectionRefusedError:
        return TransferError.REFUSED
    except ConnectionResetError:
        return TransferError.EMPTY_REPLY
    except network.Unreachable:
        return TransferError.UNREACHABLE
    except TimeoutError:  # the kernel accepts a connection on behalf of a process that hangs
        return TransferError.NO_REPLY


def _ask_authority(run: Invocation, url: Url, address: str, request: HttpRequest) -> HttpResponse:
    """It shows its directory, which is all that an operator would ask of it."""
    host, certificate = run.host, reach.served_certificate(run.host, address, url.port)
    if not certificate or request.tls is Tls.OFF:
        raise ConnectionResetError
    if request.tls is Tls.CHECKED:
        certificate.check(host.seed, url.host, host.clock.now)
    if url.path != "/directory":
        return HttpResponse(404, '{"status":404}\n', from_outside=True)
    return HttpResponse(
        200, f'{{"newOrder":"https://{certificate.name}/acme/new-order"}}\n', from_outside=True
    )


def tls(url: Url, *, insecure: bool) -> Tls:
    return Tls.OFF if url.scheme == "http" else Tls.UNCHECKED if insecure else Tls.CHECKED


def status_text(response: HttpResponse) -> str:
    return f"{response.status} {_PHRASES.get(response.status, '')}"


def headers(run: Invocation, response: HttpResponse) -> list[str]:
    """Another machine dates its reply by a clock that is right."""
    clock = run.host.clock
    return header_lines(response, clock.true_time if response.from_outside else clock.now)


def header_lines(response: HttpResponse, now: int) -> list[str]:
    return [
        f"HTTP/1.1 {status_text(response)}",
        *([f"Server: {response.server}"] if response.server else []),
        f"Date: {format_time(now, '%a, %d %b %Y %H:%M:%S GMT')}",
        f"Content-Type: {response.content_type}",
        f"Content-Length: {len(response.body.encode())}",
        "Connection: keep-alive",
    ]


def deliver(run: Invocation, destination: str, text: str) -> None:
    """Write to a file, or to stdout for `-`. May raise OSError."""
    if destination in ("-", "/dev/stdout"):
        run.write(text)
    elif destination == "/dev/stderr":
        run.stderr.append(text)
    else:
        run.host.fs.write(run.path(destination), text.encode())


def note_body(run: Invocation, response: HttpResponse) -> None:
    """Count a body among the world's reports, unless it is one of those that repeat the request."""
    if isinstance(run.host, Workstation):
        repeats = not response.from_application
    else:
        repeats = response.status in (HTTPStatus.NOT_FOUND, HTTPStatus.NOT_IMPLEMENTED)
    if not repeats:
        run.sources.append(response.body)
