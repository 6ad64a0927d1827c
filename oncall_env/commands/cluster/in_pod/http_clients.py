"""curl and wget, for trying another service from a pod. They send nothing but GET and HEAD."""

import re

from oncall_env.commands.applications import transfer
from oncall_env.commands.applications.transfer import Url, seconds_option
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.fetching import Fetched, Mishap, Patience, fetch
from oncall_env.commands.cluster.in_pod.toolbox import pod_tool
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host.http import HttpResponse

_NO_CONNECTION = "Failed to connect to {host} port {port} after {ms} ms"
_CURL_ERRORS = {
    Mishap.UNKNOWN_NAME: (6, "Could not resolve host: {host}"),
    Mishap.REFUSED: (7, f"{_NO_CONNECTION}: Couldn't connect to server"),
    Mishap.UNREACHABLE: (28, f"{_NO_CONNECTION}: Timeout was reached"),
    Mishap.NO_REPLY: (28, "Operation timed out after {ms} milliseconds with 0 bytes received"),
    Mishap.NO_CERTIFICATE: (35, "OpenSSL/3.0.15: error:0A000410:SSL routines::sslv3 alert handshake failure"),
    Mishap.EMPTY_REPLY: (52, "Empty reply from server"),
    Mishap.EXPIRED: (60, "SSL certificate problem: certificate has expired"),
}
_WGET_ERRORS = {  # BusyBox's, which always exits with 1
    Mishap.UNKNOWN_NAME: "bad address '{authority}'",
    Mishap.REFUSED: "can't connect to remote host ({address}): Connection refused",
    Mishap.UNREACHABLE: "download timed out",
    Mishap.NO_REPLY: "download timed out",
    Mishap.NO_CERTIFICATE: "error getting response: Connection reset by peer",
    Mishap.EMPTY_REPLY: "error getting response",
    Mishap.EXPIRED: "certificate verify failed: certificate has expired",
}
_ESCAPES = {r"\n": "\n", r"\t": "\t"}


def _url(run: Invocation) -> Url:
    if len(run.operands) != 1:
        raise UsageError("unsupported: several URLs" if run.operands else "no URL specified")
    try:
        return transfer.parse_url(run.operands[0])
    except ValueError:
        raise UsageError(f"malformed URL '{run.operands[0]}'") from None


def _deliver(run: Invocation, destination: str, text: str, exit_code: int) -> None:
    with run.attempt(f"can't open '{destination}'", exit_code):
        transfer.deliver(run, destination, text)


@pod_tool(
    "curl",
    "s|silent S|show-error f|fail i|include I|head v|verbose o|output= w|write-out= m|max-time= "
    "connect-timeout= k|insecure L|location",
    usage_status=2,
)
def curl(run: Invocation, container: Container) -> None:
    options, url, total = run.options, _url(run), seconds_option(run, "m")
    patience = Patience(total, seconds_option(run, "connect-timeout", total), "k" not in options)
    outcome, address, seconds = fetched = fetch(run, container, url, patience)
    if "v" in options and address:
        run.warn(f"*   Trying {address}:{url.port}...")
        if outcome not in (Mishap.REFUSED, Mishap.UNREACHABLE):
            run.warn(f"* Connected to {url.host} ({address}) port {url.port} (#0)")
    if isinstance(outcome, Mishap):
        code, pattern = _CURL_ERRORS[outcome]
        _curl_fails(run, code, pattern.format(host=url.host, port=url.port, ms=int(seconds * 1000)))
        run.sources += run.stderr[-1:] if address else []  # an unknown name repeats whatever was typed
    else:
        _curl_receives(run, outcome)
    _write_out(run, fetched)


def _curl_fails(run: Invocation, code: int, message: str) -> None:
    run.exit_code = code
    if "s" not in run.options or "S" in run.options:
        run.warn(f"curl: ({code}) {message}")


def _curl_receives(run: Invocation, response: HttpResponse) -> None:
    options, headers = run.options, transfer.header_lines(response, run.host.clock.now)
    run.sources += [*headers, response.body]
    run.stderr += [f"< {line}\n" for line in (*headers, "")] * ("v" in options)
    failed = "f" in options and response.status >= 400
    head = "".join(f"{line}\r\n" for line in (*headers, "")) * ("i" in options or "I" in options)
    _deliver(run, options.value("o", "-"), head + response.body * (not failed and "I" not in options), 23)
    if failed:
        _curl_fails(run, 22, f"The requested URL returned error: {response.status}")


def _write_out(run: Invocation, fetched: Fetched) -> None:
    status = fetched.outcome.status if isinstance(fetched.outcome, HttpResponse) else 0
    values = {
        **dict.fromkeys(("%{http_code}", "%{response_code}"), f"{status:03}"),
        "%{time_total}": f"{fetched.seconds:.6f}",
        "%{exitcode}": str(run.exit_code),
        **_ESCAPES,
    }
    try:
        run.write(re.sub(r"%\{\w*\}|\\[nt]", lambda found: values[found[0]], run.options.value("w")))
    except KeyError as unknown:
        raise UsageError(f"unsupported --write-out variable {unknown}") from None


@pod_tool("wget", "q|quiet O|output-document= S|server-response spider T|timeout= no-check-certificate")
def wget(run: Invocation, container: Container) -> None:
    options, url, timeout = run.options, _url(run), seconds_option(run, "T")
    patience = Patience(timeout, timeout, "no-check-certificate" not in options)
    outcome, address, _ = fetch(run, container, url, patience)
    if address and "q" not in options:
        run.warn(f"Connecting to {url.authority} ({address}:{url.port})")
    if isinstance(outcome, Mishap):
        run.fail(_WGET_ERRORS[outcome].format(authority=url.authority, address=address))
        run.sources += run.stderr[-1:] if address else []
        return
    headers = transfer.header_lines(outcome, container.clock.now)
    run.sources += [*headers, outcome.body]
    run.stderr += [f"  {line}\n" for line in headers] * ("S" in options)
    if outcome.status >= 400:
        run.fail(f"server returned error: {headers[0]}")
    elif "spider" not in options:
        _deliver(run, options.value("O", url.path.rpartition("/")[2] or "index.html"), outcome.body, 1)
    elif "q" not in options:
        run.warn("remote file exists")
