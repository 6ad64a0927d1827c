"""netstat. The host's sockets are TCP over IPv4, and a few Unix ones that listen."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import samples
from oncall_env.commands.sockets.names import address_name, port_name
from oncall_env.commands.sockets.net_tools import print_interfaces, print_routes
from oncall_env.commands.sockets.statistics import print_statistics
from oncall_env.host.procfs.sockets import Socket, closed_sockets, sockets, timer, unix_sockets

_ADDRESS_WIDTH = 23
_PROGRAM_WIDTH = 19
_LISTENING_STREAM = "unix  2      [ ACC ]     STREAM     LISTENING    "


@command(
    "netstat",
    "t|tcp u|udp w|raw x|unix 4|inet 6|inet6 l|listening a|all n|numeric p|program|programs e|extend "
    "W|wide r|route c|continuous s|statistics i|interfaces o|timers v|verbose",
    reports=True,
)
def netstat(run: Invocation) -> None:
    if run.operands:
        raise UsageError(f"extra operand '{run.operands[0]}'")
    for _ in samples(run, "1", None if "c" in run.options else "1"):
        if "r" in run.options:
            print_routes(run, as_netstat=True)
        elif "i" in run.options:
            run.print("Kernel Interface table")
            print_interfaces(run)
        elif "s" in run.options:
            asked = tuple(name for key, name in (("t", "Tcp"), ("u", "Udp")) if key in run.options)
            print_statistics(run, asked or ("",))
        else:
            _print_sockets(run)


def _print_sockets(run: Invocation) -> None:
    options = run.options
    scope = (
        "servers and established" if "a" in options else "only servers" if "l" in options else "w/o servers"
    )
    families = {key for key in "tuwx46" if key in options}
    if families != {"x"}:
        run.print(f"Active Internet connections ({scope})")
        header = ("Local Address", "Foreign Address", "State", "User", "Inode", "PID/Program name", "Timer")
        _print_row(run, "Proto Recv-Q Send-Q", *header)
        protocols, versions = families & set("tuw") or {"t"}, families & set("46") or {"4"}
        is_wanted = "t" in protocols and "4" in versions
        for socket in [*sockets(run.host), *closed_sockets(run.host)] if is_wanted else []:
            if "a" in options or socket.listening == ("l" in options):
                _print_socket(run, socket)
    if not families or "x" in families:
        program = " PID/Program name    " * ("p" in options)
        run.print(f"Active UNIX domain sockets ({scope})")
        run.print(f"Proto RefCnt Flags       Type       State         I-Node  {program} Path")
        for socket in unix_sockets(run.host) if options.last_of("a", "l") else []:
            program = f" {_program(socket):20}" * ("p" in options)
            run.print(f"{_LISTENING_STREAM} {socket.inode:<8}{program} {socket.address}")


def _program(socket: Socket) -> str:
    """A path is cut down to its name; a title that a daemon gave itself is not."""
    if not socket.holders:
        return "-"
    title = socket.owner.argv[0] if socket.owner.argv else socket.owner.comm
    return f"{socket.owner.pid}/{title.rpartition('/')[2] if title.startswith('/') else title}"[
        :_PROGRAM_WIDTH
    ]


def _print_socket(run: Invocation, socket: Socket) -> None:
    numeric, user = "n" in run.options, socket.owner.user if socket.holders else "root"

    def end(address: str, port: int) -> str:
        name, service = address_name(run.host, address, numeric=numeric), port_name(port, numeric=numeric)
        return f"{name if 'W' in run.options else name[: _ADDRESS_WIDTH - len(service) - 1]}:{service}"

    timer_name, seconds = timer(run.host, socket) or ("off", 0)
    _print_row(
        run,
        f"tcp   {socket.unread:6}      0",
        end(socket.address, socket.port),
        end(socket.peer_address, socket.peer_port),
        socket.state,
        str(run.host.accounts.uid(user)) if numeric else user,
        str(socket.inode),
        _program(socket),
        f"{timer_name} ({seconds:.2f}/0/0)",
    )


def _print_row(run: Invocation, *cells: str) -> None:
    queues, local, peer, state, user, inode, program, timing = cells
    line = f"{queues} {local:{_ADDRESS_WIDTH}} {peer:{_ADDRESS_WIDTH}} {state:11}"
    line += f" {user:10} {inode:10}" * ("e" in run.options)
    run.print(line + f" {program:20}" * ("p" in run.options) + f" {timing}" * ("o" in run.options))
