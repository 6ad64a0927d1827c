"""kill, as bash has it built in."""

from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.processes.signalling import send, signal_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.machine import Host
from oncall_env.host.processes import INIT
from oncall_env.host.procfs.attributes import group_id
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.signals import SIGNAL_NAMES, Signal

_USAGE = "kill: usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"
_KILLED_BY_SIGNAL = 128  # plus the signal, in an exit status


@command("kill", None)
def kill(run: Invocation) -> None:
    words = list(run.call.argv)
    first = words[0] if words else ""
    if first in ("-l", "-L"):
        _list_signals(run, words[1:])
        return
    name = str(Signal.TERM.value)
    if first in ("-s", "-n", "--signal") and len(words) > 1:
        name, words = words[1], words[2:]
    elif first.startswith("-") and first not in ("--", "--help"):
        name, words = first[1:], words[1:]
    signal = signal_number(name)
    targets = words[1:] if words[:1] == ["--"] else words
    if signal is None:
        _complain(run, f"{name}: invalid signal specification")
    elif not targets or first == "--help":
        run.warn(_USAGE)
        run.exit_code = 2
    else:
        # Every target is looked up first, since the end of one process can take others with it at once.
        found = [(target, _pids(run.host, target)) for target in targets]
        reached = [_signal(run, target, pids, signal) for target, pids in found]
        run.exit_code = 0 if any(reached) else 1


def _complain(run: Invocation, message: str) -> None:
    run.warn(f"bash: kill: {message}")
    run.exit_code = 1


def _pids(host: Host, target: str) -> list[int]:
    if target.startswith("%"):
        jobs = [process.pid for process in host.processes if process.ppid == host.shell_pid]
        if target in ("%", "%%", "%+"):
            return jobs[-1:]
        return [pid for number, pid in enumerate(jobs, start=1) if target == f"%{number}"]
    if not is_number(target.removeprefix("-")):
        return []
    number = int(target)
    if number > 0:
        return [number] if number in every_process(host) else []
    if number == -1:
        return [p.pid for p in host.processes if p.argv and p.pid not in (INIT, host.shell_pid)]
    return [p.pid for p in host.processes if group_id(host, p) == (-number or host.shell_pid)]


def _signal(run: Invocation, target: str, pids: list[int], signal: int) -> bool:
    if sum(send(run, pid, signal) for pid in pids):
        return True
    if target.startswith("%"):
        _complain(run, f"{target}: no such job")
    elif not target:
        _complain(run, "`': not a pid or valid job spec")
    elif not is_number(target.removeprefix("-")):
        _complain(run, f"{target}: arguments must be process or job IDs")
    else:
        _complain(run, f"({target}) - {'Operation not permitted' if pids else 'No such process'}")
    return False


def _list_signals(run: Invocation, words: list[str]) -> None:
    if not words:
        entries = [f"{number:2}) SIG{name}" for number, name in SIGNAL_NAMES.items()]
        for start in range(0, len(entries), 5):
            run.print("\t".join(entries[start : start + 5]))
    for word in words:
        answer = SIGNAL_NAMES.get(int(word) % _KILLED_BY_SIGNAL) if is_number(word) else signal_number(word)
        if answer is None:
            _complain(run, f"{word}: invalid signal specification")
        else:
            run.print(str(answer))
