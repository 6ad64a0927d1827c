"""What the options of ss add to a socket's row."""

from oncall_env.commands.options import Options
from oncall_env.host.machine import Host
from oncall_env.host.procfs.attributes import cgroup
from oncall_env.host.procfs.sockets import Socket, as_ip, timer


def in_the_row(host: Host, options: Options, socket: Socket) -> list[str]:
    details = []
    if "p" in options and socket.holders:
        users = (f'("{process.comm}",pid={process.pid},fd={fd})' for process, fd in reversed(socket.holders))
        details.append(f"users:({','.join(users)})")
    if options.last_of("o", "e") and (running := timer(host, socket)):
        name, seconds = running
        details.append(f"timer:({name},{f'{seconds // 60}min' if seconds >= 600 else f'{seconds}sec'},0)")
    if "e" in options and socket.holders:
        uid = host.accounts.uid(socket.owner.user)
        details += [f"uid:{uid}"] * bool(uid)
        details.append(
            f"ino:{socket.inode} sk:{socket.inode % 4096:x} cgroup:{cgroup(host, socket.owner)} <->"
        )
    return details


def below_the_row(host: Host, options: Options, socket: Socket) -> list[str]:
    details = []
    if "m" in options and socket.holders:
        sending = 16_384 if socket.listening else 2_626_560
        details.append(f"skmem:(r0,rb131072,t0,tb{sending},f0,w0,o0,bl0,d0)")
    if "i" in options and socket.holders and socket.port:
        details.append("cubic cwnd:10" if socket.listening else _congestion(host, socket))
    return details


def _congestion(host: Host, socket: Socket) -> str:
    """Both ends of a connection tell the same story."""
    is_local = as_ip(socket.peer_address).is_loopback
    draw, age = socket.port + socket.peer_port, host.clock.now - socket.owner.started
    rtt = (0.03 if is_local else 0.6) + draw % 41 / 1000
    mss, mtu = (32_768, 65_535) if is_local else (1448, 1500)
    segments = 3 + (0 if socket.unread else min(age, 3600) * 2)
    size, idle = segments * (180 + draw % 90), draw % 900
    return (
        f"cubic wscale:7,7 rto:204 rtt:{rtt:.3f}/{rtt / 3:.3f} ato:40 mss:{mss} pmtu:{mtu} rcvmss:536 "
        f"advmss:{mtu - 52} cwnd:10 bytes_sent:{size} bytes_acked:{size} bytes_received:{size} "
        f"segs_out:{segments} segs_in:{segments} send {int(mss * 80_000 / rtt)}bps lastsnd:{idle} "
        f"lastrcv:{idle} lastack:{idle} delivered:{segments} app_limited rcv_space:65495 minrtt:{rtt / 2:.3f}"
    )
