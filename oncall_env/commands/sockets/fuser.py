"""fuser. As in the real one, only pids go to stdout, so that `kill $(fuser FILE)` works."""

from collections.abc import Callable

from oncall_env.commands.options import UsageError, describe, parse
from oncall_env.commands.processes.signalling import send, take_signal
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.sockets.names import port_number
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.descriptors import Descriptor, Descriptors
from oncall_env.host.signals import Signal

_SPEC = "k|kill m|c|mount n|namespace= s|silent u|user v|verbose a|all 4|ipv4"
_HEADER = "                     USER        PID ACCESS COMMAND"
_NAME_WIDTH = 20
_SLOT_LETTERS = {"rtd": "r", "cwd": "c", "txt": "e"}


@command("fuser", None, reports=True)
def fuser(run: Invocation) -> None:
    signal, words = take_signal([word for word in run.call.argv if word != "-4"])
    options = run.options = parse(f"{_SPEC} help", words)
    if not run.operands:
        run.warn(
            f"No process specification given\nUsage: fuser [-SIGNAL] [OPTION]... NAME...\n{describe(_SPEC)}"
        )
        run.exit_code = 1
        return
    found = [(target[0], _users(run, target[1])) for word in run.operands if (target := _target(run, word))]
    shown = [(name, users) for name, users in found if users or "a" in options]
    if shown and "s" not in options:
        _print(run, shown)
    pids = sorted({process.pid for _, users in found for process, _ in users})
    for pid in pids if "k" in options else []:
        if not send(run, pid, Signal.KILL if signal is None else signal):
            run.warn(f"Could not kill process {pid}: Operation not permitted")
    run.exit_code = 0 if pids else 1


def _target(run: Invocation, operand: str) -> tuple[str, Callable[[Descriptor], bool]] | None:
    """The name to print for an operand, and a test for the descriptors that use it."""
    fs, space, name = run.host.fs, run.options.value("n", "file"), operand
    if space not in ("file", "tcp", "udp"):
        raise UsageError("Invalid namespace name")
    if operand.endswith(("/tcp", "/udp")) and not operand.startswith("/"):
        name, _, space = operand.rpartition("/")
    if space != "file":
        port = port_number(name)
        if port is None:
            raise UsageError(f"Cannot resolve local port {name}: Servname not supported for ai_socktype")
        return f"{name}/{space}", lambda held: bool(
            space == "tcp" and held.socket and held.socket.port == port
        )
    node = fs.find(run.path(operand))
    if node is None:
        run.warn(f"Specified filename {operand} does not exist.")
        return None
    real = fs.realpath(run.path(operand))
    if "m" in run.options:
        volume = next((volume.name for volume in fs.volumes.values() if volume.source == real), node.volume)
        return real, lambda held: bool(held.node and held.node.volume == volume)
    return real, lambda held: bool(held.node and held.node.number == node.number)


def _users(run: Invocation, uses: Callable[[Descriptor], bool]) -> list[tuple[Process, str]]:
    """Each process that uses a name, and how: open file, root, directory, executable, mapped."""
    descriptors, users = Descriptors(run.host), []
    for process in every_process(run.host).values():
        held = [one for one in descriptors.of(process) if uses(one)]
        modes, slots = {one.mode for one in held}, {one.slot for one in held}
        if held:
            file = "F" if modes & {"w", "u"} else "f" if "r" in modes else "."
            places = "".join(letter if slot in slots else "." for slot, letter in _SLOT_LETTERS.items())
            users.append((process, f"{file}{places}."))
    return users


def _print(run: Invocation, found: list[tuple[str, list[tuple[Process, str]]]]) -> None:
    """The real one weaves stderr's labels and stdout's pids within a line, which a reply cannot do."""
    if "v" in run.options:
        _print_table(run, found)
        return
    run.print("".join(f" {process.pid:5}" for _, users in found for process, _ in users))
    if len(found) > 1 or "u" in run.options:
        for name, users in found:
            entries = (
                f" {process.pid:5}" + f"({process.user})" * ("u" in run.options) for process, _ in users
            )
            run.warn(f"{name + ':':{_NAME_WIDTH}}{''.join(entries)}")


def _print_table(run: Invocation, found: list[tuple[str, list[tuple[Process, str]]]]) -> None:
    run.print(_HEADER)
    for name, users in found:
        label = f"{name}:"
        if len(label) > _NAME_WIDTH or not users:
            run.print(label)
            label = ""
        for process, access in users:
            program = f"({process.user})" * ("u" in run.options) + process.comm
            run.print(f"{label:{_NAME_WIDTH}} {process.user:8} {process.pid:6} {access} {program}")
            label = ""
