"""logger."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.journal_output import PRIORITIES
from oncall_env.host.journal import JournalEntry
from oncall_env.host.machine import Host

_LONGEST_MESSAGE = 1024
_MOST_LINES = 100  # journald drops the rest of a burst, too


def operator_scope(host: Host) -> str:
    """The unit that holds whatever the operator starts."""
    shell = host.processes.table.get(host.shell_pid)
    return shell.unit if shell else "session-1.scope"


@command("logger", "t|tag= p|priority= s|stderr i")
def logger(run: Invocation) -> None:
    """Whatever their tag, the lines belong to the operator's session and never to a service."""
    host, level = run.host, run.options.value("p", "notice").rpartition(".")[2]
    if level not in PRIORITIES:
        raise UsageError(f"unknown priority name: {level}")
    tag = "_".join(run.options.value("t").split())[:48] or run.call.user.name
    host.processes.skip_pids(1)
    for line in (" ".join(run.operands) or run.call.stdin or "").splitlines()[:_MOST_LINES]:
        message, pid = line[:_LONGEST_MESSAGE], host.processes.last_pid
        host.changes.touches += 1
        host.journal.written.append(
            JournalEntry(host.clock.now, operator_scope(host), tag, pid, message, PRIORITIES[level])
        )
        if "s" in run.options:
            run.warn(f"{tag}: {message}")
    host.note_operators_log()
