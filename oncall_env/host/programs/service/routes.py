"""The application's work for one request to its API, once its dependencies are known to answer."""

from collections.abc import Callable

from oncall_env.host.programs.service.call import Call, RequestFailed

__all__ = ["Call", "RequestFailed", "handle"]


def _query(call: Call) -> int:
    return call.host.site.workload.export_milliseconds if call.route == "/export" else 0


# Each returns the milliseconds that it took, or raises RequestFailed.
_STAGES: tuple[Callable[[Call], int], ...] = (_query,)


def handle(call: Call) -> int:
    """How many milliseconds it took. Raises RequestFailed."""
    return sum(stage(call) for stage in _STAGES)
