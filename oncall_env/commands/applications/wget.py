"""wget, without its progress bar."""

import posixpath

from oncall_env.commands.applications import transfer as http
from oncall_env.commands.applications.transfer import TransferError
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import Url, parse_url
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.times import format_time
from oncall_env.host.certificates import WRONG_NAME
from oncall_env.host.http import HttpRequest, HttpResponse

_OPTIONS = (
    "q|quiet O|output-document= S|server-response spider T|timeout= t|tries= header= no-check-certificate "
    "post-data="
)
_NETWORK_FAILURE, _UNTRUSTED, _SERVER_ERROR = 4, 5, 8
_MOST_TRIES = 20
_CONNECTED = "connected.\nHTTP request sent, awaiting response..."
_FAILURES = {
    TransferError.REFUSED: "failed: Connection refused.",
    TransferError.UNREACHABLE: "failed: Connection timed out.",
    TransferError.NO_TLS: "connected.\nUnable to establish SSL connection.",
    TransferError.EMPTY_REPLY: f"{_CONNECTED} No data received.",
    TransferError.NO_REPLY: f"{_CONNECTED} Read error (Connection timed out) in headers.",
}
_NOT_TRUSTED = "ERROR: The certificate of '{0}' is not trusted.\nERROR: The certificate of '{0}'"
_NO_ISSUER = f"{_NOT_TRUSTED} doesn't have a known issuer."
_FLAWS = {
    "certificate has expired": f"{_NOT_TRUSTED} has expired.\nThe certificate has expired",
    "certificate is not yet valid": f"{_NOT_TRUSTED} is not yet activated.",
    WRONG_NAME: "The certificate's owner does not match hostname '{0}'",
}
_WORTH_RETRYING = (TransferError.UNREACHABLE, TransferError.EMPTY_REPLY, TransferError.NO_REPLY)


def _tell(run: Invocation, text: str) -> None:
    if "q" not in run.options:
        run.warn(text)


def _complain(run: Invocation, text: str) -> None:
    """In a pod it behaves as BusyBox's wget does, whose -q hides no errors."""
    if "q" not in run.options or isinstance(run.host, Container):
        run.warn(text)


@command("wget", _OPTIONS, usage_status=2, as_caller=True)
def wget(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("missing URL")
    for text in run.operands:
        try:
            url = parse_url(text.replace(" ", "%20"))
        except ValueError:
            _tell(run, f"{text}: Invalid host name.")
            run.exit_code = 1
            continue
        # The real one tries twenty times unless told otherwise, which would cost the episode 20 minutes.
        for _ in range(min(run.options.integer("t", 1) or _MOST_TRIES, _MOST_TRIES)):
            if _fetch(run, url) not in _WORTH_RETRYING:
                break


def _fetch(run: Invocation, url: Url) -> HttpResponse | TransferError:
    token, timeout = http.bearer_token(run.options.values("header")), http.seconds_option(run, "T")
    method = "HEAD" if "spider" in run.options else "POST" if "post-data" in run.options else "GET"
    tls = http.tls(url, insecure="no-check-certificate" in run.options)
    request = HttpRequest(method=method, token=token, user_agent="Wget/1.21.3", tls=tls)
    _tell(run, f"--{format_time(run.host.clock.now, '%Y-%m-%d %H:%M:%S')}--  {url}")
    body = run.options.value("post-data")
    outcome, address, _, flaw, _ = http.transfer(run, url, request, timeout, timeout, body)
    peer = address if address == url.host else f"{url.host} ({url.host})|{address}|"
    connecting = f"Connecting to {peer}:{url.port}..."
    if isinstance(outcome, HttpResponse):
        _tell(run, f"{connecting} {_CONNECTED} {http.status_text(outcome)}")
        _receive(run, url, outcome)
    elif outcome is TransferError.BAD_CERTIFICATE:
        _tell(run, f"{connecting} connected.")
        _complain(run, complaint := _FLAWS.get(flaw, _NO_ISSUER).format(url.host))
        run.sources.append(complaint)
        run.exit_code = _UNTRUSTED
    else:
        unknown = f"wget: unable to resolve host address '{url.host}'"
        _complain(run, f"{connecting} {_FAILURES[outcome]}" if outcome in _FAILURES else unknown)
        if address and isinstance(run.host, Container):
            run.sources += run.stderr[-1:]
        run.exit_code = _NETWORK_FAILURE
    return outcome


def _receive(run: Invocation, url: Url, response: HttpResponse) -> None:
    now = run.host.clock.now
    run.sources += (headers := http.headers(run, response))
    if "S" in run.options:
        run.stderr += [f"  {line}\n" for line in headers]
    stamp = format_time(now, "%Y-%m-%d %H:%M:%S")
    if response.status >= 400:
        _complain(run, f"{stamp} ERROR {http.status_text(response).replace(' ', ': ', 1)}.\n")
        run.exit_code = _SERVER_ERROR
    elif "spider" in run.options:
        _tell(run, "Remote file exists.\n")
    else:
        name = run.options.value("O") or _unused_name(run, posixpath.basename(url.path) or "index.html")
        with run.attempt(name, exit_code=3):
            http.deliver(run, name, response.body)
            run.sources += [response.body] * network_of(run.host).is_evidence(response)
            size, fate = (
                len(response.body.encode()),
                "written to stdout" if name == "-" else f"'{name}' saved",
            )
            _tell(run, f"Length: {size} [{response.content_type}]\n\n{stamp} - {fate} [{size}/{size}]\n")


def _unused_name(run: Invocation, stem: str) -> str:
    name, copies = stem, 0
    while run.host.fs.find(run.path(name)):
        copies += 1
        name = f"{stem}.{copies}"
    return name
