"""pgrep and pkill."""

import re
from collections.abc import Callable

from oncall_env.commands.options import UsageError, describe, parse
from oncall_env.commands.processes.selection import is_number, items, numbers, terminals, user_names
from oncall_env.commands.processes.signalling import send, signal_number, take_signal
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.load import Load
from oncall_env.host.processes import Process
from oncall_env.host.procfs.attributes import group_id, session_id
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.signals import Signal

_MATCHING = (
    "f|full x|exact i|ignore-case c|count n|newest o|oldest O|older= P|parent= g|pgroup= s|session= "
    "u|euid= U|uid= G|group= t|terminal= r|runstates= F|pidfile="
)
_PKILL = f"{_MATCHING} e|echo signal="
_CRITERIA = "noOPgsuUGtrF"
_COMM_LENGTH = 15
# With no repetition and no groups, Python's engine cannot backtrack for long and agrees with POSIX.
_PLAIN_PATTERN = re.compile(r"[\w ./:=@|^$-]{0,200}")


@command("pgrep", f"{_MATCHING} l|list-name a|list-full v|inverse d|delimiter=", usage_status=2, reports=True)
def pgrep(run: Invocation) -> None:
    options, found = run.options, _matching(run)
    if "c" in options:
        run.print(str(len(found)))
    elif found:
        names = [f" {p.command_line}" if "a" in options else f" {p.comm}" * ("l" in options) for p in found]
        lines = [f"{process.pid}{name}" for process, name in zip(found, names, strict=True)]
        run.print(options.value("d", "\n").join(lines))
    run.exit_code = 0 if found else 1


@command("pkill", None, usage_status=2)
def pkill(run: Invocation) -> None:
    if "--help" in run.call.argv:
        run.write(f"Usage: pkill [-SIGNAL] [OPTION]... PATTERN\n\nOptions:\n{describe(_PKILL)}")
        return
    signal, words = take_signal(run.call.argv)
    options = run.options = parse(_PKILL, words)
    if "signal" in options and (signal := signal_number(options.value("signal"))) is None:
        raise UsageError(f'Unknown signal "{options.value("signal")}".')
    found = _matching(run)
    run.exit_code = 1
    for process in found:
        if send(run, process.pid, Signal.TERM if signal is None else signal):
            run.exit_code = 0
            run.write(f"{process.comm} killed (pid {process.pid})\n" * ("e" in options))
        else:
            run.warn(f"pkill: killing pid {process.pid} failed: Operation not permitted")
    if "c" in options:
        run.print(str(len(found)))


def _matching(run: Invocation) -> list[Process]:
    options, hint = run.options, f"\nTry `{run.call.name} --help' for more information."
    if len(run.operands) > 1:
        raise UsageError(f"only one pattern can be provided{hint}")
    if not run.operands and not any(key in options for key in _CRITERIA):
        raise UsageError(f"no matching criteria specified{hint}")
    everyone = sorted(every_process(run.host).values(), key=lambda process: process.pid)
    tests = _tests(run)
    found = [process for process in everyone if all(test(process) for test in tests)]
    if run.operands:
        found = _named(run, run.operands[0], found)
    if "v" in options:
        excluded = {process.pid for process in found}
        found = [process for process in everyone if process.pid not in excluded]
    if found and (age := options.last_of("n", "o")):
        found = [(max if age == "n" else min)(found, key=lambda process: (process.started, process.pid))]
    return found


def _tests(run: Invocation) -> list[Callable[[Process], bool]]:
    host, options = run.host, run.options

    def having(value: Callable[[Process], object], wanted: set[int] | set[str]) -> Callable[[Process], bool]:
        return lambda process: value(process) in wanted

    relatives: dict[str, Callable[[Process], int]] = {
        "P": lambda process: process.ppid,
        "g": lambda process: group_id(host, process),
        "s": lambda process: session_id(host, process),
    }
    tests = []
    for key, value in relatives.items():
        if key in options:
            pids = numbers(options.values(key), "not a number: {}")
            # Group 0 and session 0 are the caller's own.
            tests.append(having(value, pids if key == "P" else {pid or host.shell_pid for pid in pids}))
    for key, kind in (("u", "user"), ("U", "user"), ("G", "group")):
        if key in options:
            users = user_names(host, options.values(key), f"invalid {kind} name: {{}}")
            tests.append(having(lambda process: process.user, users))
    if "t" in options:
        tests.append(having(lambda process: process.tty, terminals(options.values("t"))))
    if "r" in options:
        tests.append(having(Load(host).state, set(options.value("r"))))
    if "F" in options:
        tests.append(having(lambda process: process.pid, {_pid_in_file(run, options.value("F"))}))
    if "O" in options:
        latest = host.clock.now - options.integer("O", 0)
        tests.append(lambda process: process.started <= latest)
    return tests


def _pid_in_file(run: Invocation, operand: str) -> int:
    node = run.host.fs.find(run.path(operand))
    words = items([node.settings.decode(errors="replace")]) if node else []
    if not words or not is_number(words[0]):
        raise UsageError("pidfile not valid")
    return int(words[0])


def _named(run: Invocation, pattern: str, processes: list[Process]) -> list[Process]:
    options = run.options
    names = [
        (" ".join(p.argv) if "f" in options and p.argv else p.comm).replace("\n", " ") for p in processes
    ]
    if _PLAIN_PATTERN.fullmatch(pattern):
        compiled = re.compile(pattern, re.IGNORECASE if "i" in options else 0)
        search = compiled.fullmatch if "x" in options else compiled.search
        found = [process for process, name in zip(processes, names, strict=True) if search(name)]
    else:
        found = [processes[place] for place in _places_by_grep(run, pattern, names)]
    if not found and "f" not in options and len(pattern) > _COMM_LENGTH and not set("|[") & set(pattern):
        run.warn(
            f"{run.call.name}: pattern that searches for process name longer than {_COMM_LENGTH} characters "
            f"will result in zero matches\nTry `{run.call.name} -f' option to match against the complete "
            "command line."
        )
    return found


def _places_by_grep(run: Invocation, pattern: str, names: list[str]) -> list[int]:
    """The shell's grep speaks POSIX, and no pattern can make it hang."""
    flags = "-anE" + "".join(flag for flag in "ix" if flag in run.options)
    lines = "".join(f"{name}\n" for name in names)
    reply = run.caller.execute(run.call._replace(name="grep", argv=[flags, "-e", pattern], stdin=lines))
    if reply.exit_code > 1 or reply.stderr:
        raise UsageError("regex error: Invalid regular expression")
    return [int(line.partition(":")[0]) - 1 for line in reply.stdout.split("\n") if line]
