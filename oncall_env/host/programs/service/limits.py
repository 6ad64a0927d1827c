"""The limits that a request meets in the application, and in the backends that it is passed on to."""

from oncall_env.common.units import KB
from oncall_env.host.programs.service import cache, connections
from oncall_env.host.programs.service.call import Call, ConfiguredProgram, RequestFailed
from oncall_env.host.programs.service.config import Dependency
from oncall_env.host.programs.service.phrases import FAILED
from oncall_env.host.runtimes import Error

_MOST_HOPS = 3


def admit(call: Call) -> int:
    """Turn away a body that is too large, and a request that is one too many."""
    values, say = call.config.values, call.build.say
    if call.request.size > values["server.max_body_kb"] * KB:
        raise RequestFailed(say(Error.BODY_TOO_LARGE, size=call.request.size), 413)
    if call.concurrency > values["server.max_in_flight"]:
        raise RequestFailed(say(Error.OVERLOADED), 503)
    return 0


def call_backends(call: Call, hops: int = 0) -> int:
    """They are called side by side, and are slow only at the peak."""
    if not call.config.backends or hops > _MOST_HOPS:
        return 0
    milliseconds = call.host.site.workload.backend_milliseconds * call.is_at_peak
    for backend in call.config.backends:
        _pass_on(call, backend, hops)
        if milliseconds > (patience := call.config.values[f"{backend.section}.timeout_ms"]):
            error = call.build.say(
                Error.READ_TIMEOUT, host=backend.host, port=backend.port, milliseconds=patience
            )
            raise RequestFailed(f"{backend.label}: {error}", 504, patience)
    return milliseconds


def _pass_on(call: Call, backend: Dependency, hops: int) -> None:
    process = call.server_of(backend)
    if not (process and isinstance(program := process.program, ConfiguredProgram)):
        return
    inner = Call(call.host, process, program.build, program.config, call.request)
    try:
        copies = connections.copies(call.host, program.config.values) if call.is_at_peak else 1
        if inner.concurrency * copies > program.config.values["server.max_in_flight"]:
            raise RequestFailed(program.build.say(Error.OVERLOADED), 503)
        cache.use(inner)
        call_backends(inner, hops + 1)
    except RequestFailed as failed:
        if call.request.logs_errors:
            program.log(call.host, process, "error", f"{program.build.word(FAILED)}: {failed}")
        response = failed.response
        raise RequestFailed(f"{backend.label}: HTTP {response.status}", 500, response.milliseconds) from None
