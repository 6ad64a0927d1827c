"""nginx's limits on a request, which a block inherits from those around it."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from oncall_env.common.units import DAY, GB, HOUR, KB, MB, MINUTE
from oncall_env.host.programs.proxy_limits import Limit, LimitKey

_BYTES = {"": 1, "k": KB, "m": MB, "g": GB}
_MILLISECONDS = {"ms": 1} | {
    unit: 1000 * seconds
    for unit, seconds in {"": 1, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}.items()
}

KEYS = {
    Limit.BODY_SIZE: LimitKey(
        "client_max_body_size",
        "client_max_body_size +",
        413,
        "client intended to send too large body",
        _BYTES,
    ),
    Limit.READ_TIMEOUT: LimitKey(
        "proxy_read_timeout",
        "proxy_read_timeout +",
        504,
        "upstream timed out .* while reading response header",
        _MILLISECONDS,
    ),
    Limit.SITE_CONNECTIONS: LimitKey(
        "limit_conn", "limit_conn +[a-z_]+ +", 503, "limiting connections by zone"
    ),
    Limit.UPSTREAM_CONNECTIONS: LimitKey("max_conns", "max_conns=", 502, "no live upstreams"),
    Limit.WORKER_CONNECTIONS: LimitKey(
        "worker_connections", "worker_connections +", 500, "worker_connections are not enough"
    ),
}


class Limits(NamedTuple):
    """With nginx's defaults. A size or a count of 0 sets no limit."""

    body_size: int = MB
    connect_milliseconds: int = 60_000
    read_milliseconds: int = 60_000
    connections: int = 0
    zone: str = ""  # that counts them
    refusal: int = 503  # the status beyond them

    def within(self, block: Iterable[tuple[str, tuple[str, ...]]], site_zones: Collection[str]) -> "Limits":
        """With a block's own directives. Each user has few connections, so only the whole site's count."""
        limits, counts = self, []
        for name, arguments in block:
            if name == "client_max_body_size":
                size = KEYS[Limit.BODY_SIZE].value_in(f"{name} {arguments[0]}")
                limits = limits._replace(body_size=size or 0)
            elif name == "proxy_connect_timeout":
                limits = limits._replace(connect_milliseconds=_milliseconds(arguments[0]))
            elif name == "proxy_read_timeout":
                limits = limits._replace(read_milliseconds=_milliseconds(arguments[0]))
            elif name == "limit_conn_status":
                limits = limits._replace(refusal=int(arguments[0]))
            elif name == "limit_conn":
                counts += [(int(arguments[1]), arguments[0])] * (arguments[0] in site_zones)
                connections, zone = min(counts, default=(0, ""))
                limits = limits._replace(connections=connections, zone=zone)
        return limits


def _milliseconds(span: str) -> int:
    return sum(int(count) * _MILLISECONDS[unit] for count, unit in re.findall(r"([0-9]+)(ms|[a-z]?)", span))
