"""show."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.listings import related
from oncall_env.commands.services.systemctl.status import TASKS_MAX, system_state
from oncall_env.commands.services.systemctl.units import Unit, look_up
from oncall_env.host.machine import Host
from oncall_env.host.procfs.process_files import USUAL_SOFT_FD_LIMIT
from oncall_env.host.unit_files import UnitFile, enablement
from oncall_env.host.unit_values import fd_limit

_UNSET = "[not set]"
_RELATIONS = ("Requires", "Wants", "RequiredBy", "WantedBy", "Before", "After")
# Settings that are shown as they were written, with what holds where they were not.
_DEFAULTS = {
    "Type": "simple",
    "Restart": "no",
    "User": "",
    "Group": "",
    "WorkingDirectory": "",
    "SyslogIdentifier": "",
    "OOMScoreAdjust": "0",
    "StartLimitBurst": "5",
    "Documentation": "",
}
# Settings that no unit file on this host can change.
_FIXED = {
    "StandardOutput": "journal",
    "StandardError": "inherit",
    "KillMode": "control-group",
    "OOMPolicy": "stop",
    "MemoryHigh": "infinity",
    "MemoryLimit": "infinity",
    "MemorySwapMax": "infinity",
    "TasksMax": str(TASKS_MAX),
    **dict.fromkeys(("ExecStartPre", "ExecStartPost", "ExecStop", "BindsTo", "PartOf", "Conflicts"), ""),
}


def _span(seconds: int) -> str:
    minutes, rest = divmod(seconds, 60)
    return " ".join([f"{minutes}min"] * bool(minutes) + [f"{rest}s"] * bool(rest)) or "0"


def _command(words: list[str]) -> str:
    return f"{{ path={words[0]} ; argv[]={' '.join(words)} ; ignore_errors=no }}" if words else ""


def _configured(host: Host, file: UnitFile) -> dict[str, str]:
    return {
        **{key: file.get(key, default) for key, default in _DEFAULTS.items()},
        "ExecStart": _command(file.words("ExecStart")),
        "ExecReload": _command(file.words("ExecReload")),
        "Environment": " ".join(file.words("Environment")),
        "EnvironmentFiles": " ".join(
            f"{path.removeprefix('-')} (ignore_errors={'yes' if path.startswith('-') else 'no'})"
            for path in file.words("EnvironmentFile")
        ),
        "RestartUSec": _span(file.seconds("RestartSec", 0)) if file.get("RestartSec") else "100ms",
        "TimeoutStartUSec": _span(file.seconds("TimeoutStartSec", 90)),
        "TimeoutStopUSec": _span(file.seconds("TimeoutStopSec", 90)),
        "StartLimitIntervalUSec": _span(file.seconds("StartLimitIntervalSec", 10)),
        "MemoryMax": str(file.memory_max(host.hardware.memory) or "infinity"),
        "LimitNOFILE": str(fd_limit(file.get("LimitNOFILE"))),
        "LimitNOFILESoft": str(fd_limit(file.get("LimitNOFILE", str(USUAL_SOFT_FD_LIMIT)).partition(":")[0])),
        "CanReload": "yes" if file.get("ExecReload") else "no",
        "FragmentPath": file.sources[0][0] if file.sources else "",
        "DropInPaths": " ".join(path for path, _ in file.sources[1:]),
        "UnitFileState": enablement(host.fs, file.name).replace("not-found", ""),
        "NeedDaemonReload": "yes" if host.systemd.changed_on_disk(file.name) else "no",
    }


def _running(host: Host, unit: Unit) -> dict[str, str]:
    state, members = unit.state, host.processes.of_unit(unit.name)
    since = wording.timestamp(state.since) if state.since else ""
    started = wording.timestamp(state.started) if state.started else since
    how = state.exit
    return {
        "Id": unit.name,
        "Names": unit.name,
        "Description": unit.description,
        "LoadState": unit.load,
        "ActiveState": state.phase,
        "SubState": unit.sub_state,
        "Result": state.result,
        "MainPID": str(state.pid if host.systemd.main_process(unit.name) else 0),
        "NRestarts": str(state.restarts),
        "ExecMainPID": str(state.pid),
        "ExecMainCode": "0" if how is None else "2" if how.signal else "1",  # waitid's CLD_KILLED, CLD_EXITED
        "ExecMainStatus": str(how.signal or how.status) if how else "0",
        "ExecMainStartTimestamp": started,
        "ExecMainExitTimestamp": since if how else "",
        "ActiveEnterTimestamp": started,
        "InactiveEnterTimestamp": "" if unit.is_active else since,
        "StateChangeTimestamp": since,
        "ControlGroup": units.control_group(host, unit.name) if members else "",
        "MemoryCurrent": str(sum(member.rss(host.clock.now) for member in members)) if members else _UNSET,
        "TasksCurrent": str(sum(member.threads for member in members)) if members else _UNSET,
    }


def _properties(host: Host, name: str, wanted: list[str]) -> dict[str, str]:
    unit = look_up(host, name)
    file = unit.file or UnitFile(name, (), {}, ())
    # Relations read every other unit, so they are worked out only when asked for.
    relations = {
        key: " ".join(related(host, name, key)) for key in _RELATIONS if key in (wanted or _RELATIONS)
    }
    return _running(host, unit) | _configured(host, file) | relations | _FIXED


def show(run: Invocation, words: list[str]) -> None:
    wanted = units.listed(run, "p") + units.listed(run, "P")
    bare = "value" in run.options or "P" in run.options
    tables = [_properties(run.host, name, wanted) for name in units.expand(run.host, words)]
    if not words:
        tables = [{"Version": wording.VERSION.partition("(")[2][:-1], "SystemState": system_state(run.host)}]
    for index, table in enumerate(tables):
        run.write("\n" if index else "")
        for key in dict.fromkeys(wanted) or table:
            if key in table and (table[key] or wanted or "a" in run.options):
                run.print(table[key] if bare else f"{key}={table[key]}")
    # The rest has been printed, so that one property that we lack does not cost the whole answer.
    if lacking := [key for key in wanted if tables and key not in tables[0]]:
        raise UsageError(f"unsupported property '{','.join(lacking)}'")
