"""The life of one unit: the commands that start, reload and stop it, and what follows when it ends."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from oncall_env.host.journal import Priority
from oncall_env.host.processes import Exit
from oncall_env.host.signals import Signal
from oncall_env.host.unit_files import ExecLine, UnitFile
from oncall_env.host.unit_process import SpawnError, own_variables, process_for
from oncall_env.host.unit_state import FinishedCommand, UnitError, UnitPhase, UnitState, describe_exit

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

DEFAULT_TIMEOUT = 90
_CLEAN_SIGNALS = (Signal.HUP, Signal.INT, Signal.TERM, Signal.PIPE)
_ABNORMAL = {"signal", "oom-kill", "timeout", "resources", "protocol"}
_RESTARTS_AFTER = {
    "always": {"success", "exit-code", *_ABNORMAL},
    "on-success": {"success"},
    "on-failure": {"exit-code", *_ABNORMAL},
    "on-abnormal": _ABNORMAL,
    "on-abort": {"signal"},
}
_WHY_A_JOB_FAILED = {
    "exit-code": " because the control process exited with error code",
    "signal": " because a fatal signal was delivered to the control process",
    "start-limit-hit": " because start of the service was attempted too often",
    "timeout": " because a timeout was exceeded",
    "resources": " because of unavailable resources or another system error",
    "protocol": " because the service did not take the steps required by its unit configuration",
}


class _Failure(Exception):
    """A step of a job failed, with this as the unit's result."""

    def __init__(self, result: str) -> None:
        self.result = result


def _job_failed(name: str, result: str = "") -> UnitError:
    remedy = (
        f'\nTo force a start use "systemctl reset-failed {name}"\nfollowed by "systemctl start {name}" again.'
    )
    return UnitError(
        f"Job for {name} failed{_WHY_A_JOB_FAILED.get(result, '')}.\n"
        f'See "systemctl status {name}" and "journalctl -xeu {name}" for details.'
        + remedy
        * (result == "start-limit-hit")
    )


class Lifecycle:
    """Acts on one unit, and on none that depends on it."""

    def __init__(self, host: Host, unit: UnitFile) -> None:
        self._host = host
        self._unit = unit
        self._name = unit.name

    def start(self, restarts: int = 0) -> None:
        """Raises UnitError where systemd sees it fail. It does not wait for a Type=simple service."""
        unit, now, earlier = self._unit, self._host.clock.now, self._state
        window = unit.seconds("StartLimitIntervalSec", 10)
        recent = tuple(time for time in earlier.recent_starts if now - time < window)
        if 0 < unit.number("StartLimitBurst", 5) <= len(recent):
            self._log(f"{self._name}: Start request repeated too quickly.", Priority.WARNING)
            self._fail("start-limit-hit" if earlier.result == "success" else earlier.result)
            self._log(f"Failed to start {unit.title}.", Priority.ERR)
            raise _job_failed(self._name, self._state.result)
        self._host.systemd.states[self._name] = UnitState(
            since=now, restarts=restarts, crashes=earlier.crashes, recent_starts=(*recent, now), started=now
        )
        if unit.type != "simple" or unit.get("ExecStartPre") or unit.get("ExecStartPost"):
            self._log(f"Starting {unit.title}...")
        try:
            self._run("ExecStartPre")
            if unit.type == "oneshot":
                self._run_once()
            else:
                self._run_main()
        except _Failure as failure:
            self._finish(failure.result)
            self._log(f"Failed to start {unit.title}.", Priority.ERR)
            raise _job_failed(self._name, failure.result) from None

    def start_timer(self) -> None:
        self._set(phase=UnitPhase.ACTIVE, result="success", since=self._host.clock.now, exit=None)
        self._log(f"Started {self._unit.title}.")

    def reload(self) -> None:
        """A failure leaves the service running as it was."""
        self._log(f"Reloading {self._unit.title}...")
        try:
            self._run("ExecReload")
        except _Failure:
            self._log(f"Reload failed for {self._unit.title}.", Priority.ERR)
            raise _job_failed(self._name) from None
        self._log(f"Reloaded {self._unit.title}.")

    def stop(self) -> None:
        was_running = self._state.phase is UnitPhase.ACTIVE
        self._set(phase=UnitPhase.INACTIVE, exit=self._state.exit or Exit())
        if self._name.endswith(".service"):
            self._log(f"Stopping {self._unit.title}...")
        self._finish(self._attempt("ExecStop") if was_running else "success", may_restart=False)
        self._log(f"Stopped {self._unit.title}.")

    def main_process_exited(self, how: Exit) -> None:
        result = self._note_exit(how)
        if result != "success":
            self._finish(result)
        elif not self._unit.flag("RemainAfterExit"):
            self._set(phase=UnitPhase.INACTIVE)
            self._finish(self._attempt("ExecStop"))

    def _run_once(self) -> None:
        self._run("ExecStart")
        self._run("ExecStartPost")
        if self._unit.flag("RemainAfterExit"):
            self._set(phase=UnitPhase.ACTIVE, since=self._host.clock.now)
        else:
            self._finish(self._attempt("ExecStop"))
        self._log(f"Finished {self._unit.title}.")

    def _run_main(self) -> None:
        host, unit, (line,) = self._host, self._unit, self._unit.commands("ExecStart")
        variables = self._variables("ExecStart")
        if is_started := unit.type == "simple" and not unit.get("ExecStartPost"):
            self._log(f"Started {unit.title}.")
        how = self._spawn(line, variables)
        if how is None and unit.type == "forking":
            self._remember("ExecStart", line, self._state.pid - 1, Exit())  # the daemon's parent
        elif how is not None and unit.type in ("notify", "forking"):
            self._check_early_exit(line, how)
        elif how is not None and unit.type == "exec" and how.status >= 200:  # it could not be executed
            raise _Failure(self._note_exit(how))
        self._set(phase=UnitPhase.ACTIVE, since=host.clock.now)
        self._run("ExecStartPost")
        if not is_started:
            self._log(f"Started {unit.title}.")
        if how is not None:
            self.main_process_exited(how)

    def _spawn(self, line: ExecLine, variables: dict[str, str]) -> Exit | None:
        """How the main process exited, if it has."""
        host = self._host
        host.processes.skip_pids(1 + (host.seed + host.processes.last_pid) % 9)
        try:
            process = host.processes.spawn(process_for(host, self._unit, line, variables))
        except SpawnError as error:
            self._set(pid=host.processes.last_pid)
            self._log(str(error), Priority.ERR)
            return Exit(error.status)
        self._set(pid=process.pid)
        return host.execute(process)

    def _check_early_exit(self, line: ExecLine, how: Exit) -> None:
        """Of a service that was to say that it is ready, or to leave a daemon behind."""
        if self._unit.type == "notify":
            result = self._note_exit(how)
            raise _Failure("protocol" if result == "success" else result)
        pid = self._state.pid
        self._set(pid=0)
        self._check("ExecStart", line, pid, how)
        if path := self._unit.get("PIDFile"):
            missing = f"Can't open PID file {path} (yet?) after start: No such file or directory"
            self._log(f"{self._name}: {missing}", Priority.WARNING)
            raise _Failure("protocol")

    def _run(self, key: str) -> None:
        """Run each line of that key to its end."""
        host, unit = self._host, self._unit
        usual = 0 if unit.type == "oneshot" and "Start" in key else DEFAULT_TIMEOUT
        timeout = unit.timeout("Stop" if "Stop" in key else "Start", usual)
        for line in unit.commands(key):
            variables, deadline = self._variables(key), host.clock.now + timeout if timeout else None
            try:
                process = host.processes.spawn(process_for(host, unit, line, variables))
            except SpawnError as error:
                host.processes.skip_pids(1)
                self._log(str(error), Priority.ERR)
                self._check(key, line, host.processes.last_pid, Exit(error.status))
                continue
            how = host.run_to_end(process, deadline)
            if deadline is not None and host.clock.now >= deadline:
                self._log(f"{self._name}: {_step(key)} operation timed out. Terminating.", Priority.WARNING)
                raise _Failure("timeout")
            self._check(key, line, process.pid, how)

    def _attempt(self, key: str) -> str:
        try:
            self._run(key)
        except _Failure as failure:
            return failure.result
        return "success"

    def _check(self, key: str, line: ExecLine, pid: int, how: Exit) -> None:
        is_main = key == "ExecStart" and self._unit.type == "oneshot"
        self._remember(key, line, pid, how)
        if is_main:
            self._set(pid=pid, exit=how)
        if (
            how != Exit()
            and not line.may_fail
            and not (is_main and self._is_listed("SuccessExitStatus", how))
        ):
            kind = "Main" if is_main else "Control"
            self._log(f"{self._name}: {kind} process exited, {describe_exit(how)}", Priority.WARNING)
            raise _Failure("signal" if how.signal else "exit-code")

    def _variables(self, key: str) -> dict[str, str]:
        try:
            variables = own_variables(self._host.fs, self._unit)
        except OSError as error:
            self._log(f"{self._name}: Failed to load environment files: {error.strerror}", Priority.ERR)
            self._log(f"{self._name}: Failed to run '{_step(key)}' task: {error.strerror}", Priority.WARNING)
            raise _Failure("resources") from None
        pid = self._state.pid
        return {"MAINPID": str(pid), **variables} if pid in self._host.processes else variables

    def _note_exit(self, how: Exit) -> str:
        """Of the main process. Returns the unit's result."""
        lines = self._unit.commands("ExecStart")[:1]
        self._set(exit=how)
        for line in lines if self._unit.type != "forking" else ():
            self._remember("ExecStart", line, self._state.pid, how)
        if how.by_oom_killer:
            killed = "A process of this unit has been killed by the OOM killer."
            self._log(f"{self._name}: {killed}", Priority.NOTICE)
        is_clean = how == Exit() or how.signal in _CLEAN_SIGNALS or self._is_listed("SuccessExitStatus", how)
        if not how.by_oom_killer and (is_clean or any(line.may_fail for line in lines)):
            return "success"
        self._log(f"{self._name}: Main process exited, {describe_exit(how)}", Priority.WARNING)
        return "oom-kill" if how.by_oom_killer else "signal" if how.signal else "exit-code"

    def _is_listed(self, key: str, how: Exit | None) -> bool:
        return how is not None and not how.signal and str(how.status) in self._unit.words(key)

    def _finish(self, result: str, *, may_restart: bool = True) -> None:
        host, unit = self._host, self._unit
        self._set(phase=UnitPhase.INACTIVE)
        for process in host.processes.of_unit(self._name):
            host.processes.remove(process.pid)
        cleaned_up = self._attempt("ExecStopPost")
        result = cleaned_up if result == "success" else result
        if result == "success":
            self._set(result=result, since=host.clock.now)
            self._log(f"{self._name}: Deactivated successfully.")
        else:
            self._fail(result)
        is_wanted = result in _RESTARTS_AFTER.get(unit.get("Restart"), ())
        if may_restart and is_wanted and not self._is_listed("RestartPreventExitStatus", self._state.exit):
            wait = max(1, unit.seconds("RestartSec", 1))
            self._set(phase=UnitPhase.RESTARTING, restart_at=host.clock.now + wait)

    def _fail(self, result: str) -> None:
        crashes = self._state.crashes + 1
        self._set(phase=UnitPhase.FAILED, result=result, since=self._host.clock.now, crashes=crashes)
        self._log(f"{self._name}: Failed with result '{result}'.", Priority.WARNING)

    def _remember(self, key: str, line: ExecLine, pid: int, how: Exit) -> None:
        text = " ".join(line.argv)
        others = [each for each in self._state.commands if (each.key, each.line) != (key, text)]
        self._set(commands=(*others, FinishedCommand(key, text, pid, how)))

    @property
    def _state(self) -> UnitState:
        return self._host.systemd.state(self._name)

    def _set(self, **changes: Any) -> None:
        self._host.systemd.update(self._name, **changes)

    def _log(self, message: str, priority: Priority = Priority.INFO) -> None:
        self._host.systemd.log(self._name, message, priority)


def _step(key: str) -> str:
    """`start-pre` for ExecStartPre."""
    return key.removeprefix("Exec").replace("P", "-p").lower()
