"""The application's work for one request to its API, once its dependencies are known to answer."""

from collections.abc import Callable

from oncall_env.host.programs.service import (
    cache,
    connections,
    contention,
    database,
    enqueuing,
    flags,
    limits,
    statements,
)
from oncall_env.host.programs.service.call import Call

# Each returns the milliseconds that it took, or raises RequestFailed.
_STAGES: tuple[Callable[[Call], int], ...] = (
    limits.admit,
    flags.apply_flags,
    contention.wait_for_resources,
    connections.connect,
    enqueuing.require_room,
    cache.use,
    limits.call_backends,
    statements.run_statement,
    database.query,
    statements.apply_features,
    enqueuing.enqueue,
)


def handle(call: Call) -> int:
    """How many milliseconds it took. Raises RequestFailed."""
    return sum(stage(call) for stage in _STAGES)
