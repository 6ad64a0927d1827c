"""ifconfig, route and arp, which show the network and do not change it."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.procfs.interfaces import ANYWHERE, Flow, interfaces, mac_of, neighbours, routes


def _traffic(flow: Flow) -> str:
    power = min(4, max(0, flow.size.bit_length() - 1) // 10)
    unit = ("B", "KiB", "MiB", "GiB", "TiB")[power]
    return f"packets {flow.packets}  bytes {flow.size} ({flow.size * 10 // 1024**power / 10} {unit})"


@command("ifconfig", "a s", directory="/usr/sbin", reports=True)
def ifconfig(run: Invocation) -> None:
    if run.operands[1:]:
        raise UsageError(f"unsupported setting '{run.operands[1]}'")
    if "s" in run.options:
        print_interfaces(run)
        return
    found = [one for one in interfaces(run.host) if one.name in (run.operands or [one.name])]
    if not found:
        run.warn(f"{run.operands[0]}: error fetching interface information: Device not found")
        run.exit_code = 1
    for one in reversed(found):
        inet = f"        inet {one.inet.ip}  netmask {one.inet.netmask}"
        if one.is_loopback:
            run.print(f"lo: flags=73<UP,LOOPBACK,RUNNING>  mtu {one.mtu}\n{inet}")
            run.print("        loop  txqueuelen 1000  (Local Loopback)")
        else:
            run.print(f"{one.name}: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu {one.mtu}")
            run.print(f"{inet}  broadcast {one.inet.network.broadcast_address}")
            run.print(f"        ether {one.mac}  txqueuelen 1000  (Ethernet)")
        received, sent = one.totals(run.host)
        run.print(f"        RX {_traffic(received)}\n        RX errors 0  dropped 0  overruns 0  frame 0")
        run.print(f"        TX {_traffic(sent)}")
        run.print("        TX errors 0  dropped 0 overruns 0  carrier 0  collisions 0\n")


def print_interfaces(run: Invocation) -> None:
    run.print("Iface             MTU    RX-OK RX-ERR RX-DRP RX-OVR    TX-OK TX-ERR TX-DRP TX-OVR Flg")
    for one in reversed(interfaces(run.host)):
        received, sent = one.totals(run.host)
        run.print(
            f"{one.name:15} {one.mtu:5} {received.packets:8}      0      0 0      {sent.packets:8}"
            f"      0      0      0 {'LRU' if one.is_loopback else 'BMRU'}"
        )


@command("route", "n|numeric e|extend 4", directory="/usr/sbin", reports=True)
def route(run: Invocation) -> None:
    if run.operands:
        raise UsageError(f"unsupported command '{run.operands[0]}'")
    print_routes(run, as_netstat="e" in run.options)


def print_routes(run: Invocation, *, as_netstat: bool) -> None:
    names = "  MSS Window  irtt" if as_netstat else "Metric Ref    Use"
    figures = "    0 0          0" if as_netstat else "0      0        0"
    run.print(f"Kernel IP routing table\nDestination     Gateway         Genmask         Flags {names} Iface")
    for to, via in routes(run.host):
        name = "default" if to == ANYWHERE and "n" not in run.options else str(to.network_address)
        run.print(f"{name:15} {via!s:15} {to.netmask!s:15} {'UG' if int(via) else 'U':5} {figures} eth0")


@command("arp", "a|all e n|numeric", directory="/usr/sbin", reports=True)
def arp(run: Invocation) -> None:
    if run.operands:
        raise UsageError(f"unsupported operand '{run.operands[0]}'")
    if "a" not in run.options:
        run.print("Address                  HWtype  HWaddress           Flags Mask            Iface")
    for address in neighbours(run.host):
        if "a" in run.options:
            run.print(f"? ({address}) at {mac_of(address)} [ether] on eth0")
        else:
            run.print(f"{address!s:24} ether   {mac_of(address)}   C                     eth0")
