"""Running the commands of units and background jobs, each in a shell of its own."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from oncall_env.commands.basics.time import duration
from oncall_env.commands.options import UsageError
from oncall_env.commands.services.script_steps import final_node, next_step, unwrapped
from oncall_env.common.units import KB
from oncall_env.host.change_log import Verb
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.processes import Exit, Process
from oncall_env.host.program import IDLE, Crash, Program
from oncall_env.host.runtimes import NODE
from oncall_env.shell.command_run import KILLED, running_line
from oncall_env.shell.interpreter import ShellState
from oncall_env.shell.session import Shell
from oncall_env.shell.tools import is_launcher

MAX_PROCESSES = 512
_MARK = "\x1e"  # comes before the words that a step ends by expanding
_MOST_LINES, _LONGEST_LINE = 100, KB  # of one run's output; journald drops the rest of a burst, too


class Completed(NamedTuple):
    status: int
    state: ShellState
    words: list[str] | None  # None where it exited before it came to them


@dataclass(frozen=True)
class Sleep(Program):
    wakes_at: int = NEVER

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if host.clock.now >= self.wakes_at:
            host.processes.exit(process.pid, Exit())


@dataclass(frozen=True)
class BackgroundScript(Program):
    """A shell that waits for its `sleep`, and then goes on with the statements that are left."""

    runner: "ScriptRunner"
    statements: tuple[str, ...]
    redirections: str
    state: ShellState

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        if not process.stopped:
            self.tick(host, process, 0)

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if any(other.ppid == process.pid for other in host.processes) or not host.cron.runs_added_jobs:
            return
        try:
            self.go_on(host, process)
        except Crash as crash:
            if process.pid in host.processes:
                host.stderr(process, str(crash))
                host.processes.exit(process.pid, Exit(crash.status))

    def go_on(self, host: Host, process: Process) -> None:
        """Run up to the next sleep. Raises Crash at the script's end."""
        host.processes.update(process.pid, program=IDLE)  # time may pass within a step
        step = next_step(self.statements)
        server = None if step.sleep or process.tty else final_node(self.statements)
        text = next_step(self.statements[:-1]).text if server else step.text
        if text and self.redirections:
            text = f"{{\n{text}\n}}{self.redirections}"
        status, state, words = self.runner.complete(host, process, text, self.state, step.sleep or server)
        if words is None or process.pid not in host.processes:
            raise Crash("", status)
        if server:
            exe, argv = NODE.executable, ("node", *words)
            became = {"argv": argv, "comm": "node", "exe": exe, "cwd": state.cwd, "env": state.env}
            NODE.start(host, host.processes.update(process.pid, **became))
        else:
            appending = re.sub(r"(?<!>)>(?![>&])", ">>", self.redirections)
            later = replace(self, statements=step.rest, redirections=appending, state=state)
            later._sleep(host, process, words)

    def _sleep(self, host: Host, process: Process, words: list[str]) -> None:
        try:
            seconds = NEVER if "infinity" in words else max(1, sum(map(duration, words)))
        except UsageError as error:
            raise Crash(f"sleep: {error}") from None
        sleep = {"comm": "sleep", "exe": "/usr/bin/sleep", "program": Sleep(host.clock.now + seconds)}
        argv = process.argv if process.comm == "sleep" else ("sleep", *words)
        if not self.statements:
            host.processes.update(process.pid, argv=argv, **sleep)
            return
        host.processes.update(process.pid, program=self)
        host.processes.spawn_child(process, "sleep", argv=argv, **sleep)


@dataclass(frozen=True)
class ScriptRunner:
    """What a host calls for any executable that is none of its own programs."""

    open_shell: Callable[[Host, ShellState], Shell]
    environment: Mapping[str, str]  # root's

    def start(self, host: Host, process: Process) -> None:
        if len(host.processes.table) >= MAX_PROCESSES:
            raise Crash("bash: fork: Resource temporarily unavailable", KILLED)
        statements, redirections = unwrapped(host.fs, process.cwd, shlex.join(process.argv))
        self.start_statements(host, process, statements, redirections)

    def start_statements(
        self,
        host: Host,
        process: Process,
        statements: tuple[str, ...],
        redirections: str,
        functions: str = "",
    ) -> None:
        state = ShellState(process.cwd, process.env, functions=functions)
        BackgroundScript(self, statements, redirections, state).go_on(host, process)
        if isinstance(host.processes[process.pid].program, BackgroundScript):
            with host.changes.resumed():
                host.changes.record(Verb.SPAWN, process.unit, process.pid)

    def run(self, host: Host, process: Process, deadline: int | None) -> None:
        name, *arguments = process.argv
        if is_launcher(host.fs.stat(process.exe).data):  # by its bare name, a command needs no interpreter
            name = (
                posixpath.basename(process.exe)
                if process.exe.startswith(("/usr/bin/", "/usr/sbin/"))
                else name
            )
        elif not unwrapped(host.fs, process.cwd, shlex.quote(name))[0]:  # it has only comments
            return
        command, state = shlex.join([name, *arguments]), ShellState(process.cwd, process.env)
        if status := self.complete(host, process, command, state, None, deadline).status:
            raise Crash("", status)

    def run_cron_jobs(self, host: Host) -> None:
        """Those that fall due while a command line waits. Between steps, the backend runs them."""
        if running_line():
            host.cron.run_queue(self._run_cron_job)

    def _run_cron_job(self, host: Host, script: str) -> None:
        shell = self.open_shell(host, ShellState("/root", self.environment))
        shell.run_for_a_process(script, host.accounts.users["root"])

    def complete(
        self,
        host: Host,
        process: Process,
        text: str,
        state: ShellState,
        words: str | None,
        deadline: int | None = None,
    ) -> Completed:
        """Run `text`, and then expand `words`. Its output goes where the process's own does."""
        if not text and (words is None or re.fullmatch(r"[\w. ]+", words)):
            return Completed(0, state, words.split() if words else None)
        is_operators = host.systemd.is_operators(process.unit)
        account = "" if is_operators else process.unit
        if not host.cron.may_run(account):
            raise Crash("bash: fork: Resource temporarily unavailable", KILLED)
        script = f"{text}\nprintf '{_MARK}%s' {words}" if words else text
        shell, user = self.open_shell(host, state), host.accounts.users[process.user]
        with host.cron.charged_to(account), host.changes.resumed() if is_operators else nullcontext():
            result, state = shell.run_for_a_process(script, user, deadline, in_background=bool(process.tty))
        output, *expanded = result.output.split(_MARK) if words else [result.output]
        if lines := [line[:_LONGEST_LINE] for line in output.splitlines()[:_MOST_LINES]]:
            host.stderr(process, output.removesuffix("\n") if process.tty else "\n".join(lines), is_operators)
        return Completed(result.exit_code, state, expanded or None)
