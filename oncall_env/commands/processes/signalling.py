"""What kill, pkill, killall and fuser share: naming a signal, and sending it."""

from collections.abc import Sequence

from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation
from oncall_env.host.procfs.backends import end_backend, every_process
from oncall_env.host.signals import SIGNAL_NAMES, Signal

_LAST_REALTIME_SIGNAL = 64
_ENDS_A_BACKEND = (Signal.TERM, Signal.QUIT, Signal.KILL)
_NUMBERS = {name: number for number, name in SIGNAL_NAMES.items()}


def signal_number(text: str) -> int | None:
    """For `9`, `KILL` or `sigkill`."""
    if is_number(text):
        return int(text) if int(text) <= _LAST_REALTIME_SIGNAL else None
    return _NUMBERS.get(text.upper().removeprefix("SIG"))


def take_signal(argv: Sequence[str]) -> tuple[int | None, list[str]]:
    """The signal that a word such as `-9` or `-HUP` names, and the other words."""
    for place, word in enumerate(argv):
        if word == "--":
            break
        if word.startswith("-") and (signal := signal_number(word[1:])) is not None:
            return signal, [*argv[:place], *argv[place + 1 :]]
    return None, list(argv)


def send(run: Invocation, pid: int, signal: int) -> bool:
    """False where the caller may not. A process that an earlier signal took with it counts as reached."""
    process = run.host.processes.table.get(pid) or every_process(run.host).get(pid)
    if process is None:
        return True
    if run.call.user.uid and run.call.user.name != process.user:
        return False
    if pid in run.host.processes:
        run.host.processes.signal(pid, signal)
    elif signal in _ENDS_A_BACKEND:
        end_backend(run.host, process)
    return True
