"""The verbs that start, stop and signal units."""

from collections.abc import Callable
from functools import partial

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.units import complain, look_up
from oncall_env.host.machine import Host
from oncall_env.host.signals import SIGNAL_NAMES, Signal
from oncall_env.host.unit_files import STARTABLE
from oncall_env.host.unit_state import UnitError, UnitPhase

_SIGNALS = {spelling: n for n, name in SIGNAL_NAMES.items() for spelling in (name, f"SIG{name}", str(n))}


def _signal_all(host: Host, pids: list[int], signal: int) -> None:
    for pid in pids:
        if pid in host.processes:  # one may have ended with its parent
            host.processes.signal(pid, signal)


def _start(host: Host, name: str) -> None:
    host.systemd.start(name)


def _stop(host: Host, name: str) -> None:
    host.systemd.stop(name)


def _restart(host: Host, name: str) -> None:
    host.systemd.restart(name)


def _reload(host: Host, name: str) -> None:
    host.systemd.reload(name)


def _reload_or_restart(host: Host, name: str) -> None:
    file = host.systemd.unit(name)
    reloads = file and file.get("ExecReload") and host.systemd.state(name).phase is UnitPhase.ACTIVE
    (_reload if reloads else _restart)(host, name)


def _if_running(job: Callable[[Host, str], None], host: Host, name: str) -> None:
    if host.systemd.state(name).is_up or not host.systemd.unit(name):
        job(host, name)


JOBS: dict[str, Callable[[Host, str], None]] = {
    "start": _start,
    "stop": _stop,
    "restart": _restart,
    "reload": _reload,
    "reload-or-restart": _reload_or_restart,
    **dict.fromkeys(("try-restart", "condrestart"), partial(_if_running, _restart)),
    **dict.fromkeys(("try-reload-or-restart", "force-reload"), partial(_if_running, _reload_or_restart)),
}


def _carry_out(host: Host, verb: str, name: str) -> None:
    if name.endswith(STARTABLE):
        JOBS[verb](host, name)
    elif look_up(host, name).load == "not-found":
        missing = "loaded" if verb == "stop" else "found"
        raise UnitError(f"Failed to {verb} {name}: Unit {name} not {missing}.", 5)
    elif verb == "stop" and name.startswith("session-"):
        _signal_all(host, [process.pid for process in host.processes.of_unit(name)], Signal.TERM)
    else:
        raise UnitError(
            f"Failed to {verb} {name}: Operation refused, only services and timers may be asked to {verb}.", 4
        )


def run_jobs(verb: str, run: Invocation, words: list[str]) -> None:
    """Real units that are named together start at once, and what an application needs is ready before it."""
    host, names = run.host, units.require(run, words)
    order = host.systemd.in_start_order(map(host.site.unit_behind, names))
    names.sort(key=lambda name: order.index(host.site.unit_behind(name)), reverse=verb == "stop")
    for name in names:
        units.warn_if_changed(run, name)
        try:
            _carry_out(run.host, verb, name)
            if "wait" in run.options and host.systemd.state(name).is_up:
                raise UsageError("unsupported option '--wait' for a unit that keeps running")
        except UnitError as error:
            refused = str(error).startswith("Failed to")
            if refused or "no-block" not in run.options:  # which does not wait to hear how a job went
                complain(run, str(error), run.exit_code or error.status)


def kill(run: Invocation, words: list[str]) -> None:
    spelling, whom = run.options.value("s", "TERM"), run.options.value("kill-whom", "all")
    if spelling.upper() not in _SIGNALS:
        raise UnitError(f"Failed to parse signal string {spelling}.")
    if whom not in ("main", "all"):
        raise UnitError(f"Failed to kill unit: Invalid who argument {whom}")
    for name in units.require(run, words):
        unit = look_up(run.host, name)
        pids = [p.pid for p in run.host.processes.of_unit(name) if whom == "all" or p.pid == unit.state.pid]
        if unit.load == "not-found" and not pids:
            complain(run, f"Failed to kill unit {name}: Unit {name} not loaded.")
        elif whom == "main" and not pids:
            complain(run, f"Failed to kill unit {name}: No main process to kill")
        _signal_all(run.host, pids, _SIGNALS[spelling.upper()])


def reset_failed(run: Invocation, words: list[str]) -> None:
    systemd = run.host.systemd
    run.host.changes.touches += 1
    for name in units.expand(run.host, words) if words else list(systemd.states):
        if name in systemd.states:
            systemd.reset_failed(name)
        elif look_up(run.host, name).load == "not-found":
            complain(run, f"Failed to reset failed state of unit {name}: Unit {name} not loaded.")


def daemon_reload(run: Invocation, words: list[str]) -> None:
    if words:
        raise UnitError("Too many arguments.")
    run.host.changes.touches += 1
    run.host.systemd.daemon_reload()
