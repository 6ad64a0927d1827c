"""HTTP requests and responses, as clients and programs pass them to each other."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from oncall_env.host.workload import RequestKind

Checked: TypeAlias = set[tuple[int, int]]  # of each service, its pid and the hops that it was reached in


class Tls(Enum):
    """Whether a client uses TLS, and whether it checks the server's certificate."""

    OFF = auto()
    CHECKED = auto()
    UNCHECKED = auto()  # the client takes any certificate


class HttpRequest(NamedTuple):
    """One client's request or, with `seconds`, all users' requests over that time."""

    path: str = "/"
    method: str = "GET"
    token: str = ""  # from `Authorization: Bearer`
    user_agent: str = ""  # given by one client's single request
    seconds: int = 0  # for users' traffic: it stands for all the requests of the last so many seconds
    hops: int = 0
    port: int = 0  # that it arrived on
    tls: Tls = Tls.OFF
    client: str = "127.0.0.1"  # the address that it came from
    size: int = 0  # of its body
    concurrency: int = 0  # how many are in flight with it, or 0 for as many as usual
    # It stands for one kind of users' requests, and another has just found the dependencies in order.
    is_sample: bool = False
    replies: Mapping[RequestKind, HttpResponse] = MappingProxyType({})  # with `seconds`: what those got
    # Shared by requests of one moment, so that each service checks its dependencies only once for them all.
    found_sound: Checked | None = None

    @property
    def is_logged(self) -> bool:
        """Programs' checks on each other are not."""
        return bool(self.seconds or self.user_agent)

    @property
    def logs_errors(self) -> bool:
        """A sample has no line of its own in an access log, but its failure has one in an error log."""
        return self.is_logged or self.is_sample


class HttpResponse(NamedTuple):
    """What a client gets back, how long that took, and where it came from."""

    status: int
    body: str
    content_type: str = "application/json"
    server: str = ""
    milliseconds: int = 0  # that the client waited, beyond what any request takes
    from_application: bool = False  # real work, which a canned reply is not
    from_outside: bool = False
    origin_status: int = 0  # that one of the site's own services gave, whatever a proxy made of it
    handling: tuple[str, ...] = ()  # what a proxy notes for its own log

    @property
    def is_served(self) -> bool:
        return self.status == 200 and self.from_application

    @property
    def delay(self) -> int:
        """In whole seconds."""
        return self.milliseconds // 1000
