"""ionice, taskset, chrt and choom, which show how the kernel treats a process."""

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.memory import oom_score
from oncall_env.host.processes import Process


def _process(run: Invocation, words: list[str]) -> Process:
    if len(words) != 1 or "p" not in run.options:
        raise UsageError("unsupported: changing how a process is scheduled; only -p PID shows it")
    if not is_number(words[0]):
        raise UsageError(f"invalid PID argument: '{words[0]}'")
    if not (process := run.host.processes.table.get(int(words[0]))):
        raise UsageError(f"failed to get pid {words[0]}: No such process")
    return process


@command("ionice", None)
def ionice(run: Invocation) -> None:
    """A command that it starts runs as it would have, since no process here waits for the disk."""
    run.options = options = parse(
        "c|class= n|classdata= p|pid= t|ignore", run.call.argv, stop_at_operand=True
    )
    if run.operands and "p" not in options:
        run.exit_code = run.execute(run.call._replace(name=run.operands[0], argv=run.operands[1:]))
        return
    if options.last_of("c", "n"):
        raise UsageError("unsupported: changing the class of a running process")
    if "p" in options:
        _process(run, options.values("p"))
    run.print("none: prio 0")


@command("taskset", "p|pid c|cpu-list", reports=True)
def taskset(run: Invocation) -> None:
    pid, cores = _process(run, run.operands).pid, run.host.hardware.cores
    if "c" in run.options:
        listed = f"0-{cores - 1}" if cores > 2 else ",".join(map(str, range(cores)))
        run.print(f"pid {pid}'s current affinity list: {listed}")
    else:
        run.print(f"pid {pid}'s current affinity mask: {2**cores - 1:x}")


@command("chrt", "p|pid", reports=True)
def chrt(run: Invocation) -> None:
    pid = _process(run, run.operands).pid
    run.print(
        f"pid {pid}'s current scheduling policy: SCHED_OTHER\npid {pid}'s current scheduling priority: 0"
    )


@command("choom", "p|pid=", reports=True)
def choom(run: Invocation) -> None:
    process = _process(run, run.options.values("p") + run.operands)
    run.print(f"pid {process.pid}'s current OOM score: {oom_score(run.host, process)}")
    run.print(f"pid {process.pid}'s current OOM score adjust value: {process.oom_score_adj}")
