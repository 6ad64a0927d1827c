"""curl's --write-out."""

import json
import re

from oncall_env.commands.applications import transfer as http
from oncall_env.commands.applications.transfer import Transfer, TransferError
from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import Url
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.tls import x509
from oncall_env.common.rng import stream
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.network import LOOPBACK

_DIRECTIVE = re.compile(r"%(header)?\{([\w-]*)\}|\\[nrt]|%%")
_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", "%%": "%"}
_NEVER_CONNECTED = (TransferError.UNKNOWN_NAME, TransferError.REFUSED, TransferError.UNREACHABLE)

Values = dict[str, str | int | float]


def _times(run: Invocation, url: Url, result: Transfer) -> dict[str, float]:
    """No two requests take quite as long."""
    host, answered = run.host, isinstance(result.outcome, HttpResponse)
    host.entropy += 1
    draw = stream(host.seed, host.entropy, host.clock.now)
    lookup, connect, reply = draw.uniform(15e-6, 40e-6), draw.uniform(70e-6, 180e-6), draw.uniform(1e-3, 5e-3)
    connected = result.outcome not in _NEVER_CONNECTED
    handshake = draw.uniform(4e-3, 9e-3) if url.scheme == "https" and answered else 0.0
    total = result.seconds + lookup + connect + handshake + reply * connected
    lookup += result.lookup
    return {
        "time_namelookup": lookup,
        "time_connect": (lookup + connect) * connected,
        "time_appconnect": (lookup + connect + handshake) * bool(handshake),
        "time_pretransfer": (lookup + connect + handshake) * connected,
        "time_redirect": 0.0,
        "time_starttransfer": (total - 0.00005) * answered,
        "time_total": total,
    }


def _verification(run: Invocation, url: Url, result: Transfer) -> int:
    """OpenSSL's number for what is wrong with the certificate."""
    if url.scheme != "https" or result.outcome in _NEVER_CONNECTED:
        return 0
    try:
        certificate = network_of(run.host).handshake(result.address, url.port)
    except OSError:
        return 1
    return x509.flaw(run.host, certificate)[0] if certificate else 1


def _values(run: Invocation, url: Url, request: HttpRequest, result: Transfer, head: list[str]) -> Values:
    response = result.outcome if isinstance(result.outcome, HttpResponse) else HttpResponse(0, "", "")
    connected, times = result.outcome not in _NEVER_CONNECTED, _times(run, url, result)
    size = 0 if "I" in run.options else len(response.body.encode())
    own = LOOPBACK if result.address.startswith("127.") else run.host.hardware.address
    return {
        **times,
        **dict.fromkeys(("http_code", "response_code"), response.status),
        **dict.fromkeys(("url", "url_effective"), str(url)),
        "content_type": response.content_type,
        "exitcode": run.exit_code,
        "http_version": "1.1" if response.status else "0",
        "local_ip": own * connected,
        "local_port": (32_768 + run.host.entropy * 14 % 28_000) * connected,
        "method": request.method,
        "num_connects": int(connected),
        "num_headers": len(head[1:]),
        "num_redirects": 0,
        "redirect_url": "",
        "remote_ip": result.address * connected,
        "remote_port": url.port * connected,
        "scheme": url.scheme.upper() * connected,
        "size_download": size,
        "size_header": sum(len(line) + 2 for line in [*head, ""]) * bool(head),
        "size_upload": request.size * connected,
        "speed_download": int(size / times["time_total"]),
    }


def write_out(run: Invocation, url: Url, request: HttpRequest, result: Transfer, error: str) -> None:
    template = run.options.value("w")
    if template.startswith("@"):
        template = ""
        with run.attempt(f"Failed to read {run.options.value('w')[1:]}", 26):
            template = re.sub(r"[\r\n]", "", run.read_to_parse(run.options.value("w")[1:]))
    head = http.headers(run, result.outcome) if isinstance(result.outcome, HttpResponse) else []
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in head[1:])}
    values = _values(run, url, request, result, head) | {"errormsg": error}
    if "ssl_verify_result" in template or "json" in template:
        values["ssl_verify_result"] = _verification(run, url, result)

    def fill(found: re.Match[str]) -> str:
        kind, name = found.groups()
        if name is None:
            return _ESCAPES[found[0]]
        if kind:
            return headers.get(name.lower(), "")
        if name == "json":
            rounded = {key: round(one, 6) if isinstance(one, float) else one for key, one in values.items()}
            return json.dumps(rounded, separators=(",", ":"), sort_keys=True)
        if name not in values:
            raise UsageError(f"unsupported --write-out variable '{name}'")
        return format(
            values[name], ".6f" if name.startswith("time_") else "03" if name.endswith("_code") else ""
        )

    run.write(_DIRECTIVE.sub(fill, template))
