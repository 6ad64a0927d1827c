"""How often visitors may set the server's model to work."""

import math
import time
from collections import deque
from collections.abc import Callable

from oncall_env.common.units import HOUR, MINUTE
from oncall_env.server.web.widgets import Declined


class Allowance:
    """One for all visitors: behind a proxy, an address is whatever its sender claims."""

    def __init__(self, per_hour: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_hour, self._clock = per_hour, clock
        self._uses: deque[float] = deque()

    def take(self, episodes: int) -> None:
        now = self._clock()
        while self._uses and self._uses[0] <= now - HOUR:
            self._uses.popleft()
        if episodes > self._per_hour:
            raise Declined("The model can play on only one side.")
        if (excess := len(self._uses) + episodes - self._per_hour) > 0:
            minutes = math.ceil((self._uses[excess - 1] + HOUR - now) / MINUTE)
            raise Declined(f"The model has played its share for this hour. Try again in {minutes} min.")
        self._uses += [now] * episodes
