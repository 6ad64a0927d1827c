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
_TOLERATED_SKEW = 5 * MINUTE


class Outside(NamedTuple):
    company: str = ""
    network: str = ""  # the first two parts of the company's addresses
    partner: str = ""  # another company's API, which the application calls
    partner_is_down: bool = False

    @property
    def resolver(self) -> str:
        return f"{self.network}.0.2"

    @property
    def time_server(self) -> str:
        return f"time.{self.company}.internal"

    @property
    def authority(self) -> str:
        """It issues certificates."""
        return f"acme.{self.company}.internal"

    @property
    def partner_name(self) -> str:
        return f"api.{self.partner}.example"

    def partner_address(self, time: int) -> str:
        return f"192.0.2.{20 + time // ADDRESS_PERIOD * 7 % 200}"

    def look_up(self, name: str, time: int) -> str | None:
        """What the resolver answers."""
        if name == self.partner_name:
            return self.partner_address(time)
        return {self.time_server: f"{self.network}.0.3", self.authority: f"{self.network}.0.11"}.get(name)

    def is_partner(self, address: str, time: int) -> bool:
        addresses = self.partner_address(time), self.partner_address(time - ADDRESS_PERIOD)
        return bool(self.partner) and address in addresses

    def answer(self, request: HttpRequest, skew: int) -> HttpResponse:
        """The partner's. `skew` is how wrong the client's clock is."""
        status, body = 200, f'"status":"ok","service":"{self.partner}"'
        if self.partner_is_down:
            status, body = 503, '"error":"temporarily unavailable"'
        elif request.token and abs(skew) > _TOLERATED_SKEW:
            status, body = 401, '"error":"the signature\'s timestamp is too old"'
        return HttpResponse(status, f"{{{body}}}\n", from_outside=True)
