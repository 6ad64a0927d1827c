"""`COMMAND &`, `$!`, wait, jobs and disown. `shell/jobs.py` rewords a line so that they lead here."""

import shlex
from collections.abc import Callable

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.logger import operator_scope
from oncall_env.commands.services.script_steps import unwrapped
from oncall_env.commands.services.scripts import MAX_PROCESSES, ScriptRunner, Sleep
from oncall_env.common.units import DAY
from oncall_env.host.machine import Host
from oncall_env.host.power import LoginShell, ShellJob
from oncall_env.host.processes import Exit, Process
from oncall_env.host.program import Crash
from oncall_env.shell.jobs import JOB

_NO_SUCH_JOB, _INTERRUPTED = 127, 130
_LONGEST_WAIT = DAY // 24  # for a job that never ends, until the operator presses Ctrl-C
_JOBS_REMEMBERED = 100


def _login(host: Host) -> LoginShell:
    shell = host.processes.table.get(host.shell_pid)
    return shell.program if shell and isinstance(shell.program, LoginShell) else LoginShell()


def _remember(host: Host, jobs: list[ShellJob], last_pid: int) -> None:
    if host.shell_pid in host.processes:
        host.processes.update(host.shell_pid, program=LoginShell(tuple(jobs[-_JOBS_REMEMBERED:]), last_pid))


def _running(host: Host) -> list[ShellJob]:
    return [job for job in _login(host).jobs if job.pid in host.processes]


def _start(run: Invocation, words: list[str]) -> None:
    host, call = run.host, run.call
    if len(words) < 3 or "--" not in words[2:]:
        raise UsageError("missing operand")
    if len(host.processes.table) >= MAX_PROCESSES:
        raise UsageError("fork: Resource temporarily unavailable")
    (text, functions), split = words[:2], words.index("--", 2)
    variables = {name: value for name, _, value in (word.partition("=") for word in words[2:split]) if value}
    shell = Process(("bash", "-c", text), "bash", call.user.name, operator_scope(host), host.shell_pid)
    process = host.processes.spawn(
        shell._replace(exe="/usr/bin/bash", cwd=call.cwd, env={**call.env, **variables}, tty="pts/0")
    )
    statements, redirections = unwrapped(host.fs, call.cwd, text)
    if arguments := words[split + 1 :]:
        statements = (f"set -- {shlex.join(arguments)}", *statements)
    assert isinstance(host.scripts, ScriptRunner)
    host.terminal.clear()
    job = ShellJob(process.pid, text)
    try:
        host.scripts.start_statements(host, process, statements, redirections, functions)
    except Crash as crash:
        host.stderr(process, str(crash))
        if process.pid in host.processes:
            host.processes.remove(process.pid)
        # A server that it has started stands for the job.
        left = [each.pid for each in host.processes if each.ppid == host.shell_pid and each.pid > job.pid]
        job = job._replace(pid=left[-1]) if left else job._replace(exit=Exit(crash.status))
    _remember(host, [*_login(host).jobs, job], job.pid)
    _print_output(run)


def _print_output(run: Invocation) -> None:
    run.write("".join(f"{text}\n" for text in run.host.terminal if text))
    run.host.terminal.clear()


def _named(run: Invocation, verb: str, word: str) -> ShellJob | None:
    running = _running(run.host)
    names = {str(job.pid): job for job in _login(run.host).jobs}
    names |= {f"%{number}": job for number, job in enumerate(running, start=1)}
    names |= dict.fromkeys(("%", "%%", "%+"), running[-1]) if running else {}
    if word not in names:
        is_pid = verb == "wait" and word.isdigit()
        run.warn(
            f"bash: {verb}: "
            + (f"pid {word} is not a child of this shell" if is_pid else f"{word}: no such job")
        )
    return names.get(word)


def _wait(run: Invocation, words: list[str]) -> None:
    host = run.host
    run.options = parse("n", words)
    named = [_named(run, "wait", word) for word in run.operands]
    pids = {job.pid for job in (named or _running(host)) if job}
    allowed = len(pids) - 1 if "n" in run.options and pids else 0
    end = min(host.clock.now + DAY, run.call.deadline or 2**62)
    patience = min(end, host.clock.now + _LONGEST_WAIT)
    while len(left := pids & host.processes.table.keys()) > allowed:
        sleeps = [
            each.program.wakes_at
            for each in host.processes
            if isinstance(each.program, Sleep) and not each.stopped and left & {each.pid, each.ppid}
        ]
        if host.clock.now >= patience or min(sleeps, default=end) >= end:
            run.warn("^C")
            run.exit_code = _INTERRUPTED
            break
        run.wait(max(1, min(sleeps) - host.clock.now))
    else:
        if named and (last := named[-1]) and (ended := _named(run, "wait", str(last.pid))) and ended.exit:
            run.exit_code = 128 + ended.exit.signal if ended.exit.signal else ended.exit.status
        elif named and not named[-1]:
            run.exit_code = _NO_SUCH_JOB
    _print_output(run)


def _jobs(run: Invocation, words: list[str]) -> None:
    run.options = parse("l p r", words)
    running = _running(run.host)
    for number, job in enumerate(running, start=1):
        mark = {0: "+", 1: "-"}.get(len(running) - number, " ")
        state = "Stopped" if run.host.processes[job.pid].stopped else "Running"
        pid = f"{job.pid:5}" if "l" in run.options else ""
        run.print(str(job.pid) if "p" in run.options else f"[{number}]{mark} {pid} {state:24}{job.text} &")


def _disown(run: Invocation, words: list[str]) -> None:
    run.options, login = parse("a h r", words), _login(run.host)
    if "a" in run.options:
        chosen: list[ShellJob | None] = [*login.jobs]
    else:
        chosen = [_named(run, "disown", word) for word in run.operands or ["%+"]]
    run.exit_code = int(None in chosen)
    if "h" not in run.options:
        _remember(run.host, [job for job in login.jobs if job not in chosen], login.last_pid)


_VERBS: dict[str, Callable[[Invocation, list[str]], None]] = {
    "start": _start,
    "last": lambda run, _: run.print(str(_login(run.host).last_pid or "")),
    "wait": _wait,
    "jobs": _jobs,
    "disown": _disown,
}


@command(JOB, None, directory=None, usage_status=2)
def job_control(run: Invocation) -> None:
    verb, *words = run.call.argv or [""]
    if verb not in _VERBS:
        raise UsageError("command not found")
    run.call = run.call._replace(name="bash" if verb == "start" else f"bash: {verb}")  # for its messages
    _VERBS[verb](run, words)
