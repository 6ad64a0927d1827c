"""How redis-cli and psql get to their server."""

import re

from oncall_env.cluster.links import CallResult
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import Style
from oncall_env.commands.applications.transfer import PATIENCE
from oncall_env.commands.cluster.in_pod import reach
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation


class NoConnection(Exception):
    """Its message is the C library's."""


def server_at(run: Invocation, container: Container, name: str, port: str, style: Style) -> Pod:
    if not re.fullmatch(r"[0-9]{1,5}", port):
        raise UsageError(f'invalid port number: "{port}"')
    if not (address := reach.address_of(container, name)):
        raise NoConnection("Name or service not known")
    peer = reach.connect(container, address, int(port))
    if peer is CallResult.UNREACHABLE:
        run.wait(int(PATIENCE))
        raise NoConnection("Connection timed out")
    if isinstance(peer, CallResult):
        raise NoConnection("Connection refused")
    if container.cluster.programs[peer.workload].style is not style:
        raise NoConnection("Connection reset by peer")
    return peer
