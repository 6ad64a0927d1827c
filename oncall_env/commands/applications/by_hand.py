"""Starting a runtime from the operator's shell."""

import posixpath

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services.logger import operator_scope
from oncall_env.host.change_log import Verb
from oncall_env.host.processes import Process
from oncall_env.host.runtimes import Runtime
from oncall_env.host.signals import Signal

MAX_PROCESSES = 512  # past which the operator can start no more; nothing else of theirs stays running
_INTERRUPTED = 128 + Signal.INT


def start_by_hand(run: Invocation, runtime: Runtime, program: str) -> None:
    """`program` is the name that it was started under."""
    host, call = run.host, run.call
    if len(host.processes.table) >= MAX_PROCESSES:
        raise UsageError("fork: Resource temporarily unavailable")
    host.terminal.clear()
    process = host.processes.spawn(
        Process(
            (program, *call.argv),
            posixpath.basename(program),
            call.user.name,
            operator_scope(host),
            host.shell_pid,
            runtime.executable,
            host.fs.realpath(call.cwd) if host.fs.find(call.cwd) else "/",
            dict(sorted(call.env.items())),
            "pts/0",
        )
    )
    if ended := host.execute(process):
        run.exit_code = ended.status
    elif call.in_background and call.deadline is None:
        host.changes.record(Verb.SPAWN, process.unit, process.pid)
    else:
        _interrupt(run, process.pid)
    printed = "".join(f"{text}\n" for text in host.terminal if text)
    (run.stderr if ended else run.stdout).append(printed)
    script = next((host.fs.find(run.path(path)) for path in runtime.code_in(call.argv)), None)
    if script and script.data in host.bundles:  # any other error only repeats what was typed
        run.sources.append(printed)


def _interrupt(run: Invocation, pid: int) -> None:
    """A server in the foreground would hold the shell for ever, so it ends as if by Ctrl-C."""
    host = run.host
    if run.call.deadline is not None:
        run.wait(run.call.deadline - host.clock.now)
    if pid not in host.processes:
        run.exit_code = 1
        return
    for process in [each for each in host.processes if pid in (each.pid, each.ppid)]:
        host.processes.remove(process.pid)
    run.exit_code = _INTERRUPTED
    if run.call.deadline is None:
        run.warn("^C")
