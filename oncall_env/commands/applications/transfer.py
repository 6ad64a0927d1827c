"""One HTTP request, as curl and wget make it. Waiting for it takes simulated time."""

import math
import re
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple

from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import Url
from oncall_env.commands.options import UsageError, dashed
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import format_time
from oncall_env.host.certificates import TlsError
from oncall_env.host.http import HttpRequest, HttpResponse, Tls
from oncall_env.host.network import NOT_TLS, UnknownName, Unreachable

# Nobody is there to press Ctrl-C, so a client with no timeout of its own gives up after this long.
PATIENCE = 60.0
_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {504: "Gateway Time-out"}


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
    lookup: int = 0  # of those seconds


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
    network = network_of(run.host)
    if run.call.deadline is not None:
        timeout = min(timeout, run.call.deadline - run.host.clock.now)
    try:
        address = network.resolve(via or url.host)
    except UnknownName:
        return Transfer(TransferError.UNKNOWN_NAME)
    lookup = network.lookup_seconds(via or url.host)
    try:
        response, seconds = network.fetch(url, address, request, body)
    except TlsError as error:
        failure = TransferError.NO_TLS if str(error) == NOT_TLS else TransferError.BAD_CERTIFICATE
        return Transfer(failure, address, flaw=str(error))
    except ConnectionRefusedError:
        return Transfer(TransferError.REFUSED, address)
    except ConnectionResetError:
        return Transfer(TransferError.EMPTY_REPLY, address)
    except Unreachable:
        return _time_out(run, TransferError.UNREACHABLE, address, min(timeout, connect_timeout))
    except TimeoutError:  # the kernel accepts a connection on behalf of a process that hangs
        return _time_out(run, TransferError.NO_REPLY, address, timeout)
    if lookup + seconds > timeout:
        return _time_out(run, TransferError.NO_REPLY, address, timeout)
    run.wait(lookup + response.delay)
    return Transfer(response, address, lookup + seconds, lookup=lookup)


def _time_out(run: Invocation, error: TransferError, address: str, seconds: float) -> Transfer:
    run.wait(math.ceil(seconds))
    return Transfer(error, address, seconds)


def tls(url: Url, *, insecure: bool) -> Tls:
    return Tls.OFF if url.scheme == "http" else Tls.UNCHECKED if insecure else Tls.CHECKED


def status_text(response: HttpResponse) -> str:
    return f"{response.status} {_PHRASES.get(response.status, '')}"


def headers(run: Invocation, response: HttpResponse) -> list[str]:
    """Another machine dates its reply by a clock that is right."""
    clock = run.host.clock
    now = clock.true_time if response.from_outside else clock.now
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
