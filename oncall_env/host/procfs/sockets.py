"""The kernel's table of sockets, which ss, netstat, lsof and fuser all read."""

from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import NamedTuple

from oncall_env.common.units import HOUR, MINUTE
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_FREE_FD, FIRST_LEAKED_FD, INIT, Process
from oncall_env.host.procfs.backends import backends
from oncall_env.host.site import Role

_LAST_CLIENT_PORT = 60_999
_TIME_WAIT, _KEEPALIVE = MINUTE, 2 * HOUR
_SECONDS_PER_CLOSE = 4  # as the logs sample requests
_FIRST_CLOSED_PORT, _CLOSED_PORTS = 40_000, 20_000
_KEEP_CLIENTS_ALIVE = ("sshd", "postgres", "redis-server")
_UNIX_PATHS = {  # by the program that listens
    "systemd": ("/run/systemd/private", "/run/systemd/journal/stdout"),
    "postgres": ("/var/run/postgresql/.s.PGSQL.{port}",),
}
_FIRST_UNIX_FD = 12


class Holder(NamedTuple):
    process: Process
    fd: int


class Socket(NamedTuple):
    """One socket, which is one row of ss. A Unix socket has its path for an address, and no port."""

    address: str
    port: int
    peer_address: str
    peer_port: int  # 0 while it listens
    holders: tuple[Holder, ...]  # the process that opened it, then those that inherited it
    state: str = "LISTEN"

    @property
    def listening(self) -> bool:
        return not self.peer_port

    @property
    def unread(self) -> int:
        """The peer's FIN counts as a byte."""
        return int(self.state == "CLOSE_WAIT")

    @property
    def owner(self) -> Process:
        return self.holders[0].process

    @property
    def inode(self) -> int:
        return socket_inode(self.owner.pid, self.holders[0].fd) if self.holders else 0


def socket_inode(pid: int, fd: int) -> int:
    return 14_000 + pid * 67 + (fd if fd < FIRST_LEAKED_FD else 1_000_003 + fd * 67)


def as_ip(address: str) -> IPv4Address:
    """A program binds whatever its config says, such as `localhost`."""
    try:
        return IPv4Address(address)
    except ValueError:
        return IPv4Address(network.LOOPBACK)


def sockets(host: Host, *, leaked: bool = True) -> list[Socket]:
    """The TCP sockets that processes hold: those that listen, then the connected ones."""
    listeners: dict[tuple[str, int], list[Holder]] = {}
    for process in host.processes:
        for listener in process.listens:
            listeners.setdefault((listener.address, listener.port), []).append(Holder(process, listener.fd))
    table = [Socket(*local, network.ANY_ADDRESS, 0, tuple(held)) for local, held in listeners.items()]
    taken: set[tuple[int, int]] = set()
    connections = [*network.connections(host), *(network.leaked_connections(host) if leaked else ())]
    serving = {(each.process.ppid, each.client_port): each.process for each in backends(host)}
    for pid, fd, address, port, peer_address, peer_port, state in connections:
        while (pid, fd) in taken:
            fd += 1
        taken.add((pid, fd))
        holders = (Holder(serving.get((pid, peer_port), host.processes[pid]), fd),)
        table.append(Socket(address, port, peer_address, peer_port, holders, state))
    for process in host.processes:
        if process.listens and process.is_out_of_descriptors(host.clock.now):
            table += _stuck_clients(process, {fd for pid, fd in taken if pid == process.pid})
    return table


def _stuck_clients(process: Process, taken: set[int]) -> Iterator[Socket]:
    """They hold whatever descriptors a server that has run out is not seen to use for anything else."""
    taken |= {one.fd for one in process.files} | {one.fd for one in process.listens}
    for fd in range(FIRST_FREE_FD, min(FIRST_LEAKED_FD, process.fd_limit)):
        if fd not in taken:
            ends = network.LOOPBACK, process.listens[0].port, network.LOOPBACK, _LAST_CLIENT_PORT - fd * 2
            yield Socket(*ends, (Holder(process, fd),), "ESTABLISHED")


def closed_sockets(host: Host) -> list[Socket]:
    """In TIME_WAIT: the proxy's connections of the last minute, which the application closes first."""
    proxy, app = (host.site.services.get(role) for role in (Role.PROXY, Role.APP))
    if not (proxy and app and {proxy.port, app.port} <= host.processes.ports.keys()):
        return []
    now, started = host.clock.now, host.processes[host.processes.ports[app.port]].started
    closings = range(max(started, now - _TIME_WAIT) // _SECONDS_PER_CLOSE, now // _SECONDS_PER_CLOSE)
    return [
        Socket(
            network.LOOPBACK,
            app.port,
            network.LOOPBACK,
            _FIRST_CLOSED_PORT + closing % _CLOSED_PORTS,
            (),
            "TIME_WAIT",
        )
        for closing in closings
    ]


def unix_sockets(host: Host) -> list[Socket]:
    """Only those that listen."""
    return [
        Socket(path.format(port=ports[0] if ports else 0), 0, "*", 0, (Holder(process, fd),))
        for process in host.processes
        if (ports := [listener.port for listener in process.listens]) or process.pid == INIT
        if process.pid == INIT or host.processes.ports.get(ports[0]) == process.pid
        for fd, path in enumerate(_UNIX_PATHS.get(process.comm, ()), _FIRST_UNIX_FD)
    ]


def timer(host: Host, socket: Socket) -> tuple[str, int] | None:
    """The one that runs on a socket, and its seconds left."""
    now = host.clock.now
    if socket.state == "TIME_WAIT":
        closings_ago = (now // _SECONDS_PER_CLOSE - socket.peer_port + _FIRST_CLOSED_PORT) % _CLOSED_PORTS
        return "timewait", max(1, _TIME_WAIT - closings_ago * _SECONDS_PER_CLOSE)
    if socket.state == "ESTABLISHED" and socket.owner.comm in _KEEP_CLIENTS_ALIVE:
        return "keepalive", _KEEPALIVE - 1 - (now - socket.owner.started) % _KEEPALIVE
    return None
