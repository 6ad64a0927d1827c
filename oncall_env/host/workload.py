"""What a site's users ask of it. It differs by host, and so do the limits and timeouts that it needs."""

from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.rng import stream
from oncall_env.common.units import KB, MINUTE

REQUESTS_PER_SECOND = 3
SECONDS_PER_SAMPLE = 4  # a log stores one line for the requests of so long
ITEM = "ID"  # in a path, for the number of any record
ITEMS = range(1000, 90_989)
_SAMPLES = MINUTE // SECONDS_PER_SAMPLE
_AT_PEAK = 2  # of a minute's samples
PEAK_SECONDS = _AT_PEAK * SECONDS_PER_SAMPLE
SECONDS_BETWEEN_PEAKS = MINUTE - _AT_PEAK * SECONDS_PER_SAMPLE


class Workload(NamedTuple):
    """A site's traffic. Concurrency counts the requests that are in flight at once."""

    tenants: tuple[str, str, str] = ("a", "b", "c")
    upload_size: int = 0  # bytes
    export_milliseconds: int = 0  # that the database takes to answer an export
    usual_concurrency: int = 1
    peak_concurrency: int = 1  # in the first seconds of each minute, when clients poll
    query_milliseconds: int = 0  # for which a request holds a connection to the database
    backend_milliseconds: int = 0  # that a backend takes to answer at the peak
    export_bytes: int = 0  # that the database sorts for an export
    cache_bytes: int = 0  # of all that is worth caching


class RequestKind(NamedTuple):
    """Requests that are alike. Each takes the same way, and meets the same limits."""

    method: str
    path: str
    size: int = 0  # of its body
    at_peak: bool = False


@lru_cache(maxsize=64)
def minute_of(resource: str, workload: Workload) -> tuple[RequestKind, ...]:
    """A fair sample of any minute's requests, in order."""
    root = f"/api/{resource}"
    item = RequestKind("GET", f"{root}/{ITEM}")
    others = [
        *(RequestKind("GET", f"{root}?tenant={tenant}") for tenant in workload.tenants),
        *[RequestKind("POST", root, 2 * KB)] * 2,
        RequestKind("POST", f"{root}/attachments", workload.upload_size),
        RequestKind("GET", f"{root}/export"),
    ]
    others += [item] * (_SAMPLES - _AT_PEAK - len(others))
    stream(resource, workload).shuffle(others)
    return (*[item._replace(at_peak=True)] * _AT_PEAK, *others)


@lru_cache(maxsize=64)
def shares(resource: str, workload: Workload) -> dict[RequestKind, float]:
    """Each kind of request, with its share of them all."""
    sample = minute_of(resource, workload)
    return {kind: sample.count(kind) / len(sample) for kind in sample}
