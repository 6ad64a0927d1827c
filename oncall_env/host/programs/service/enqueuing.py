"""The stages of a write in which the application adds a job to the queue."""

from oncall_env.host.programs.redis.limits import OUT_OF_MEMORY
from oncall_env.host.programs.service.call import Call, RequestFailed
from oncall_env.host.programs.stores import cache, queue
from oncall_env.host.stored import Queue


def _queue_of(call: Call) -> Queue | None:
    return call.host.stored.queue if call.request.method == "POST" and not call.route else None


def require_room(call: Call) -> int:
    """Before anything is written."""
    host, ledger = call.host, _queue_of(call)
    if not ledger:
        return 0
    if cache.is_full(host):
        raise RequestFailed(f"cannot enqueue: redis: {OUT_OF_MEMORY}")
    if len(queue.waiting(host, ledger)) >= ledger.limit:
        raise RequestFailed(f"cannot enqueue: {ledger.limit} jobs are waiting already", 503)
    return 0


def enqueue(call: Call) -> int:
    if call.request.is_sample and (ledger := _queue_of(call)):
        queue.fill(call.host, ledger)
    return 0
