"""The stage of a write in which the application adds a job to the queue."""

from oncall_env.host.programs.redis.limits import OUT_OF_MEMORY
from oncall_env.host.programs.service.call import Call, RequestFailed
from oncall_env.host.programs.stores import cache, queue


def enqueue(call: Call) -> int:
    host, ledger = call.host, call.host.stored.queue
    if not ledger or call.request.method != "POST" or call.route:
        return 0
    if cache.is_full(host):
        raise RequestFailed(f"cannot enqueue: redis: {OUT_OF_MEMORY}")
    if len(queue.waiting(host, ledger)) >= ledger.limit:
        raise RequestFailed(f"cannot enqueue: {ledger.limit} jobs are waiting already", 503)
    if call.request.is_sample:
        queue.fill(host, ledger)
    return 0
