"""curl, without its progress meter."""

import posixpath
from itertools import zip_longest

from oncall_env.commands.applications import curl_input, curl_report
from oncall_env.commands.applications import transfer as http
from oncall_env.commands.applications.curl_input import Body
from oncall_env.commands.applications.transfer import Transfer, TransferError
from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import Url, parse_url
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.tls import x509
from oncall_env.host.certificates import WRONG_NAME
from oncall_env.host.http import HttpRequest, HttpResponse

VERSION = "7.88.1"
_OPTIONS = (
    "s|silent S|show-error f|fail fail-with-body i|include I|head v|verbose o|output= O|remote-name "
    "D|dump-header= w|write-out= m|max-time= connect-timeout= H|header= X|request= A|user-agent= "
    "d|data= data-raw= data-binary= data-urlencode= json= F|form= T|upload-file= G|get g|globoff "
    "oauth2-bearer= u|user= url= resolve= connect-to= b|cookie= e|referer= cacert= "
    "retry= retry-delay= retry-max-time= retry-connrefused retry-all-errors k|insecure V|version "
    # Nothing on the host redirects, compresses or proxies, so these have nothing to change.
    "L|location max-redirs= compressed noproxy= N|no-buffer no-progress-meter 4|ipv4 no-keepalive "
    # Every server answers in HTTP/1.1, and speaks TLS 1.3.
    "0|http1.0 http1.1 http2 1|tlsv1 tlsv1.2 tlsv1.3 path-as-is #|progress-bar q|disable"
)
_ERRORS = {
    TransferError.UNKNOWN_NAME: (6, "Could not resolve host: {host}"),
    TransferError.REFUSED: (
        7,
        "Failed to connect to {host} port {port} after 0 ms: Couldn't connect to server",
    ),
    TransferError.UNREACHABLE: (
        28,
        "Failed to connect to {host} port {port} after {ms} ms: Timeout was reached",
    ),
    TransferError.NO_REPLY: (28, "Operation timed out after {ms} milliseconds with 0 bytes received"),
    TransferError.NO_TLS: (35, "OpenSSL/3.0.15: error:0A00010B:SSL routines::wrong version number"),
    TransferError.BAD_CERTIFICATE: (60, "SSL certificate problem: {flaw}"),
    TransferError.EMPTY_REPLY: (52, "Empty reply from server"),
}
_WRONG_NAME = "SSL: no alternative certificate subject name matches target host name '{host}'"
_ABOUT_CERTIFICATES = """
More details here: https://curl.se/docs/sslcerts.html

curl failed to verify the legitimacy of the server and therefore could not
establish a secure connection to it. To learn more about this situation and
how to fix it, please visit the web page mentioned above."""
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_EFFORT_TO_FETCH = 200
_MOST_RETRIES = 100
_LONGEST_BACKOFF = 600


@command("curl", _OPTIONS, usage_status=2, as_caller=True)
def curl(run: Invocation) -> None:
    urls = run.options.values("url") + run.operands
    if "V" in run.options:
        run.print(f"curl {VERSION} (x86_64-pc-linux-gnu) libcurl/{VERSION} OpenSSL/3.0.15 zlib/1.2.13")
    elif not urls:
        raise UsageError("no URL specified!")
    if "cacert" in run.options and not x509.adds_no_trust(run, run.options.value("cacert")):
        _fail(run, 77, f"error setting certificate file: {run.options.value('cacert')}")
        return
    outputs = [value if key == "o" else "" for key, value in run.options.given if key in ("o", "O")]
    try:
        body = curl_input.body(run)
    except OSError:
        _fail(run, 26, "Failed to open/read local data from file/application")
        return
    for glob, output in zip_longest(urls, outputs[: len(urls)], fillvalue="-"):
        try:
            for text in [glob] if "g" in run.options else curl_input.expanded(glob):
                _fetch(run, text, body, output)
        except curl_input.BadGlob as error:
            _fail(run, 3, str(error))


def _fetch(run: Invocation, text: str, body: Body, output: str) -> None:
    run.spend(effort=_EFFORT_TO_FETCH)
    if body.text and "G" in run.options:
        text, body = f"{text}{'&' if '?' in text else '?'}{body.text}", Body("", 0)
    if "T" in run.options and text.endswith("/"):
        text += posixpath.basename(run.options.value("T"))
    try:
        url = parse_url(text)
    except ValueError:
        _fail(run, 3, "URL using bad/illegal format or missing URL")
        return
    result = _transfer_with_retries(run, url, body, output or posixpath.basename(url.path))
    if "w" in run.options:
        error = _error(run, url, result)[1] if isinstance(result.outcome, TransferError) else ""
        curl_report.write_out(run, url, _request(run, url, body), result, error)


def _fail(run: Invocation, code: int, message: str) -> None:
    run.exit_code = code
    if "s" not in run.options or "S" in run.options:
        run.warn(f"curl: ({code}) {message}")


def _request(run: Invocation, url: Url, body: Body) -> HttpRequest:
    options = run.options
    posts = options.last_of(*curl_input.DATA_OPTIONS, "F") and "G" not in options
    usual = "PUT" if "T" in options else "POST" if posts else "GET"
    method = options.value("X") or ("HEAD" if "I" in options else usual)
    token = http.bearer_token(options.values("H")) or options.value("oauth2-bearer")
    # Both are logged, so neither may break a line.
    agent = " ".join(options.value("A").split()) or f"curl/{VERSION}"
    tls = http.tls(url, insecure="k" in options)
    return HttpRequest(method="".join(method.split()), token=token, user_agent=agent, tls=tls, size=body.size)


def _resolved(run: Invocation, url: Url) -> str:
    prefix = f"{url.host}:{url.port}:"
    given = [
        entry.removeprefix(prefix) for entry in run.options.values("resolve") if entry.startswith(prefix)
    ]
    for entry in run.options.values("connect-to"):
        name, port, other_name, other_port = [*entry.split(":"), "", "", ""][:4]
        if name in ("", url.host) and port in ("", str(url.port)):
            if other_port not in ("", str(url.port)):
                raise UsageError("unsupported: --connect-to another port")
            return other_name
    return given[-1] if given else ""


def _transfer_with_retries(run: Invocation, url: Url, body: Body, output: str) -> Transfer:
    options, request, started = run.options, _request(run, url, body), run.host.clock.now
    timeout = http.seconds_option(run, "m")
    connect_timeout = http.seconds_option(run, "connect-timeout", timeout)
    retry_for = http.seconds_option(run, "retry-max-time", 3600)
    left, backoff = min(options.integer("retry", 0), _MOST_RETRIES), 1
    while True:
        run.exit_code = 0  # that of the last transfer counts
        result = http.transfer(run, url, request, timeout, connect_timeout, body.text, _resolved(run, url))
        _present(run, url, request, result, output)
        problem = _worth_retrying(run, result.outcome)
        if left <= 0 or not problem or run.host.clock.now - started >= retry_for:
            return result
        pause = int(http.seconds_option(run, "retry-delay", backoff))
        if "s" not in options:
            run.warn(f"Warning: Problem {problem}. Will retry in {pause} seconds. {left} retries left.")
        run.wait(pause)
        left, backoff = left - 1, min(2 * backoff, _LONGEST_BACKOFF)


def _worth_retrying(run: Invocation, outcome: HttpResponse | TransferError) -> str | None:
    if outcome in (TransferError.NO_REPLY, TransferError.UNREACHABLE, TransferError.UNKNOWN_NAME):
        return ": timeout"
    if outcome is TransferError.REFUSED and "retry-connrefused" in run.options:
        return ": connection refused"
    if isinstance(outcome, HttpResponse) and outcome.status in _TRANSIENT_STATUSES:
        return ": HTTP error"
    return "(retrying all errors)" if run.exit_code and "retry-all-errors" in run.options else None


def _error(run: Invocation, url: Url, result: Transfer) -> tuple[int, str]:
    """The exit code and the message of a transfer that failed."""
    assert isinstance(result.outcome, TransferError)
    code, pattern = _ERRORS[result.outcome]
    pattern = _WRONG_NAME if result.flaw == WRONG_NAME else pattern
    milliseconds = int(result.seconds * 1000) + network_of(run.host).lateness_ms
    return code, pattern.format(host=url.host, port=url.port, ms=milliseconds, flaw=result.flaw)


def _present(run: Invocation, url: Url, request: HttpRequest, result: Transfer, output: str) -> None:
    options, response, network = run.options, result.outcome, network_of(run.host)
    if "v" in options:
        run.stderr += [f"{line}\n" for line in _trace(run, url, request, result)]
    if isinstance(response, TransferError):
        code, message = _error(run, url, result)
        if response is not TransferError.UNKNOWN_NAME or network.should_resolve(url.host):
            run.sources.append(message)
        _fail(run, code, message + _ABOUT_CERTIFICATES * (response is TransferError.BAD_CERTIFICATE))
        return
    head = "".join(f"{line}\r\n" for line in [*http.headers(run, response), ""])
    failed = response.status >= 400 and ("f" in options or "fail-with-body" in options)
    has_body = request.method != "HEAD" and not (failed and "f" in options)
    text = head * ("i" in options or "I" in options) + response.body * has_body
    run.sources.append(head)
    if has_body and network.is_evidence(response):
        run.sources.append(response.body)
    try:
        if "D" in options:
            http.deliver(run, options.value("D"), head)
        if text:
            http.deliver(run, output, text)
    except OSError as error:
        if "s" not in options:
            run.warn(f"Warning: Failed to open the file {output}: {error.strerror}")
        _fail(run, 23, "Failure writing output to destination")
    if failed:
        run.sources.append(message := f"The requested URL returned error: {response.status}")
        _fail(run, 22, message)


def _trace(run: Invocation, url: Url, request: HttpRequest, result: Transfer) -> list[str]:
    """What -v adds."""
    outcome, address, closing = result.outcome, result.address, "* Closing connection 0"
    if outcome is TransferError.UNKNOWN_NAME:
        return [f"* Could not resolve host: {url.host}", closing]
    lines = [f"*   Trying {address}:{url.port}..."]
    if outcome is TransferError.REFUSED:
        return [*lines, f"* connect to {address} port {url.port} failed: Connection refused", closing]
    if outcome is not TransferError.UNREACHABLE:
        lines.append(f"* Connected to {url.host} ({address}) port {url.port} (#0)")
    if outcome is TransferError.BAD_CERTIFICATE:
        lines.append(f"* SSL certificate problem: {result.flaw}")
    elif url.scheme == "https" and isinstance(outcome, HttpResponse):
        lines += _certificate_lines(run, url, address)
    if outcome not in (TransferError.UNREACHABLE, TransferError.NO_TLS, TransferError.BAD_CERTIFICATE):
        headers = {"host": f"Host: {url.authority}", "user-agent": f"User-Agent: {request.user_agent}"}
        headers["accept"] = "Accept: */*"
        headers |= {header.partition(":")[0].lower(): header for header in run.options.values("H")}
        lines += [f"> {line}" for line in (f"{request.method} {url.path} HTTP/1.1", *headers.values(), "")]
    if isinstance(outcome, TransferError):
        return [*lines, closing]
    lines += [f"< {line}" for line in (*http.headers(run, outcome), "")]
    return [*lines, f"* Connection #0 to host {url.host} left intact"]


def _certificate_lines(run: Invocation, url: Url, address: str) -> list[str]:
    try:
        certificate = network_of(run.host).handshake(address, url.port)
    except OSError:  # the server went away while it answered
        certificate = None
    if certificate is None:
        return []
    number, words = x509.flaw(run.host, certificate)
    match = f"""*  subjectAltName: host "{url.host}" matched cert's "{certificate.name}\""""
    lines = [
        "* ALPN: offers h2,http/1.1",
        "* SSL connection using TLSv1.3 / TLS_AES_256_GCM_SHA384",
        "* ALPN: server accepted http/1.1",
        "* Server certificate:",
        f"*  subject: CN={certificate.name}",
        f"*  start date: {x509.date(certificate.starts)}",
        f"*  expire date: {x509.date(certificate.ends)}",
        *[match] * ("k" not in run.options),
        f"*  issuer: CN={certificate.issuer}",
        f"*  SSL certificate verify {f'result: {words} ({number}), continuing anyway' if number else 'ok'}.",
    ]
    run.sources += lines
    return lines
