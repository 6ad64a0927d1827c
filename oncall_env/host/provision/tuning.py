"""The limits of a healthy host: each has some room over what its traffic needs, and no two have the same."""

import math
from random import Random

from oncall_env.common.rng import stream
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import demand
from oncall_env.host.programs.service.config import SECTION_FOR
from oncall_env.host.programs.service.database import longest_wait
from oncall_env.host.site import BACKENDS, Role


def rounded_up(amount: float) -> int:
    """To a number that somebody would choose: two digits, of which the second is even or 5."""
    step: int = 10 ** max(0, len(str(math.ceil(amount))) - 2)
    digits = math.ceil(amount / step)
    return step * (digits + (digits > 10 and digits % 10 in (1, 3, 7, 9)))


def with_room(draw: Random, need: float, most: float = 2.6) -> int:
    """A limit of between 1.15 and `most` times the need."""
    return rounded_up(need * draw.uniform(1.15, most))


def service_limits(host: Host, role: Role) -> dict[str, int]:
    """By `section.key`, for the sections that its config has."""
    draw, site = stream(host.seed, "limits", role.name), host.site
    needs, peak = demand.of_workload(site.workload), site.workload.peak_concurrency
    limits = {}
    if site[role].port:
        limits["server.max_in_flight"] = with_room(draw, peak)
    if role is Role.APP:
        pool = rounded_up(peak / draw.uniform(1.4, demand.LONGEST_QUEUE + 1))
        limits |= {
            "server.max_body_kb": 1024 * with_room(draw, needs["server.max_body_kb"] / 1024, 2.2),
            "database.pool": pool,
            "database.pool_wait_ms": with_room(
                draw, longest_wait(peak, pool, site.workload.query_milliseconds), 1.9
            ),
            "database.query_timeout_ms": with_room(draw, needs["database.query_timeout_ms"]),
        }
    elif Role.DATABASE in site.needs[role]:
        limits["database.pool"] = rounded_up(peak / draw.uniform(4, 9))
    for backend in (each for each in site.needs[role] if each in BACKENDS):
        limits[f"{SECTION_FOR[backend]}.timeout_ms"] = with_room(draw, needs["upstream.timeout_ms"])
    return limits
