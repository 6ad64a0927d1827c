"""ss. The host's sockets are TCP over IPv4, and a few Unix ones that listen."""

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.processes.selection import items
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.sockets import ss_details
from oncall_env.commands.sockets.names import address_name, port_name
from oncall_env.commands.sockets.ss_filter import ALL_STATES, CONNECTED, ESTABLISHED, LISTENING, Filter
from oncall_env.host.procfs.sockets import Socket, closed_sockets, sockets, unix_sockets

_BACKLOGS = {"sshd": 128, "postgres": 244, "prometheus-node": 4096, "systemd": 4096}
_USUAL_BACKLOG = 511
_STATES = {  # as a filter names each, and as it is printed
    "LISTEN": (LISTENING, "LISTEN"),
    "ESTABLISHED": (ESTABLISHED, "ESTAB"),
    "CLOSE_WAIT": ("close-wait", "CLOSE-WAIT"),
    "TIME_WAIT": ("time-wait", "TIME-WAIT"),
}
_TABLES = {"tcp": "t", "udp": "u", "raw": "w", "unix": "x", "inet": "tuw", "all": "tuwx"}
_FAMILIES = {"inet": "4", "inet6": "6", "unix": "x"}
_HEADER = ["Netid", "State", "Recv-Q", "Send-Q", "Local Address", "Port", "Peer Address", "Port", "Process"]


@command(
    "ss",
    "t|tcp u|udp w|raw x|unix 4|ipv4 6|ipv6 l|listening a|all n|numeric r|resolve p|processes e|extended "
    "o|options i|info m|memory H|no-header O|oneline s|summary f|family= A|query|socket=",
    usage_status=255,
    reports=True,
)
def ss(run: Invocation) -> None:
    host, options = run.host, run.options
    kinds = _kinds(options)
    protocols = kinds & set("tuwx")
    if "s" in options:
        _summarize(run)
        if not protocols and not run.operands:
            return
    wanted = Filter(host, run.operands)
    usual = CONNECTED - {"time-wait", "syn-recv"}
    usual = ALL_STATES if "a" in options else frozenset({LISTENING, "closed"}) if "l" in options else usual
    states = usual if wanted.states is None else wanted.states
    table = unix_sockets(host) if "x" in kinds or not (kinds or wanted.has_tests) else []
    if "t" in (protocols or "t") and kinds & set("46") != {"6"}:
        table += [*sockets(host), *closed_sockets(host)]
    shown = [socket for socket in table if _STATES[socket.state][0] in states and wanted.matches(socket)]
    rows = [_HEADER] * ("H" not in options) + [_row(run, socket) for socket in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        netid, state, received, sent, address, port, peer, peer_port, process = zip(row, widths, strict=True)
        # A column that could hold only one value is left out.
        left = (
            [netid] * (len(protocols) != 1 or "x" in kinds) + [state] * (len(states) > 1) + [received, sent]
        )
        colon = " " if netid[0] == "u_str" else ":"
        run.print(
            f"{' '.join(str.ljust(*cell) for cell in left)} {str.rjust(*address)}{colon}{str.ljust(*port)} "
            f"{str.rjust(*peer)}{colon}{str.ljust(*peer_port)}{process[0]}".rstrip(" ")
        )


def _kinds(options: Options) -> set[str]:
    """The letters of the protocols and families that are asked for."""
    kinds = {key for key in "tuwx46" if key in options}
    for key, known in (("A", _TABLES), ("f", _FAMILIES)):
        for name in items(options.values(key)):
            if name not in known:
                raise UsageError(f"unsupported argument '{name}' for -{key}")
            kinds.update(known[name])
    return kinds


def _row(run: Invocation, socket: Socket) -> list[str]:
    host, options = run.host, run.options
    details = "".join(f" {detail}" for detail in ss_details.in_the_row(host, options, socket))
    if below := ss_details.below_the_row(host, options, socket):
        details += (" " if "O" in options else "\n\t ") + " ".join(below)
    return [
        "tcp" if socket.port else "u_str",
        _STATES[socket.state][1],
        str(socket.unread),
        str(_BACKLOGS.get(socket.owner.comm, _USUAL_BACKLOG) if socket.listening else 0),
        address_name(host, socket.address, numeric="r" not in options),
        port_name(socket.port or socket.inode, numeric="n" in options),
        address_name(host, socket.peer_address, numeric="r" not in options),
        port_name(socket.peer_port, numeric="n" in options) if socket.port else "0",
        details,
    ]


def _summarize(run: Invocation) -> None:
    table, closed = sockets(run.host), len(closed_sockets(run.host))
    total, established = len(table), sum(socket.state == "ESTABLISHED" for socket in table)
    run.print(f"Total: {total + len(unix_sockets(run.host))}")
    run.print(
        f"TCP:   {total + closed} (estab {established}, closed {closed}, orphaned 0, timewait {closed})\n"
    )
    run.print("Transport Total     IP        IPv6")
    for name, count in (("RAW", 0), ("UDP", 0), ("TCP", total), ("INET", total), ("FRAG", 0)):
        run.print(f"{name}\t  {count:<9} {count:<9} 0")
    run.print()
