"""nc, for asking whether a service or a pod takes connections."""

import math
import re

from oncall_env.cluster.links import CallResult
from oncall_env.commands.applications.transfer import seconds_option
from oncall_env.commands.cluster.in_pod import reach
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.cluster.in_pod.toolbox import pod_tool
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation


@pod_tool("nc", "z v w= 4")
def nc(run: Invocation, container: Container) -> None:
    if "z" not in run.options:
        raise UsageError("unsupported: sending or receiving data; use -z to test a port")
    if len(run.operands) != 2 or not re.fullmatch(r"[1-9][0-9]{0,4}", run.operands[1]):
        raise UsageError("usage: nc -z [-v] [-w timeout] destination port")
    (name, port), patience = run.operands, math.ceil(seconds_option(run, "w"))
    if not (address := reach.address_of(container, name)):
        raise UsageError(f'getaddrinfo for host "{name}" port {port}: Name or service not known')
    peer = name if name == address else f"{name} ({address})"
    outcome = reach.connect(container, address, int(port))
    line = f"Connection to {peer} {port} port [tcp/*] succeeded!"
    if isinstance(outcome, CallResult):
        run.wait(patience * outcome.waits)
        why = "timed out: Operation now in progress" if outcome.waits else "failed: Connection refused"
        line, run.exit_code = f"nc: connect to {peer} port {port} (tcp) {why}", 1
    if "v" in run.options:
        run.warn(line)
        run.sources.append(line)
