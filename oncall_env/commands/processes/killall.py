"""killall and pidof, which find processes by their exact name, and pwdx."""

import posixpath

from oncall_env.commands.options import UsageError, describe, parse
from oncall_env.commands.processes.selection import is_number, items, user_names
from oncall_env.commands.processes.signalling import send, signal_number, take_signal
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.descriptors import Descriptors
from oncall_env.host.signals import SIGNAL_NAMES, Signal

_KILLALL = "s|signal= u|user= e|exact I|ignore-case q|quiet v|verbose w|wait l|list"
_COMM_LENGTH = 15
_INTERPRETERS = ("bash", "sh")


@command("killall", None)
def killall(run: Invocation) -> None:
    signal, words = take_signal(run.call.argv)
    options = run.options = parse(f"{_KILLALL} help", words)
    if "l" in options:
        names = list(SIGNAL_NAMES.values())
        run.print(f"{' '.join(names[:16])}\n{' '.join(names[16:])}")
        return
    if not run.operands and "u" not in options:
        run.warn(f"Usage: killall [-SIGNAL] [OPTION]... NAME...\n{describe(_KILLALL).rstrip()}")
        run.exit_code = 1
        return
    if "s" in options and (signal := signal_number(options.value("s"))) is None:
        raise UsageError(f"{options.value('s')}: unknown signal; killall -l lists signals.")
    users = user_names(run.host, options.values("u"), "Cannot find user {}")
    candidates = [
        process for process in every_process(run.host).values() if "u" not in options or process.user in users
    ]
    found = {name: [p for p in candidates if _is_called(run, p, name)] for name in run.operands}
    for name, processes in (found or {"": candidates}).items():
        if not sum(_kill(run, process, Signal.TERM if signal is None else signal) for process in processes):
            run.exit_code = 1
            if name and "q" not in options:
                run.warn(f"{name}: no process found")


def _is_called(run: Invocation, process: Process, name: str) -> bool:
    if "/" in name:
        return _executes(run, process, name)
    own = process.comm
    if len(name) > _COMM_LENGTH == len(own) and process.argv:
        own = posixpath.basename(process.argv[0])
    return own.lower() == name.lower() if "I" in run.options else own == name


def _executes(run: Invocation, process: Process, path: str) -> bool:
    fs = run.host.fs
    return fs.find(run.path(path)) is not None and fs.realpath(run.path(path)) == process.exe


def _kill(run: Invocation, process: Process, signal: int) -> bool:
    reached = send(run, process.pid, signal)
    if not reached:
        run.warn(f"{process.comm}({process.pid}): Operation not permitted")
    elif "v" in run.options:
        run.warn(f"Killed {process.comm}({process.pid}) with signal {int(signal)}")
    return reached


@command("pidof", "s q x o= d=", reports=True)
def pidof(run: Invocation) -> None:
    options, omitted = run.options, items(run.options.values("o"))
    newest_first = sorted(every_process(run.host).values(), key=lambda process: -process.pid)
    pids = []
    for name in run.operands:
        found = [str(p.pid) for p in newest_first if _is_program(run, p, name) and str(p.pid) not in omitted]
        pids += found[:1] if "s" in options else found
    if pids and "q" not in options:
        run.print(options.value("d", " ").join(pids))
    run.exit_code = 0 if pids else 1


def _is_program(run: Invocation, process: Process, name: str) -> bool:
    if "/" in name:
        return _executes(run, process, name) or name in process.argv[:1]
    if not process.argv:
        return name == process.comm
    programs = [posixpath.basename(path) for path in (process.exe, process.argv[0])]
    is_script = programs[0] in _INTERPRETERS
    return name in programs or (name == process.comm and ("x" in run.options or not is_script))


@command("pwdx", reports=True)
def pwdx(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("usage: pwdx pid...")
    for operand in run.operands:
        pid = operand.removeprefix("/proc/")
        if not is_number(pid):
            raise UsageError(f"invalid process id: {operand}")
        if process := every_process(run.host).get(int(pid)):
            directory = next(held for held in Descriptors(run.host).of(process) if held.slot == "cwd")
            run.print(f"{operand}: {directory.target}")
        else:
            run.warn(f"{operand}: No such process")
            run.exit_code = 1
