"""show."""

import re

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.listings import related
from oncall_env.commands.services.systemctl.status import system_state
from oncall_env.commands.services.systemctl.units import Unit, look_up
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.procfs import backends
from oncall_env.host.procfs.kernel_settings import TASKS_MAX
from oncall_env.host.procfs.process_files import USUAL_SOFT_FD_LIMIT
from oncall_env.host.signals import SIGNAL_NAMES
from oncall_env.host.unit_calendar import parse_calendar
from oncall_env.host.unit_files import ExecLine, UnitFile, enablement, service_cgroup
from oncall_env.host.unit_lifecycle import DEFAULT_TIMEOUT
from oncall_env.host.unit_values import fd_limit, memory_size

_UNSET = "[not set]"
_RELATIONS = ("Requires", "Wants", "RequiredBy", "WantedBy", "Before", "After")
# Every property that is known here, in the order in which systemd prints them.
_ORDER = """
Unit TimersCalendar NextElapseUSecRealtime LastTriggerUSec Type Restart PIDFile NotifyAccess RestartUSec
TimeoutStartUSec TimeoutStopUSec WatchdogUSec RemainAfterExit MainPID ControlPID Result StatusText
Persistent UID NRestarts OOMPolicy ExecMainStartTimestamp ExecMainStartTimestampMonotonic
ExecMainExitTimestamp ExecMainPID ExecMainCode ExecMainStatus ExecStartPre ExecStart ExecStartPost
ExecReload ExecStop ExecStopPost Slice ControlGroup MemoryCurrent CPUUsageNSec TasksCurrent
CPUQuotaPerSecUSec MemoryHigh MemoryMax MemorySwapMax MemoryLimit TasksMax Environment EnvironmentFiles
UMask LimitCORE LimitNOFILE LimitNOFILESoft WorkingDirectory OOMScoreAdjust Nice StandardOutput
StandardError SyslogIdentifier User Group PrivateTmp ProtectHome ProtectSystem NoNewPrivileges KillMode
KillSignal Id Names Requires Wants BindsTo PartOf RequiredBy WantedBy Conflicts Before After Triggers
TriggeredBy RequiresMountsFor Documentation Description LoadState ActiveState SubState FragmentPath
DropInPaths UnitFileState StateChangeTimestamp InactiveExitTimestamp ActiveEnterTimestamp
ActiveEnterTimestampMonotonic InactiveEnterTimestamp CanReload NeedDaemonReload StartLimitIntervalUSec
StartLimitBurst InvocationID
""".split()  # noqa: SIM905
# Settings that are shown as they were written, with what holds where they were not.
_DEFAULTS = {
    **dict.fromkeys(("User", "Group", "WorkingDirectory", "SyslogIdentifier", "PIDFile"), ""),
    **dict.fromkeys(("Restart", "ProtectHome", "ProtectSystem"), "no"),
    **dict.fromkeys(("OOMScoreAdjust", "Nice"), "0"),
    "StartLimitBurst": "5",
    "StandardOutput": "journal",
    "StandardError": "inherit",
    "KillMode": "control-group",
    "OOMPolicy": "stop",
    "UMask": "0022",
    "LimitCORE": "infinity",
    "TasksMax": str(TASKS_MAX),
}
_FLAGS = ("RemainAfterExit", "PrivateTmp", "NoNewPrivileges")
_WORD_LISTS = ("Environment", "BindsTo", "PartOf", "RequiresMountsFor")
_SIZES = ("MemoryMax", "MemoryHigh", "MemoryLimit", "MemorySwapMax")
_COMMANDS = ("ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost")


def _yes(condition: object) -> str:
    return "yes" if condition else "no"


def _command(line: ExecLine) -> str:
    return f"{{ path={line.argv[0]} ; argv[]={' '.join(line.argv)} ; ignore_errors={_yes(line.may_fail)} }}"


def _limit(seconds: int) -> str:
    return wording.span(seconds) if seconds else "infinity"


def _of_a_service(host: Host, file: UnitFile) -> dict[str, str]:
    quota, signal = file.get("CPUQuota").removesuffix("%"), file.get("KillSignal", "TERM").removeprefix("SIG")
    return {
        **{key: file.get(key, default) for key, default in _DEFAULTS.items()},
        **{key: _yes(file.flag(key)) for key in _FLAGS},
        **{key: " ".join(file.words(key)) for key in _WORD_LISTS},
        **{key: str(memory_size(file.get(key), host.hardware.memory) or "infinity") for key in _SIZES},
        **{key: f"\n{key}=".join(map(_command, file.commands(key))) for key in _COMMANDS},
        "Type": file.get("Type", file.type) if file.sources else "",
        "NotifyAccess": file.get("NotifyAccess", "main" if file.type == "notify" else "none"),
        "EnvironmentFiles": " ".join(
            f"{path.removeprefix('-')} (ignore_errors={_yes(path.startswith('-'))})"
            for path in file.words("EnvironmentFile")
        ),
        "RestartUSec": wording.span(seconds) if (seconds := file.seconds("RestartSec", 0)) else "100ms",
        "TimeoutStartUSec": _limit(file.timeout("Start", DEFAULT_TIMEOUT * (file.type != "oneshot"))),
        "TimeoutStopUSec": _limit(file.timeout("Stop", DEFAULT_TIMEOUT)),
        "WatchdogUSec": wording.span(file.seconds("WatchdogSec", 0)),
        "CPUQuotaPerSecUSec": wording.precise_span(int(quota) / 100).replace(".000", "")
        if re.fullmatch("[0-9]{1,5}", quota)
        else "infinity",
        "KillSignal": next((str(number) for number, name in SIGNAL_NAMES.items() if name == signal), signal),
        "LimitNOFILE": str(fd_limit(file.get("LimitNOFILE"))),
        "LimitNOFILESoft": str(fd_limit(file.get("LimitNOFILE", str(USUAL_SOFT_FD_LIMIT)).partition(":")[0])),
        "Slice": service_cgroup(file.name).split("/")[-2],
        "TriggeredBy": " ".join(
            name for name, timer in host.timers.running().items() if timer.triggers == file.name
        ),
    }


def _of_a_timer(host: Host, file: UnitFile) -> dict[str, str]:
    due, last = host.timers.due.get(file.name, NEVER), host.timers.last_elapse(file)
    upcoming = wording.timestamp(due) if due < NEVER else ""
    calendars = map(parse_calendar, file.settings.get("OnCalendar", ()))
    return {
        "Unit": file.triggers,
        "Triggers": file.triggers,
        "TimersCalendar": " ".join(
            f"{{ OnCalendar={each} ; next_elapse={upcoming or '(null)'} }}" for each in calendars
        ),
        "NextElapseUSecRealtime": upcoming,
        "LastTriggerUSec": wording.timestamp(last) if last else "",
        "Persistent": _yes(file.flag("Persistent")),
    }


def _of_any_file(host: Host, file: UnitFile) -> dict[str, str]:
    return {
        "Documentation": " ".join(f'"{each}"' for each in file.words("Documentation")),
        "Conflicts": " ".join([*file.words("Conflicts"), "shutdown.target"]),
        "StartLimitIntervalUSec": wording.span(file.seconds("StartLimitIntervalSec", 10)),
        "CanReload": _yes(file.get("ExecReload")),
        "FragmentPath": file.sources[0][0] if file.sources else "",
        "DropInPaths": " ".join(path for path, _ in file.sources[1:]),
        "UnitFileState": enablement(host.fs, file.name).replace("not-found", ""),
        "NeedDaemonReload": _yes(host.systemd.changed_on_disk(file.name)),
    }


def _running(host: Host, unit: Unit) -> dict[str, str]:
    state, members = unit.state, backends.members(host, unit.name)
    since = wording.timestamp(state.since) if state.since else ""
    started = wording.timestamp(state.started) if state.started else since
    since_boot = str((state.started - host.booted + 2) * 10**6 if state.started else 0)
    how, main = state.exit, host.systemd.main_process(unit.name)
    return {
        "Id": unit.name,
        "Names": unit.name,
        "Description": unit.description,
        "LoadState": unit.load,
        "ActiveState": state.phase,
        "SubState": unit.sub_state,
        "Result": state.result,
        "MainPID": str(main.pid if main else 0),
        "ControlPID": "0",
        "StatusText": "",
        "InvocationID": main.env.get("INVOCATION_ID", "") if main else "",
        **dict.fromkeys(("ExecMainStartTimestampMonotonic", "ActiveEnterTimestampMonotonic"), since_boot),
        "UID": str(host.accounts.uid(main.user)) if main and unit.file and unit.file.get("User") else _UNSET,
        "NRestarts": str(state.restarts),
        "ExecMainPID": str(state.pid),
        "ExecMainCode": "0" if how is None else "2" if how.signal else "1",  # waitid's CLD_KILLED, CLD_EXITED
        "ExecMainStatus": str(how.signal or how.status) if how else "0",
        "ExecMainStartTimestamp": started,
        "ExecMainExitTimestamp": since if how else "",
        "InactiveExitTimestamp": started,
        "ActiveEnterTimestamp": started,
        "InactiveEnterTimestamp": "" if unit.is_active else since,
        "StateChangeTimestamp": since,
        "ControlGroup": units.control_group(host, unit.name) if members else "",
        "MemoryCurrent": str(sum(member.rss(host.clock.now) for member in members)) if members else _UNSET,
        "CPUUsageNSec": str(int(units.cpu_seconds(host, unit.name) * 1000) * 10**6) if members else _UNSET,
        "TasksCurrent": str(sum(member.threads for member in members)) if members else _UNSET,
    }


def _properties(host: Host, name: str, wanted: list[str]) -> dict[str, str]:
    unit = look_up(host, name)
    file = unit.file or UnitFile(name, (), {}, ())
    # Relations read every other unit, so they are worked out only when asked for.
    relations = {
        key: " ".join(related(host, name, key)) for key in _RELATIONS if key in (wanted or _RELATIONS)
    }
    own = (_of_a_timer if unit.type == "timer" else _of_a_service)(host, file)
    table = _running(host, unit) | _of_any_file(host, file) | own | relations
    return {key: table[key] for key in _ORDER if key in table}


def show(run: Invocation, words: list[str]) -> None:
    wanted = units.listed(run, "p") + units.listed(run, "P")
    bare = "value" in run.options or "P" in run.options
    tables = [_properties(run.host, name, wanted) for name in units.expand(run.host, words)]
    if not words:
        tables = [{"Version": wording.VERSION.partition("(")[2][:-1], "SystemState": system_state(run.host)}]
    for index, table in enumerate(tables):
        run.write("\n" if index else "")
        for key in table:
            if key in wanted or (not wanted and (table[key] or "a" in run.options)):
                run.print(table[key] if bare else f"{key}={table[key]}")
    # The rest has been printed, so that one property that we lack does not cost the whole answer.
    if lacking := [key for key in wanted if tables and key not in (_ORDER if words else tables[0])]:
        raise UsageError(f"unsupported property '{','.join(lacking)}'")
