"""Users' requests as logs show them. The proxy and the application draw the same ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.common.rng import stream
from oncall_env.host.http import HttpRequest, HttpResponse
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.workload import (
    ITEM,
    ITEMS,
    REQUESTS_PER_SECOND,
    SECONDS_PER_SAMPLE,
    RequestKind,
    minute_of,
)

USERS_NETWORKS = ("203.0.113", "198.51.100")
_LINE_SIZE = 170
_MOST_LINES = 30  # a log stores only the last of a long stretch
_USER_AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/131.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1) Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/133.0",
    "okhttp/4.12.0",
)


class Visit(NamedTuple):
    """One request, and how it went."""

    time: int
    client: str
    method: str
    path: str
    response: HttpResponse
    size: int  # of the reply's body
    milliseconds: int
    user_agent: str
    request_id: str
    at_peak: bool


class Traffic(NamedTuple):
    """A request that is logged: one client's, or that which stands for all users'."""

    seed: int
    minute: tuple[RequestKind, ...]
    end: int
    request: HttpRequest
    response: HttpResponse

    @classmethod
    def of(cls, host: Host, request: HttpRequest, response: HttpResponse) -> Traffic:
        return cls(
            host.seed, minute_of(host.site.resource, host.site.workload), host.clock.now, request, response
        )

    @property
    def log_size(self) -> int:
        return _LINE_SIZE * max(1, self.request.seconds * REQUESTS_PER_SECOND)

    def visits(self) -> Iterator[Visit]:
        rng, request, step = stream(self.seed, "traffic", self.end), self.request, SECONDS_PER_SAMPLE
        sampled = range(self.end - self.end % step, self.end - request.seconds, -step)[:_MOST_LINES]
        for time in [*reversed(sampled[1:]), self.end]:
            draw = rng.getrandbits(96)
            if request.user_agent:
                client, method, path, user_agent = LOOPBACK, request.method, request.path, request.user_agent
                response, at_peak = self.response, False
            else:
                kind = self.minute[time // step % len(self.minute)]
                client, method = f"{USERS_NETWORKS[draw % 2]}.{1 + draw % 251}", kind.method
                path = kind.path.replace(ITEM, str(ITEMS[draw % len(ITEMS)]))
                user_agent = _USER_AGENTS[(draw >> 8) % len(_USER_AGENTS)]
                response, at_peak = request.replies.get(kind, self.response), kind.at_peak
            size = 180 + draw % 4001 if response.is_served and request.seconds else len(response.body)
            milliseconds = response.milliseconds + 6 + draw % 83
            yield Visit(
                time,
                client,
                method,
                path,
                response,
                size,
                milliseconds,
                user_agent,
                f"{draw >> 64:08x}",
                at_peak,
            )
