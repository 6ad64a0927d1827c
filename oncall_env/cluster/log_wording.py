"""How each kind of program words a failed call and its everyday errors."""

from oncall_env.cluster.links import CallResult
from oncall_env.cluster.programs import Level, Style
from oncall_env.cluster.traces import Attempt

_NODE = {
    CallResult.TIMEOUT: "timeout of {ms}ms exceeded",
    CallResult.NO_SUCH_HOST: "getaddrinfo ENOTFOUND {host}",
    CallResult.REFUSED: "connect ECONNREFUSED {address}",
    CallResult.UNREACHABLE: "connect ETIMEDOUT {address} (timeout {ms}ms)",
    CallResult.BAD_CERTIFICATE: "CERT_HAS_EXPIRED: certificate has expired",
    CallResult.NO_CONNECTION: "timeout exceeded when trying to get a connection from the pool (size {pool})",
}
_GO = {
    CallResult.TIMEOUT: "context deadline exceeded (timeout {ms}ms)",
    CallResult.NO_SUCH_HOST: "dial tcp: lookup {host}: no such host",
    CallResult.REFUSED: "dial tcp {address}: connect: connection refused",
    CallResult.UNREACHABLE: "dial tcp {address}: i/o timeout",
    CallResult.BAD_CERTIFICATE: "x509: certificate has expired or is not yet valid",
    CallResult.NO_CONNECTION: "acquire: timeout waiting for the connection pool (size {pool})",
}
_JAVA = {
    CallResult.TIMEOUT: "java.net.SocketTimeoutException: Read timed out after {ms} ms",
    CallResult.NO_SUCH_HOST: "java.net.UnknownHostException: {host}",
    CallResult.REFUSED: "java.net.ConnectException: Connection refused",
    CallResult.UNREACHABLE: "java.net.SocketTimeoutException: Connect timed out",
    CallResult.BAD_CERTIFICATE: "java.security.cert.CertificateExpiredException: certificate has expired",
    CallResult.NO_CONNECTION: "java.sql.SQLTransientConnectionException: pool timeout (size {pool})",
}
_NGINX = {
    CallResult.TIMEOUT: "upstream timed out (110: Connection timed out) while reading (timeout {ms}ms)",
    CallResult.NO_SUCH_HOST: "{host} could not be resolved (3: Host not found)",
    CallResult.REFUSED: "connect() failed (111: Connection refused) while connecting to upstream",
    CallResult.UNREACHABLE: (
        "upstream timed out (110: Connection timed out) while connecting (timeout {ms}ms)"
    ),
    CallResult.BAD_CERTIFICATE: "upstream SSL certificate verify error: (10:certificate has expired)",
    CallResult.NO_CONNECTION: "timeout waiting for a connection from the pool (size {pool})",
}
_FAILURES = {Style.JSON: _NODE, Style.JAVA: _JAVA, Style.NGINX: _NGINX}

HUNG_UP = {
    Style.JSON: "write EPIPE: the client closed the connection",
    Style.LOGFMT: "write: broken pipe: the client closed the connection",
    Style.JAVA: "java.io.IOException: Broken pipe",
    Style.NGINX: "client prematurely closed connection while sending response",
    Style.POSTGRES: "could not send data to client: Broken pipe",
    Style.REDIS: "Error writing to client: Broken pipe",
}

_OF_APPLICATIONS = (
    (Level.WARN, "{resource} {n} was not found"),
    (Level.WARN, "deprecated field 'legacy_id' in the request"),
    (Level.ERROR, "validation failed for {resource} {n}: quantity must be positive"),
    (Level.ERROR, "could not emit the analytics event for {resource} {n}; dropped"),
)
HARMLESS_ERRORS = {
    Style.JSON: _OF_APPLICATIONS,
    Style.LOGFMT: _OF_APPLICATIONS,
    Style.JAVA: (
        *_OF_APPLICATIONS,
        (Level.ERROR, "java.lang.IllegalArgumentException: unknown locale 'x{n}'"),
    ),
    Style.NGINX: (
        (Level.WARN, "a client request body is buffered to a temporary file /tmp/body/000000{n}"),
        (Level.ERROR, 'open() "/usr/share/nginx/html/favicon.ico" failed (2: No such file or directory)'),
    ),
    Style.POSTGRES: (
        (Level.ERROR, 'duplicate key value violates unique constraint "{resource}_pkey"'),
        (Level.INFO, "checkpoint complete: wrote {n} buffers"),
    ),
    Style.REDIS: ((Level.INFO, "Active defrag done, reallocated={n}"),),
}


def call_failure(style: Style, attempt: Attempt) -> str:
    link = attempt.link
    if attempt.result is CallResult.ERROR and attempt.span:
        reason = f"it answered with status {attempt.span.status}"
    else:
        reason = _FAILURES.get(style, _GO)[attempt.result].format(
            ms=link.settings.timeout_ms,
            host=link.address.partition(":")[0],
            address=link.address,
            pool=link.settings.pool_size,
        )
    if style is Style.NGINX:
        return f'{reason}, upstream: "{link.call.callee}"'
    tries = f" (attempt {attempt.number} of {link.settings.retries + 1})" if attempt.result.is_retried else ""
    return f"call to {link.call.callee} failed{tries}: {reason}"
