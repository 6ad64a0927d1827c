"""nc, for asking whether a port is open."""

import math
import re
from itertools import takewhile

from oncall_env.commands.applications.transfer import seconds_option
from oncall_env.commands.network import network_of
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.sockets.names import name_error
from oncall_env.common.units import HOUR
from oncall_env.host.base_files import SERVICES
from oncall_env.host.network import UnknownName, Unreachable

_FEW_PORTS, _PORTS = 16, 65_535


def _ports(word: str) -> range:
    match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", word)
    if not match or not 0 < int(match[1]) <= int(match[2] or match[1]) < 65_536:
        raise UsageError(f"port number invalid: {word}")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _why_not(run: Invocation, address: str, port: int) -> str | None:
    try:
        network_of(run.host).connect(address, port)
    except ConnectionRefusedError:
        return "failed: Connection refused"
    except Unreachable:
        run.wait(math.ceil(seconds_option(run, "w")))
        return "timed out: Operation now in progress"
    return None


@command("nc netcat", "z v w= n 4")
def nc(run: Invocation) -> None:
    if "z" not in run.options:
        raise UsageError("unsupported: sending or receiving data; use -z to test a port")
    if not 0 < len(run.operands[1:]) <= _FEW_PORTS:
        raise UsageError("usage: nc -z [-v] [-w timeout] destination port")
    name, *words = run.operands
    ports = [port for word in words for port in _ports(word)]
    if len(ports) > _PORTS:
        raise UsageError(f"unsupported: more than {_PORTS} ports")
    try:
        address = network_of(run.host).resolve(name)
    except UnknownName as error:
        raise UsageError(f'getaddrinfo for host "{name}" port {ports[0]}: {name_error(error)}') from None
    if len(ports) > _FEW_PORTS and not run.host.hardware.owns(address):
        raise UsageError("unsupported: scanning another machine")
    peer = name if name == address else f"{name} ({address})"
    run.exit_code = 1
    given_up = run.host.clock.now + HOUR  # where a firewall drops everything, a scan would never end
    for port in takewhile(lambda _: run.host.clock.now < given_up, ports):
        if why := _why_not(run, address, port):
            line = f"nc: connect to {peer} port {port} (tcp) {why}"
        else:
            service = "*" if "n" in run.options else SERVICES.get(port, "*")
            line, run.exit_code = f"Connection to {peer} {port} port [tcp/{service}] succeeded!", 0
        if "v" in run.options:
            run.warn(line)
            run.sources.append(line)
