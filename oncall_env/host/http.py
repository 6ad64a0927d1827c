"""HTTP requests and responses, as clients and programs pass them to each other."""

from enum import Enum, auto
from typing import NamedTuple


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

    @property
    def is_logged(self) -> bool:
        """Programs' checks on each other are not."""
        return bool(self.seconds or self.user_agent)


class HttpResponse(NamedTuple):
    """What a client gets back, how long that took, and where it came from."""

    status: int
    body: str
    content_type: str = "application/json"
    server: str = ""
    delay: int = 0  # whole seconds that the client waited
    from_application: bool = False  # real work, which a canned reply is not
    from_outside: bool = False
