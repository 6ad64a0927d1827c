"""node, run by hand."""

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.logger import operator_scope
from oncall_env.host.change_log import Verb
from oncall_env.host.processes import Process
from oncall_env.host.programs.node import EXECUTABLE, VERSION, uncaught
from oncall_env.host.signals import Signal

_OPTIONS = (
    "v|version c|check max-old-space-size|max_old_space_size=? trace-warnings no-warnings enable-source-maps"
)
MAX_PROCESSES = 512  # past which the operator can start no more; nothing else of theirs stays running
_INTERRUPTED = 128 + Signal.INT


@command("node", None)
def node(run: Invocation) -> None:
    host = run.host
    run.options = parse(_OPTIONS, run.call.argv, stop_at_operand=True)
    if "v" in run.options:
        run.print(VERSION)
        return
    if not run.operands or run.operands[0] == "-":
        raise UsageError("unsupported: reading a program from stdin; name a script")
    script = host.fs.find(run.path(run.operands[0]))
    if "c" in run.options:
        _check(run)
        return
    if len(host.processes.table) >= MAX_PROCESSES:
        raise UsageError("fork: Resource temporarily unavailable")
    host.terminal.clear()
    process = host.processes.spawn(_describe(run))
    if ended := host.execute(process):
        run.exit_code = ended.status
    elif run.call.in_background and run.call.deadline is None:
        host.changes.record(Verb.SPAWN, process.unit, process.pid)
    else:
        _interrupt(run, process.pid)
    printed = "".join(f"{text}\n" for text in host.terminal if text)
    (run.stderr if ended else run.stdout).append(printed)
    if script and script.data in host.bundles:  # any other error only repeats what was typed
        run.sources.append(printed)


def _check(run: Invocation) -> None:
    """A bundle that loads also parses. Nothing runs, so its packages are not looked for."""
    path = run.path(run.operands[0])
    script = run.host.fs.find(path)
    if script is None:
        error = f"Cannot find module '{path}'\n  code: 'MODULE_NOT_FOUND'"
    elif script.data not in run.host.bundles:
        error = f"{path} failed the integrity check: this host runs only unmodified builds from CI"
    else:
        return
    run.warn(str(uncaught(f"Error: {error}")))
    run.exit_code = 1


def _describe(run: Invocation) -> Process:
    call, host = run.call, run.host
    return Process(
        ("node", *call.argv),
        "node",
        call.user.name,
        operator_scope(host),
        host.shell_pid,
        EXECUTABLE,
        host.fs.realpath(call.cwd) if host.fs.find(call.cwd) else "/",
        dict(sorted(call.env.items())),
        "pts/0",
    )


def _interrupt(run: Invocation, pid: int) -> None:
    """A server in the foreground would hold the shell for ever, so it ends as if by Ctrl-C."""
    host = run.host
    if run.call.deadline is not None:
        run.wait(run.call.deadline - host.clock.now)
    if pid not in host.processes:
        run.exit_code = 1
        return
    host.processes.remove(pid)
    run.exit_code = _INTERRUPTED
    if run.call.deadline is None:
        run.warn("^C")
