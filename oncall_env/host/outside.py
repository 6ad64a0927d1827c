"""The few other machines that a host talks to."""

from typing import NamedTuple

from oncall_env.common.units import MINUTE
from oncall_env.host.http import HttpRequest, HttpResponse

PARTNER_PORT = 443
TIME_PORT = 123
DNS_PORT = 53
STRANGER = "203.0.113.77"  # anyone on the internet
# The partner sits behind a cloud load balancer. An address answers for one more period after it is replaced.
ADDRESS_PERIOD = 20 * MINUTE
OUTAGES = (
    *(
        (503, "temporarily unavailable"),
        (503, "down for unplanned maintenance"),
        (503, "no healthy upstream"),
    ),
    *((500, "something went wrong on our side"), (500, "internal failure, we are investigating")),
    *((502, "our origin is unreachable"), (504, "our backend did not respond")),
)
_TOLERATED_SKEW = 5 * MINUTE


class Outside(NamedTuple):
    company: str = ""
    network: str = ""  # the first two parts of the company's addresses
    partner: str = ""  # another company's API, which the application calls
    partner_is_down: bool = False
    outage: tuple[int, str] = OUTAGES[0]  # the status and the error with which it then answers
    # The partner's names, where it has had several. It serves the last; the others answer as in an outage.
    endpoints: tuple[str, ...] = ()
    # The resolver's address, the time server's, and its name, where they are not the usual ones.
    moved: tuple[str, str, str] = ("", "", "")
    machines: tuple[tuple[str, str], ...] = ()  # further names that the resolver knows, with their addresses

    @property
    def resolver(self) -> str:
        return self.moved[0] or f"{self.network}.0.2"

    @property
    def time_address(self) -> str:
        return self.moved[1] or f"{self.network}.0.3"

    @property
    def time_server(self) -> str:
        return self.moved[2] or f"time.{self.company}.internal"

    @property
    def authority(self) -> str:
        """It issues certificates."""
        return f"acme.{self.company}.internal"

    @property
    def partner_name(self) -> str:
        return self.endpoints[-1] if self.endpoints else f"api.{self.partner}.example"

    def partner_address(self, time: int) -> str:
        return f"192.0.2.{20 + time // ADDRESS_PERIOD * 7 % 200}"

    def look_up(self, name: str, time: int) -> str | None:
        """What the resolver answers."""
        if name in (self.partner_name, *self.endpoints):
            return self.partner_address(time)
        servers = {self.time_server: self.time_address, self.authority: f"{self.network}.0.11"}
        return dict(self.machines, **servers).get(name)

    def is_partner(self, address: str, time: int) -> bool:
        addresses = self.partner_address(time), self.partner_address(time - ADDRESS_PERIOD)
        return bool(self.partner) and address in addresses

    def answer(self, request: HttpRequest, skew: int, name: str = "") -> HttpResponse:
        """The partner's. `skew` is how wrong the client's clock is, and `name` what it calls."""
        status, body = 200, f'"status":"ok","service":"{self.partner}"'
        if self.partner_is_down or name.lower() in self.endpoints[:-1]:
            status, body = self.outage[0], f'"error":"{self.outage[1]}"'
        elif request.token and abs(skew) > _TOLERATED_SKEW:
            status, body = 401, '"error":"the signature\'s timestamp is too old"'
        return HttpResponse(status, f"{{{body}}}\n", from_outside=True)
