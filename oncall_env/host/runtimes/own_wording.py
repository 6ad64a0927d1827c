"""How a service may word an error at one of its own limits, in place of its libraries' words."""

from collections.abc import Mapping

from oncall_env.host.runtimes.errors import Error

# The last two of each are only in the split `test`.
OWN_WORDING: Mapping[Error, tuple[str, ...]] = {
    Error.OVERLOADED: (
        *("at capacity, turning the caller away", "every handler is taken", "no free slot for a new request"),
        *("concurrency limit exceeded", "load shed", "throttled: too much work in progress"),
        *("admission denied, try again later", "saturated, dropping the call", "rejected, already too busy"),
        *("backpressure: not accepting more", "cannot take on another request now"),
    ),
    Error.POOL_TIMEOUT: (
        *("timed out waiting for a free connection", "no free slot in the pool after {milliseconds} ms"),
        *("every connection is taken", "checkout took too long", "could not borrow a connection in time"),
        *("acquire deadline exceeded", "pool is saturated", "gave up queueing for a connection"),
        *("nothing idle to lease within {milliseconds} ms", "starved of connections", "pool ran dry"),
    ),
    Error.READ_TIMEOUT: (
        *("timed out waiting for the reply", "no answer after {milliseconds} ms", "call took too long"),
        *("response deadline exceeded", "gave up on a slow response", "result did not arrive in time"),
        *("still running after {milliseconds} ms, abandoned", "sent, but nothing came back in time"),
        *("time budget spent before it answered", "reply overdue", "stopped waiting for the result"),
    ),
    Error.BODY_TOO_LARGE: (
        *(
            "upload of {size} bytes is over the limit",
            "payload too big ({size} B)",
            "oversized post, {size} B",
        ),
        *(
            "size limit exceeded: got {size} bytes",
            "refusing a {size}-byte body",
            "will not read {size} bytes",
        ),
        *("attachment rejected, {size} bytes is too much", "content length {size} is not allowed"),
        *("client sent {size} bytes, more than we accept", "entity of {size} octets exceeds the maximum"),
        "{size} bytes do not fit in one request",
    ),
}
