"""A limit protects the host. It may be raised to give the traffic room, and no further."""

import math

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.settings.source import Ruling

MOST_ROOM = 5  # times what the traffic needs


def excess(new: float, need: float, healthy: float, default: float = 0) -> Ruling | None:
    """For a limit that is off, which zero or less stands for, or higher than anything vouches for."""
    ceiling = max(MOST_ROOM * need, healthy if healthy > 0 else math.inf, default)
    if (new if new > 0 else math.inf) <= ceiling:
        return None
    return Ruling(Standing.COLLATERAL, why=f"is off or over {MOST_ROOM} times what the traffic needs")
