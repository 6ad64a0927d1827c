"""ping."""

import math
from statistics import fmean, pstdev

from oncall_env.commands.applications.transfer import seconds_option
from oncall_env.commands.network import network_of
from oncall_env.commands.network.host import HostNetwork
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import samples
from oncall_env.commands.sockets.names import name_error
from oncall_env.common.rng import stream
from oncall_env.host.network import UnknownName

_LINGER = 10  # seconds for which it waits for a first answer after its last packet


@command("ping", "c= i= W= w= q n 4 D s=", usage_status=2, reports=True)
def ping(run: Invocation) -> None:
    host, options = run.host, run.options
    if len(run.operands) != 1:
        raise UsageError("usage error: Destination address required")
    name, network = run.operands[0], network_of(host)
    assert isinstance(network, HostNetwork), "no pod has ping"
    try:
        address = network.resolve(name)
    except UnknownName as error:
        raise UsageError(f"{name}: {name_error(error)}") from None
    started, linger = host.clock.now, seconds_option(run, "W", _LINGER)
    if deadline := math.ceil(seconds_option(run, "w", 0)):
        run.call = run.call._replace(deadline=min(started + deadline, run.call.deadline or 2**63))
    packets = samples(run, options.value("i", "1"), options.value("c") if "c" in options else None)
    sender = address if name == address or "n" in options else f"{name} ({address})"
    if not 16 <= (size := options.integer("s", 56)) <= 65_507:
        raise UsageError(f"unsupported packet size '{size}'")
    run.print(f"PING {name} ({address}) {size}({size + 28}) bytes of data.")
    sent, times, distance = 0, [], 0 if host.hardware.owns(address) else 0.4
    for packet in packets:
        sent = packet + 1
        if network.answers_pings(address):
            times.append(stream(host.seed, host.clock.now, packet).uniform(0.02, 0.07) + distance)
            if "q" not in options:
                stamp = f"[{host.clock.now + times[-1] / 1000:.6f}] " * ("D" in options)
                run.print(
                    f"{stamp}{size + 8} bytes from {sender}: icmp_seq={sent} ttl=64 time={times[-1]:.3f} ms"
                )
    elapsed = (host.clock.now - started) * 1000 + (sent - 1) * 13
    run.print(f"\n--- {name} ping statistics ---")
    loss = 100 - 100 * len(times) // sent if sent else 100
    run.print(f"{sent} packets transmitted, {len(times)} received, {loss}% packet loss, time {elapsed}ms")
    if times:
        figures = (min(times), fmean(times), max(times), pstdev(times))
        run.print(f"rtt min/avg/max/mdev = {'/'.join(f'{figure:.3f}' for figure in figures)} ms")
    else:
        run.print()
        run.wait(math.ceil(linger))
        run.exit_code = 1
