"""A request's way through HAProxy: its rules, a backend, a server's queue, and the server."""

from http import HTTPStatus
from typing import NamedTuple

from oncall_env.host import network
from oncall_env.host.http import Checked, HttpRequest, HttpResponse, Tls
from oncall_env.host.machine import Host
from oncall_env.host.programs.haproxy.config import Backend, Config, Frontend, Server
from oncall_env.host.programs.haproxy.rules import Rule, Samples
from oncall_env.host.programs.proxy import concurrency_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import PUBLIC_PORT, Site
from oncall_env.host.workload import PEAK_SECONDS

NO_SERVER = "<NOSRV>"
PAGES = {
    400: ("Bad request", "Your browser sent an invalid request."),
    403: ("Forbidden", "Request forbidden by administrative rules."),
    408: ("Request Time-out", "Your browser didn't send a complete request in time."),
    413: ("Payload Too Large", "The request entity exceeds the maximum allowed."),
    429: ("Too Many Requests", "You have sent too many requests in a given amount of time."),
    500: ("Internal Server Error", "An internal server error occurred."),
    502: ("Bad Gateway", "The server returned an invalid or incomplete response."),
    503: ("Service Unavailable", "No server is available to handle this request."),
    504: ("Gateway Time-out", "The server didn't respond in time."),
}
_MAX_HOPS = 4


class Route(NamedTuple):
    """What the rules make of a request."""

    backend: Backend | None
    reply: Rule | None = None  # that answers in place of a server
    timeout: int = 0  # for the server's answer


class Check(NamedTuple):
    """The result of a health check."""

    status: str  # as the statistics have it
    reason: str

    @property
    def passed(self) -> bool:
        return self.status.endswith("OK")


def page(status: int) -> str:
    title, text = PAGES.get(status) or (HTTPStatus(status).phrase, f"{HTTPStatus(status).description}.")
    return f"<html><body><h1>{status} {title}</h1>\n{text}\n</body></html>\n"


def route(config: Config, frontend: Frontend, samples: Samples) -> Route:
    if reply := _first_reply(frontend.rules, samples):
        return Route(None, reply)
    switches = (
        rule.text for rule in frontend.rules if rule.action == "use_backend" and rule.applies(samples)
    )
    if not (backend := config.backends.get(next(switches, frontend.default_backend))):
        return Route(None)
    timeouts = [
        rule.number for rule in backend.rules if rule.action == "set-timeout" and rule.applies(samples)
    ]
    return Route(
        backend, _first_reply(backend.rules, samples), [backend.timeouts.get("server", 0), *timeouts][-1]
    )


def _first_reply(rules: tuple[Rule, ...], samples: Samples) -> Rule | None:
    final = (rule for rule in rules if rule.action in ("allow", "deny", "return", "redirect"))
    first = next((rule for rule in final if rule.applies(samples)), None)
    return None if first and first.action == "allow" else first


def check(
    host: Host, backend: Backend, server: Server, user_agent: str = "", found_sound: Checked | None = None
) -> Check:
    """As it would come out now. With a user agent, the server logs it."""
    try:
        if not backend.check_path:
            network.connect(host, server.address, server.port)
            return Check("L4OK", "Layer4 check passed")
        request = HttpRequest(
            backend.check_path, user_agent=user_agent, hops=_MAX_HOPS, found_sound=found_sound
        )
        status = network.fetch(host, server.address, server.port, request).status
    except ConnectionRefusedError:
        return Check("L4CON", 'Layer4 connection problem, info: "Connection refused"')
    except network.Unreachable:
        return Check("L4TOUT", "Layer4 timeout")
    except TimeoutError:  # the kernel accepts on behalf of a process that hangs
        return (
            Check("L7TOUT", "Layer7 timeout") if backend.check_path else Check("L4OK", "Layer4 check passed")
        )
    except OSError:
        return Check("L7RSP", "Layer7 invalid response")
    if status < 400:
        return Check("L7OK", f"Layer7 check passed, code: {status}")
    return Check("L7STS", f"Layer7 wrong status, code: {status}")


def _is_usable(host: Host, backend: Backend, server: Server, request: HttpRequest) -> bool:
    if "disabled" in server.options or server.options.get("weight") == "0":
        return False
    was_just_used = (request.is_sample or bool(request.replies)) and len(backend.servers) == 1
    if "check" not in server.options or (was_just_used and backend.check_path):
        return True
    return check(host, backend, server, found_sound=request.found_sound).passed


def _own_reply(status: int, handling: tuple[str, str, str], milliseconds: int = 0) -> HttpResponse:
    return HttpResponse(status, page(status), "text/html", milliseconds=milliseconds, handling=handling)


def answer(host: Host, config: Config, frontend: Frontend, request: HttpRequest) -> HttpResponse:
    """Its `handling` has the backend, the server and the termination state. Raises TimeoutError."""
    site, concurrency = host.site, concurrency_of(host, request)
    # Beyond its own limit it accepts no connection, and the client waits.
    is_full = any(0 < most < concurrency for most in (config.maxconn, frontend.maxconn))
    if is_full and not request.concurrency:
        raise TimeoutError
    secure = request.tls is not Tls.OFF
    samples = Samples(
        request.path,
        request.method,
        site.domain,
        request.client,
        request.port,
        secure,
        request.size,
        concurrency,
    )
    backend, reply, timeout = route(config, frontend, samples)
    name = backend.name if backend else frontend.name
    if reply and reply.action == "deny":
        return _own_reply(reply.number, (name, NO_SERVER, "PR"))
    if reply:
        return HttpResponse(reply.number, reply.text, "text/plain", handling=(name, NO_SERVER, "LR"))
    if not backend or request.hops >= _MAX_HOPS:
        return _own_reply(503, (name, NO_SERVER, "SC"))
    response = _pass_on(host, backend, request, timeout)
    return (
        response._replace(milliseconds=response.milliseconds + 1000 * PEAK_SECONDS) if is_full else response
    )


def _pass_on(host: Host, backend: Backend, request: HttpRequest, timeout: int) -> HttpResponse:
    usable = [server for server in backend.servers if _is_usable(host, backend, server, request)]
    usable = [server for server in usable if "backup" not in server.options] or usable[:1]
    if not usable:
        return _own_reply(503, (backend.name, NO_SERVER, "SC"))
    connect, queued = backend.timeouts.get("connect", 0), 0
    if all(each.maxconn for each in usable) and sum(each.maxconn for each in usable) < concurrency_of(
        host, request
    ):
        # It waits for the end of the peak, and at any other time for ever.
        patience, queued = backend.timeouts.get("queue") or connect, 1000 * PEAK_SECONDS
        if 0 < patience < queued or not request.concurrency:
            return _timed_out(503, (backend.name, NO_SERVER, "sQ"), patience)
    # Servers take turns, so users meet the worst of them.
    first = response = _ask(host, backend, usable[0], request, timeout)
    if first.is_served and usable[1:]:
        quiet = request._replace(user_agent="", seconds=0)
        others = (_ask(host, backend, server, quiet, timeout) for server in usable[1:])
        response = next((other for other in others if not other.is_served), first)
    return response._replace(milliseconds=response.milliseconds + queued) if queued else response


def _timed_out(status: int, handling: tuple[str, str, str], milliseconds: int) -> HttpResponse:
    if not milliseconds:  # with no timeout, the client gives up first
        raise TimeoutError
    return _own_reply(status, handling, milliseconds)


def _ask(host: Host, backend: Backend, server: Server, request: HttpRequest, timeout: int) -> HttpResponse:
    names, passed_on = (backend.name, server.name), request._replace(hops=request.hops + 1, tls=Tls.OFF)
    try:
        if "ssl" in server.options:  # no application speaks TLS
            raise ConnectionRefusedError
        response = network.fetch(host, server.address, server.port, passed_on)
    except ConnectionRefusedError:
        return _own_reply(503, (*names, "SC"), 1000 * backend.retries)
    except network.Unreachable:
        return _timed_out(503, (*names, "sC"), backend.timeouts.get("connect", 0) * (backend.retries + 1))
    except TimeoutError:
        return _timed_out(504, (*names, "sH"), timeout)
    except ConnectionResetError:
        return _own_reply(502, (*names, "SH"))
    if 0 < timeout <= response.milliseconds:
        return _own_reply(504, (*names, "sH"), timeout)._replace(origin_status=response.origin_status)
    return response._replace(handling=(*names, "--"))


def limit_of(config: Config, site: Site, limit: Limit) -> int | None:
    """What it allows the requests that need most."""
    if not (listener := config.listener(PUBLIC_PORT)):
        return None
    frontend, method = listener[0], "POST" if limit is Limit.BODY_SIZE else "GET"
    samples = Samples(limit.path(site), method, site.domain, "203.0.113.1", PUBLIC_PORT)
    backend, _, timeout = route(config, frontend, samples)
    if limit is Limit.READ_TIMEOUT:
        return timeout or None
    if limit is Limit.UPSTREAM_CONNECTIONS:
        counts = [server.maxconn for server in (backend.servers if backend else ())]
        return sum(counts) * all(counts) or None
    rules = (*frontend.rules, *(backend.rules if backend else ()))
    bounds = sorted({bound for rule in rules for n in rule.thresholds() for bound in (n - 1, n)})
    for bound in bounds:
        beyond = (
            samples._replace(size=bound + 1)
            if limit is Limit.BODY_SIZE
            else samples._replace(connections=bound + 1)
        )
        if route(config, frontend, beyond).reply:
            return bound
    return None
