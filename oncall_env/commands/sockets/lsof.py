"""lsof."""

import zlib

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.sockets.lsof_search import Search, parse_lsof
from oncall_env.commands.sockets.names import address_name, port_name
from oncall_env.host.inodes import FileType
from oncall_env.host.network import ANY_ADDRESS
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.descriptors import Descriptor, Descriptors
from oncall_env.host.procfs.devices import device_number, volume_number
from oncall_env.host.procfs.sockets import Socket

_HELP = """usage: lsof [-ablnPRtUw] [-c c] [+c w] [-d s] [+d|+D D] [-i [i]] [+L [l]]
            [-p s] [-s TCP:s] [-u s] [names]
  -i i   select by [46][proto][@host|addr][:svc_list|port_list]"""
_COMMAND_WIDTH = 9
_TYPES = {FileType.FILE: "REG", FileType.DIRECTORY: "DIR", FileType.DEVICE: "CHR", FileType.SYMLINK: "LINK"}


@command("lsof", None, reports=True)
def lsof(run: Invocation) -> None:
    if run.call.argv[:1] in (["-h"], ["--help"]):
        run.print(_HELP)
        return
    run.options = parse_lsof(run.call.argv)
    found = _find(run, Search(run))
    if "-t" in run.options:
        run.write("".join(f"{pid}\n" for pid in sorted({process.pid for process, _ in found})))
    elif "-F" in run.options:
        _print_fields(run, found)
    elif found:
        _print_table(run, [_row(run, process, held) for process, held in found])


def _find(run: Invocation, search: Search) -> list[tuple[Process, Descriptor]]:
    host, descriptors = run.host, Descriptors(run.host)
    kinds = {criterion.kind for criterion in search.criteria}
    unmet = {criterion for criterion in search.criteria if criterion.must_match}
    needs_every_kind = "-a" in run.options or not kinds
    found = []
    for _, process in sorted(every_process(host).items()):
        for held in descriptors.of(process):
            met = [criterion for criterion in search.criteria if criterion.test(process, held)]
            wanted = {criterion.kind for criterion in met} == kinds if needs_every_kind else bool(met)
            if wanted and all(condition(process, held) for condition in search.conditions):
                found.append((process, held))
                unmet.difference_update(met)
            elif met:  # a process that was asked for counts as found, even with none of its files listed
                unmet.difference_update(
                    criterion for criterion in met if criterion.kind in ("-p", "-c", "-u")
                )
    if unmet:
        run.exit_code = 1
    return found


def _row(run: Invocation, process: Process, held: Descriptor) -> dict[str, str]:
    options = run.options
    row = {
        "COMMAND": process.comm[: options.integer("+c", _COMMAND_WIDTH) or None],
        "PID": str(process.pid),
        "PPID": str(process.ppid),
        "USER": str(run.host.accounts.uid(process.user)) if "-l" in options else process.user,
        "FD": held.slot.rjust(4) + (held.mode or " "),
        **_describe(run, held),
    }
    if "-R" not in options:
        del row["PPID"]
    if "+L" not in options:
        del row["NLINK"]
    return row


def _describe(run: Invocation, held: Descriptor) -> dict[str, str]:
    node, fs = held.node, run.host.fs
    if held.socket:
        cells = ["IPv4", str(held.socket.inode), "0t0", "", "TCP", _socket_name(run, held.socket)]
    elif held.journal:
        address = f"0x{zlib.crc32(held.target.encode()):016x}"  # the kernel shows only a hash of it
        cells = ["unix", address, "0t0", "", str(held.journal), "type=STREAM (CONNECTED)"]
    elif held.unnamed.startswith("pipe:"):
        cells = ["FIFO", "0,13", "0t0", "1", held.unnamed.removeprefix("pipe:[")[:-1], "pipe"]
    elif held.unnamed:
        cells = ["a_inode", "0,14", "0", "1", "1057", held.unnamed.removeprefix("anon_inode:")]
    elif node is None:
        cells = ["DIR" if held.slot == "cwd" else "REG", "0,0", "0", "0", "0", held.target]
    else:
        is_device = node.kind is FileType.DEVICE
        major, minor = device_number(held.path) if is_device else volume_number(fs.volumes[node.volume])
        size = "0t0" if is_device else str(node.size)
        cells = [_TYPES[node.kind], f"{major},{minor}", size, str(node.links), str(node.number), held.target]
    return dict(zip(("TYPE", "DEVICE", "SIZE/OFF", "NLINK", "NODE", "NAME"), cells, strict=True))


def _socket_name(run: Invocation, socket: Socket) -> str:
    def end(address: str, port: int) -> str:
        name = "*" if address == ANY_ADDRESS else address_name(run.host, address, numeric="-n" in run.options)
        return f"{name}:{port_name(port, numeric='-P' in run.options)}"

    local = end(socket.address, socket.port)
    if socket.listening:
        return f"{local} (LISTEN)"
    return f"{local}->{end(socket.peer_address, socket.peer_port)} ({socket.state})"


def _print_table(run: Invocation, rows: list[dict[str, str]]) -> None:
    for row in rows:
        row["FD"] += " "  # the place of a lock's letter
    lines = [["FD  " if name == "FD" else name for name in rows[0]], *([*row.values()] for row in rows)]
    first, *middle, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    template = " ".join([f"%-{first}s", *(f"%{width}s" for width in middle), "%s\n"])
    run.write("".join(template % tuple(line) for line in lines))


def _print_fields(run: Invocation, found: list[tuple[Process, Descriptor]]) -> None:
    """For other programs to read: a line for each field, and a process's only once."""
    wanted, last_pid = f"pf{run.options.value('-F') or 'RcuLatskn'}", 0
    if unknown := set(wanted) - set("pRcuLfatskn"):
        raise UsageError(f"unsupported field '{min(unknown)}' for -F")
    for process, held in found:
        cells, uid = _describe(run, held), run.host.accounts.uid(process.user)
        owner = {"p": process.pid, "R": process.ppid, "c": process.comm, "u": uid, "L": process.user}
        size = "" if cells["SIZE/OFF"] == "0t0" else cells["SIZE/OFF"]
        file = {"f": held.slot, "a": held.mode or " ", "t": cells["TYPE"], "s": size, "k": cells["NLINK"]}
        name = cells["NAME"].rpartition(" (")[0] if held.socket else cells["NAME"]
        fields = {**(owner if process.pid != last_pid else {}), **file, "n": name}
        run.write(
            "".join(f"{key}{value}\n" for key, value in fields.items() if key in wanted and value != "")
        )
        last_pid = process.pid
