"""Users' requests, as time passes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from oncall_env.host import network
from oncall_env.host.http import Checked, HttpRequest, HttpResponse, Tls
from oncall_env.host.outside import STRANGER
from oncall_env.host.site import PUBLIC_PORT, Site
from oncall_env.host.workload import ITEM, ITEMS, RequestKind, shares

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

_SPREAD_ITEMS = ITEMS[::9_001]  # ten, with every first and last digit
_NO_REPLY = HttpResponse(499, "")


def request_of(site: Site, kind: RequestKind, item: int = ITEMS[0]) -> HttpRequest:
    """One request of that kind, as it arrives from the internet."""
    return HttpRequest(
        kind.path.replace(ITEM, str(item)),
        kind.method,
        port=PUBLIC_PORT,
        tls=Tls.CHECKED,
        client=STRANGER,
        size=kind.size,
        concurrency=site.workload.peak_concurrency if kind.at_peak else 0,
    )


def visit(host: Host, request: HttpRequest) -> HttpResponse:
    """As `network.visit`, with a status for a request that got no reply."""
    with suppress(OSError):
        return network.visit(host, request)
    return _NO_REPLY


def serve(host: Host, seconds: int) -> float:
    """Send and log the requests of the last `seconds`. Returns the share that failed: 1 in an outage."""
    traffic, site = HttpRequest(seconds=seconds), host.site
    if not visit(host, HttpRequest()).is_served:
        visit(host, traffic)
        return 1.0
    proxy, kinds = host.processes[host.processes.ports[PUBLIC_PORT]], shares(site.resource, site.workload)
    replies = {
        kind: proxy.program.answer(host, proxy, request_of(site, kind)._replace(is_sample=True))
        for kind in kinds
    }
    proxy.program.answer(host, proxy, traffic._replace(port=PUBLIC_PORT, tls=Tls.CHECKED, replies=replies))
    return sum(share for kind, share in kinds.items() if not replies[kind].is_served)


def spread_of(site: Site) -> Iterator[tuple[HttpRequest, float]]:
    """Requests of every kind and for many records, each with the share of users' that it stands for."""
    for kind, share in shares(site.resource, site.workload).items():
        items = _SPREAD_ITEMS if ITEM in kind.path and not kind.at_peak else ITEMS[:1]
        yield from ((request_of(site, kind, item), share / len(items)) for item in items)


def failures(host: Host) -> Iterator[tuple[HttpRequest, float]]:
    """Those of the spread that are not served at this moment. Nothing is logged."""
    found_sound: Checked = set()
    for request, share in spread_of(host.site):
        if not visit(host, request._replace(found_sound=found_sound)).is_served:
            yield request, share


def failing_requests(host: Host) -> dict[str, float]:
    """The same as `METHOD PATH`, with their shares."""
    failing: dict[str, float] = {}
    for request, share in failures(host):
        name = f"{request.method} {request.path}"
        failing[name] = failing.get(name, 0) + share
    return failing
