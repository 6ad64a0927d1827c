"""Users' requests as logs show them. The proxy and the application draw the same ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.common.rng import stream
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK

REQUESTS_PER_SECOND = 3
USERS_NETWORKS = ("203.0.113", "198.51.100")
_WRITES_ONE_IN, _LISTS_ONE_IN = 7, 3
_IDS = range(1000, 90_989)
_IDS_PER_SAMPLE = 9_001  # ten ids, with every first and last digit
_LINE_SIZE = 170
# A log stores a sample of its lines: one for every few seconds, and only the last of a long stretch.
_SECONDS_PER_LINE = 4
_MOST_LINES = 30
_USER_AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/131.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1) Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/133.0",
    "okhttp/4.12.0",
)


def routes(resource: str) -> Iterator[tuple[tuple[str, str], float]]:
    """The path and method of each kind of request that users send, with its share of them all."""
    listing, reads = f"/api/{resource}", 1 - 1 / _WRITES_ONE_IN
    yield (listing, "POST"), 1 - reads
    yield (listing, "GET"), reads / _LISTS_ONE_IN
    ids = range(_IDS.start, _IDS.stop, _IDS_PER_SAMPLE)
    for number in ids:
        yield (f"{listing}/{number}", "GET"), reads * (1 - 1 / _LISTS_ONE_IN) / len(ids)


class Visit(NamedTuple):
    time: int
    client: str
    method: str
    path: str
    status: int
    size: int
    milliseconds: int
    user_agent: str
    request_id: str


class Traffic(NamedTuple):
    seed: int
    resource: str
    end: int
    request: HttpRequest
    status: int

    @classmethod
    def of(cls, host: Host, request: HttpRequest, response: HttpResponse) -> Traffic:
        return cls(host.seed, host.site.resource, host.clock.now, request, response.status)

    @property
    def log_size(self) -> int:
        return _LINE_SIZE * max(1, self.request.seconds * REQUESTS_PER_SECOND)

    def visits(self) -> Iterator[Visit]:
        rng, request = stream(self.seed, "traffic", self.end), self.request
        count = min(_MOST_LINES, max(1, request.seconds // _SECONDS_PER_LINE))
        for time in range(self.end - (count - 1) * _SECONDS_PER_LINE, self.end + 1, _SECONDS_PER_LINE):
            draw = rng.getrandbits(96)
            size, milliseconds, request_id = 180 + draw % 4001, 6 + draw % 83, f"{draw >> 64:08x}"
            if request.user_agent:
                client, method, path, user_agent = LOOPBACK, request.method, request.path, request.user_agent
            else:
                client = f"{USERS_NETWORKS[draw % 2]}.{1 + draw % 251}"
                method = "POST" if draw % _WRITES_ONE_IN == 0 else "GET"
                item = f"/{_IDS[draw % len(_IDS)]}" if method == "GET" and draw % _LISTS_ONE_IN else ""
                path, user_agent = (
                    f"/api/{self.resource}{item}",
                    _USER_AGENTS[(draw >> 8) % len(_USER_AGENTS)],
                )
            yield Visit(time, client, method, path, self.status, size, milliseconds, user_agent, request_id)
