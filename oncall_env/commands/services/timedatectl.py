"""timedatectl."""

from oncall_env.commands.basics.time import set_clock
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.system_settings import print_aligned
from oncall_env.commands.services.systemctl import units
from oncall_env.common.times import format_time
from oncall_env.host.programs import timesync
from oncall_env.host.unit_files import read_unit

_SWITCH = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "on"), "enable"),
    **dict.fromkeys(("0", "no", "n", "false", "f", "off"), "disable"),
}
_POLL_SECONDS = 32


@command("timedatectl", "p|property= value a|all no-pager no-ask-password", reports=True)
def timedatectl(run: Invocation) -> None:
    match run.operands or ["status"]:
        case ["status"]:
            _status(run)
        case ["show"]:
            _show(run)
        case ["timesync-status"]:
            _timesync_status(run)
        case ["set-ntp", setting]:
            _set_ntp(run, setting)
        case ["set-time", _] if _is_active(run):
            units.complain(run, "Failed to set time: Automatic time synchronization is enabled")
        case ["set-time", time]:
            set_clock(run, time)
        case _:
            raise UsageError(f"unsupported operation '{' '.join(run.operands)}'")


def _can_sync(run: Invocation) -> bool:
    file = read_unit(run.host.fs, timesync.UNIT)
    return file is not None and not file.masked


def _is_active(run: Invocation) -> bool:
    return run.host.systemd.main_process(timesync.UNIT) is not None


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"


def _status(run: Invocation) -> None:
    now = format_time(run.host.clock.now, "%a %Y-%m-%d %H:%M:%S")
    facts = {
        "Local time": f"{now} UTC",
        "Universal time": f"{now} UTC",
        "RTC time": now,
        "Time zone": "Etc/UTC (UTC, +0000)",
        "System clock synchronized": _yes(_is_synchronised(run)),
        "NTP service": "active" if _is_active(run) else "inactive" if _can_sync(run) else "n/a",
        "RTC in local TZ": "no",
    }
    print_aligned(run, facts)


def _is_synchronised(run: Invocation) -> bool:
    """A machine with no time service, as the workstation is, has its time from the hypervisor."""
    return timesync.is_synchronised(run.host) or not run.host.outside.network


def _show(run: Invocation) -> None:
    now = format_time(run.host.clock.now, "%a %Y-%m-%d %H:%M:%S UTC")
    properties = {
        "Timezone": "Etc/UTC",
        "LocalRTC": "no",
        "CanNTP": _yes(_can_sync(run)),
        "NTP": _yes(_is_active(run)),
        "NTPSynchronized": _yes(_is_synchronised(run)),
        "TimeUSec": now,
        "RTCTimeUSec": now,
    }
    wanted = units.listed(run, "p")
    for key, value in properties.items():
        if key in wanted or not wanted:
            run.print(value if "value" in run.options else f"{key}={value}")


def _timesync_status(run: Invocation) -> None:
    host = run.host
    process = host.systemd.main_process(timesync.UNIT)
    if not (process and isinstance(process.program, timesync.TimeSync)):
        units.complain(run, "Failed to query server: Unit dbus-org.freedesktop.timesync1.service not found.")
        return
    server = process.program.server(host)
    name = server or next(iter(process.program.servers), "n/a")
    facts = {
        "Server": f"{host.outside.look_up(host.outside.time_server, 0) if server else 'n/a'} ({name})",
        "Poll interval": f"{_POLL_SECONDS}s (min: 32s; max 34min 8s)",
    }
    if server:
        offset = f"+{host.clock.lag}s" if host.clock.lag else f"+{host.clock.now * 37 % 900 + 20}us"
        facts |= {"Leap": "normal", "Version": "4", "Stratum": "2", "Offset": offset}
    facts["Packet count"] = str(1 + (host.clock.now - process.started) // _POLL_SECONDS if server else 0)
    print_aligned(run, facts)


def _set_ntp(run: Invocation, setting: str) -> None:
    if setting.lower() not in _SWITCH:
        units.complain(run, f"Failed to parse NTP setting '{setting}': Invalid argument")
    elif not _can_sync(run):
        units.complain(run, "Failed to set ntp: NTP not supported")
    else:
        argv = [_SWITCH[setting.lower()], "--quiet", "--now", timesync.UNIT]
        run.exit_code = run.execute(run.call._replace(name="systemctl", argv=argv))
