"""The files of /proc/net."""

from collections.abc import Callable
from ipaddress import IPv4Address

from oncall_env.host.machine import Host
from oncall_env.host.procfs.interfaces import interfaces, mac_of, neighbours, routes
from oncall_env.host.procfs.sockets import Socket, as_ip, closed_sockets, sockets, unix_sockets
from oncall_env.host.workload import REQUESTS_PER_SECOND

_STATE_CODES = {"ESTABLISHED": 1, "TIME_WAIT": 6, "CLOSE_WAIT": 8, "LISTEN": 10}
_COLUMNS = "st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode"
_ENDS_IN_IPV6 = f"  sl  {'local_address':38}{'remote_address':38}"
_ROUTE_COLUMNS = "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
_SECONDS_PER_LOOKUP = 5


def counters(host: Host) -> dict[str, dict[str, int]]:
    """The protocols' statistics since the boot, by the kernel's names. They follow from the traffic."""
    up = host.clock.now - host.booted
    flows = [one.totals(host) for one in interfaces(host)]
    received, sent = (sum(flow.packets for flow in side) for side in zip(*flows, strict=True))
    requests, lookups = up * REQUESTS_PER_SECOND, up // _SECONDS_PER_LOOKUP
    connected = sum(not socket.listening for socket in sockets(host))
    return {
        "Ip": {
            "Forwarding": 2,
            "DefaultTTL": 64,
            "InReceives": received,
            "InHdrErrors": 0,
            "InAddrErrors": 0,
            "ForwDatagrams": 0,
            "InUnknownProtos": 0,
            "InDiscards": 0,
            "InDelivers": received,
            "OutRequests": sent,
        },
        "Tcp": {
            "RtoAlgorithm": 1,
            "RtoMin": 200,
            "RtoMax": 120_000,
            "MaxConn": -1,
            "ActiveOpens": requests,
            "PassiveOpens": 2 * requests,
            "AttemptFails": up // 9_000,
            "EstabResets": requests // 800,
            "CurrEstab": connected,
            "InSegs": received - lookups,
            "OutSegs": sent - lookups,
            "RetransSegs": requests // 300,
            "InErrs": 0,
            "OutRsts": requests // 500,
            "InCsumErrors": 0,
        },
        "Udp": {
            "InDatagrams": lookups,
            "NoPorts": 0,
            "InErrors": 0,
            "OutDatagrams": lookups,
            "RcvbufErrors": 0,
            "SndbufErrors": 0,
        },
        "TcpExt": {
            "SyncookiesSent": 0,
            "SyncookiesRecv": 0,
            "SyncookiesFailed": 0,
            "TW": 2 * requests,
            "DelayedACKs": requests // 7,
            "ListenOverflows": 0,
            "ListenDrops": 0,
            "TCPTimeouts": requests // 900,
            "TCPAbortOnTimeout": 0,
            "TCPSynRetrans": requests // 1_100,
        },
    }


def _statistics(host: Host, *protocols: str) -> str:
    every = counters(host)
    return "".join(
        f"{name}: {' '.join(every[name])}\n{name}: {' '.join(map(str, every[name].values()))}\n"
        for name in protocols
    )


def _hex(address: IPv4Address) -> str:
    return address.packed[::-1].hex().upper()


def _tcp(host: Host) -> str:
    def line(slot: int, socket: Socket) -> str:
        uid = host.accounts.uid(socket.owner.user) if socket.holders else 0
        return (
            f"{slot:4}: {_hex(as_ip(socket.address))}:{socket.port:04X} "
            f"{_hex(as_ip(socket.peer_address))}:{socket.peer_port:04X} {_STATE_CODES[socket.state]:02X} "
            f"00000000:{socket.unread:08X} 00:00000000 00000000 {uid:5}        0 "
            f"{socket.inode} 1 0000000000000000 100 0 0 10 0\n"
        )

    rows = enumerate([*sockets(host), *closed_sockets(host)])
    return f"  sl  local_address rem_address   {_COLUMNS}\n" + "".join(line(*row) for row in rows)


def _unix(host: Host) -> str:
    return "Num       RefCount Protocol Flags    Type St Inode Path\n" + "".join(
        f"0000000000000000: 00000002 00000000 00010000 0001 01 {socket.inode:5} {socket.address}\n"
        for socket in unix_sockets(host)
    )


def _socket_statistics(host: Host) -> str:
    count = len(sockets(host))
    return (
        f"sockets: used {count + len(unix_sockets(host))}\n"
        f"TCP: inuse {count} orphan 0 tw {len(closed_sockets(host))} alloc {count} mem {1 + count // 8}\n"
        "UDP: inuse 0 mem 0\nUDPLITE: inuse 0\nRAW: inuse 0\nFRAG: inuse 0 memory 0\n"
    )


def _devices(host: Host) -> str:
    lines = [
        "Inter-|   Receive                                                |  Transmit",
        " face |bytes    packets errs drop fifo frame compressed multicast|"
        "bytes    packets errs drop fifo colls carrier compressed",
    ]
    for one in interfaces(host):
        received, sent = one.totals(host)
        lines.append(
            f"{one.name:>6}: {received.size:7} {received.packets:7}    0    0    0     0          0"
            f"         0 {sent.size:8} {sent.packets:7}    0    0    0     0       0          0"
        )
    return "\n".join(lines) + "\n"


def _routes(host: Host) -> str:
    return _ROUTE_COLUMNS + "".join(
        f"eth0\t{_hex(to.network_address)}\t{_hex(via)}\t{3 if int(via) else 1:04}\t0\t0\t0\t"
        f"{_hex(to.netmask)}\t0\t0\t0\n"
        for to, via in routes(host)
    )


def _arp(host: Host) -> str:
    return "IP address       HW type     Flags       HW address            Mask     Device\n" + "".join(
        f"{one!s:16} 0x1         0x2         {mac_of(one)}     *        eth0\n" for one in neighbours(host)
    )


FILES: dict[str, Callable[[Host], str]] = {
    "net/arp": _arp,
    "net/dev": _devices,
    "net/netstat": lambda host: _statistics(host, "TcpExt"),
    "net/route": _routes,
    "net/snmp": lambda host: _statistics(host, "Ip", "Tcp", "Udp"),
    "net/sockstat": _socket_statistics,
    "net/tcp": _tcp,
    "net/tcp6": lambda host: f"{_ENDS_IN_IPV6}{_COLUMNS}\n",
    "net/udp": lambda host: f"   sl  local_address rem_address   {_COLUMNS} ref pointer drops\n",
    "net/udp6": lambda host: f"{_ENDS_IN_IPV6}{_COLUMNS} ref pointer drops\n",
    "net/unix": _unix,
}
