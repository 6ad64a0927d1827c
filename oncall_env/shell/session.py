"""A shell that lasts for an episode."""

import re
import shlex
from collections.abc import Mapping

from oncall_env.common.rng import stable_hash
from oncall_env.host.accounts import ROOT, User
from oncall_env.host.filesystem import USUAL_UMASK, Filesystem
from oncall_env.shell.call import Builtin, Call, Reply, Result
from oncall_env.shell.command_run import KILLED, CommandRun, running_line
from oncall_env.shell.corrections import corrected
from oncall_env.shell.hazards import is_hazard
from oncall_env.shell.interpreter import Interpreter, ShellState
from oncall_env.shell.jobs import JOB, with_job_control
from oncall_env.shell.login import Login, with_pids
from oncall_env.shell.threads import outside_the_interpreter
from oncall_env.shell.tools import MISSING_TOOLS, UNWRAP, wrappers
from oncall_env.shell.variables import UMASK, with_seconds, with_umask
from oncall_env.shell.wording import RUNAWAY, UNDONE

MAX_NESTING = 6
_SCRIPTS_PER_INSTANCE = 250  # an instance refuses to run more than 1,000, ours included

_PLAIN_WORDS = re.compile(r"[\w ./:,+=@%-]+", re.ASCII)  # nothing to quote, expand or redirect
_MAY_DEFINE_FUNCTIONS = re.compile(r"\(\s*\)|\b(function|source|eval|unset)\b|(^|[\s;&])\.\s+[^-\s]")
_NEEDS_WRAPPERS = re.compile(r"\b(command -[vV] |type |history\b)")


class Shell:
    """The directory, variables and functions persist from one `run` to the next."""

    def __init__(
        self, fs: Filesystem, builtins: Mapping[str, Builtin], state: ShellState, login: Login, seed: int = 0
    ) -> None:
        self._login = login
        self._history: list[str] = []
        self._fs = fs
        self._builtins = builtins
        self._state = state  # what the next interpreter starts from
        self._state_is_current = True
        self._seed = seed
        self._interpreter: Interpreter | None = None
        self._idle_subshells: list[Interpreter] = []
        self._nesting = 0
        self._functions = ""
        self._user, self._in_background = ROOT, False
        self._deadline: int | None = None
        self._lines_run = 0
        self._last_exit_code = 0
        self._login_time, self._umask = fs.clock.now, USUAL_UMASK

    def run(self, script: str, *, killed: bool = False) -> Result:
        """Run a command line, unless it is to be answered as `killed`.

        Raises Overrun, Starved, or an exception in one of our commands, which is never shown.
        """
        script = script.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
        self._lines_run += 1
        if script.strip():
            self._history.append(script.strip())
        seed = self._seed, self._lines_run
        line = CommandRun(
            script, self._fs, self._builtins, seed, self._run_in_subshell, self._login, self._history
        )
        line.in_background |= self._in_background
        if killed or is_hazard(script) or line.nesting > MAX_NESTING:
            result = line.result(UNDONE, KILLED)
        else:
            result = self._run_under_umask(script, line)
        line.end()
        self._last_exit_code = result.exit_code
        return result

    def run_for_a_process(
        self, script: str, user: User, deadline: int | None = None, *, in_background: bool = False
    ) -> tuple[Result, ShellState]:
        """The one line of a unit's or a job's own shell, which another shell's command may have set off."""
        self._user, self._deadline, self._in_background = user, deadline, in_background
        self._seed += self._fs.clock.now
        self._functions = self._state.functions
        outer, effort = running_line(), self._fs.effort

        def run_and_close() -> Result:
            try:
                return self.run(script)
            finally:
                self.close()

        result = outside_the_interpreter(run_and_close) if outer else run_and_close()
        if outer:
            outer.take_in(result, self._fs.effort - effort)
        return result, self._state

    def _run_under_umask(self, script: str, line: CommandRun) -> Result:
        script, sets_umask = with_umask(script) if UMASK in self._builtins else (script, False)
        outer, self._fs.umask = self._fs.umask, self._umask
        try:
            return self._run_directly(script, line) or self._interpret(script, line)
        finally:
            self._umask, self._fs.umask = self._fs.umask if sets_umask else self._umask, outer

    def _run_directly(self, script: str, line: CommandRun) -> Result | None:
        """Run a lone command of ours with plain arguments, at a third of the interpreter's cost."""
        name, *arguments = script.split() or [""]
        if name not in self._builtins or not _PLAIN_WORDS.fullmatch(script):
            return None
        state = self._current_state()
        if self._functions or state.has_aliases:
            return None
        reply = line.execute_counted(
            Call(
                name,
                arguments,
                None,
                state.env,
                state.cwd,
                line.in_background,
                self._user,
                self._deadline,
                line,
            )
        )
        self._idle_subshells.clear()
        if line.fault:
            raise line.fault
        output = reply.stdout + reply.stderr + RUNAWAY * line.stopped
        return line.result(output, KILLED if line.stopped else reply.exit_code)

    def _interpret(self, script: str, line: CommandRun) -> Result:
        interpreter = self._interpreter = self._interpreter or self._new_interpreter(self._state)
        self._state_is_current = False
        wrapped = bool(_NEEDS_WRAPPERS.search(f"{script}\n{self._functions}"))
        preamble = wrappers(MISSING_TOOLS.difference(self._builtins)) if wrapped else ""
        text = with_seconds(with_pids(corrected(script), self._login), self._login_time)
        text = with_job_control(text, self._functions) if JOB in self._builtins else text
        outcome = interpreter.run(preamble + self._preamble(script) + text, line, self._user, self._deadline)
        if line.fault:
            raise line.fault
        output = "".join([stdout + stderr for stdout, stderr in outcome.chunks])
        if wrapped and not outcome.worn_out:
            interpreter.configure(UNWRAP)
        if _MAY_DEFINE_FUNCTIONS.search(script) and not outcome.worn_out:
            self._functions = interpreter.configure("declare -f")
        if outcome.worn_out or interpreter.scripts_run >= _SCRIPTS_PER_INSTANCE:
            self.close()
        return line.result(output + RUNAWAY * line.stopped, outcome.exit_code)

    def fork(self, fs: Filesystem, builtins: Mapping[str, Builtin], login: Login) -> "Shell":
        """A shell in the same state, on another filesystem."""
        clone = Shell(fs, builtins, self._current_state(), login, self._seed)
        clone._history = self._history.copy()
        clone._functions, clone._lines_run = self._functions, self._lines_run
        clone._last_exit_code = self._last_exit_code
        clone._login_time, clone._umask = self._login_time, self._umask
        return clone

    def close(self) -> None:
        """Free the interpreter and its descriptors. A later `run` builds another, in the same state."""
        self._state = self._current_state()
        self._interpreter = None
        self._idle_subshells.clear()

    def _current_state(self) -> ShellState:
        if self._interpreter and not self._state_is_current:
            self._state, self._state_is_current = self._interpreter.state(self._functions), True
        return self._state

    def _new_interpreter(self, state: ShellState) -> Interpreter:
        return Interpreter(self._fs, self._builtins, state, stable_hash(self._seed, self._lines_run))

    def _preamble(self, script: str) -> str:
        """Set up what the interpreter forgets between lines, or cannot hand on to a fork."""
        preamble = ""
        if "RANDOM" in script:
            preamble += f"RANDOM={stable_hash(self._seed, self._lines_run) % 2**31}; "
        if self._last_exit_code and "$?" in script:
            preamble += f"(exit {self._last_exit_code}); "
        return preamble

    def _run_in_subshell(self, line: CommandRun, call: Call) -> Reply:
        """Run a script or one of the interpreter's tools on behalf of a command of ours."""
        if self._nesting >= MAX_NESTING:
            return Reply(stderr="bash: fork: Resource temporarily unavailable\n", exit_code=KILLED)
        variables = [f"{name}={value}" for name, value in sorted(call.env.items())]
        script = shlex.join(["env", "-i", "-C", call.cwd, *variables, call.name, *call.argv])
        if call.stdin is not None:
            escaped = call.stdin.replace("\\", "\\\\").replace("\0", "\\0000")
            script = f"printf %b {shlex.quote(escaped)} | {script}"
        script = f"RANDOM={line.random().getrandbits(31)}; {script}"
        self._nesting += 1
        try:
            return outside_the_interpreter(lambda: self._run_nested(script, line, call))
        finally:
            self._nesting -= 1

    def _run_nested(self, script: str, line: CommandRun, call: Call) -> Reply:
        idle = self._idle_subshells
        subshell = idle.pop() if idle else self._new_interpreter(ShellState("/", {}))
        outcome = subshell.run(script, line, call.user, call.deadline)
        if subshell.scripts_run < _SCRIPTS_PER_INSTANCE and not outcome.worn_out:
            idle.append(subshell)
        stdout = "".join(stdout for stdout, _ in outcome.chunks)
        return Reply(stdout, "".join(stderr for _, stderr in outcome.chunks), outcome.exit_code)
