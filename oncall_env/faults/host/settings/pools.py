"""The sum that ties the clients' pools, their patience and PostgreSQL's connections together."""

from typing import NamedTuple

from oncall_env.host.programs.service.database import longest_wait
from oncall_env.host.provision.tuning import rounded_up

POOL, WAIT, SLOTS = "database.pool", "database.pool_wait_ms", "max_connections"
RESERVE, OTHER_POOL = "superuser_reserved_connections", "the other client's pool"
_ROOM = 1.2


class Pools(NamedTuple):
    """The pool and the wait are the application's."""

    peak: int
    hold: int  # milliseconds for which a request keeps a connection
    pool: int
    wait: int
    other_pool: int
    slots: int
    reserve: int

    def way_round(self, fixed: str) -> dict[str, int]:
        """The fewest other settings to change, where that one has to stay. Empty if there are none."""
        pool, other, room = (
            min(self.pool, self.peak),
            min(self.other_pool, self.peak),
            self.slots - self.reserve,
        )
        changes = {}
        if fixed == WAIT:
            fitting = (n for n in range(pool, self.peak + 1) if self._waited(n) * 1.1 <= self.wait)
            pool = changes[POOL] = next(fitting)
        if pool + other > room and fixed != SLOTS:
            changes[SLOTS] = rounded_up((pool + other + self.reserve) * _ROOM)
        elif pool + other > room > pool:
            changes[OTHER_POOL] = room - pool
        elif pool + other > room:
            if room <= other:
                return {}
            pool = changes[POOL] = room - other
        if self._waited(pool) > self.wait:
            changes[WAIT] = rounded_up(self._waited(pool) * _ROOM)
        return changes

    def _waited(self, pool: int) -> int:
        return longest_wait(self.peak, pool, self.hold)
