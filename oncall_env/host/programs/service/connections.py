"""What the connections that the application opens at the peak cost it, and the servers behind them."""

from collections.abc import Mapping
from typing import Any

from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import Call, ConfiguredProgram, RequestFailed
from oncall_env.host.runtimes import Error

_MOST_COPIES = 4  # of one request


def copies(host: Host, server: Mapping[str, Any]) -> int:
    """How often a backend with these settings gets each request at the peak.

    It tells its clients how long to wait for an answer before they send another copy.
    """
    wait = server["server.client_hedge_ms"]
    return min(_MOST_COPIES, 1 + host.site.workload.backend_milliseconds // wait) if wait else 1


def connect(call: Call) -> int:
    """A stage of a request. The peak's connections have been idle since the last one, or are new."""
    if not call.is_at_peak:
        return 0
    for backend in call.config.backends:
        process = call.server_of(backend)
        if not (process and isinstance(server := process.program, ConfiguredProgram)):
            continue
        if (
            call.config.values[f"{backend.section}.keep_alive_s"]
            >= server.config.values["server.idle_timeout_s"]
        ):
            error = call.build.runtime.say(Error.RESET, host=backend.host, port=backend.port)
            raise RequestFailed(f"{backend.label}: {error}")
    partner = call.config.by_section.get("partner")
    return 1000 * network.lookup_seconds(call.host, partner.host) if partner else 0
