"""uptime, w, who, users and last: how long the host has been up, and who is on it."""

import re
from itertools import zip_longest

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.timespec import parse_time
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.kernel import KERNEL_RELEASE
from oncall_env.host.load import Load
from oncall_env.host.machine import Host
from oncall_env.host.power import REBOOT_SECONDS
from oncall_env.host.processes import Process

_LAST = "n|limit= x|system F|fulltimes w|fullnames R|nohostname i|ip a|hostlast s|since= help"
_BARE_COUNT = re.compile(r"-\d+")


def _logins(host: Host) -> list[Process]:
    return [host.processes[host.shell_pid]] if host.shell_pid in host.processes else []


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def uptime_line(load: Load) -> str:
    up = load.now - load.host.booted
    days, hours, minutes = up // DAY, up % DAY // HOUR, up % HOUR // MINUTE
    span = f"{_counted(days, 'day')}, " * bool(days) + (
        f"{hours:2}:{minutes:02}" if hours else f"{minutes} min"
    )
    averages = ", ".join(f"{average:.2f}" for average in load.averages())
    users = len(_logins(load.host))
    return f" {format_time(load.now, '%H:%M:%S')} up {span}, {users:2} user,  load average: {averages}"


@command("uptime", "p|pretty s|since V|version", reports=True)
def uptime(run: Invocation) -> None:
    if run.operands:
        raise UsageError(f"extra operand '{run.operands[0]}'")
    if "V" in run.options:
        run.print("uptime from procps-ng 4.0.2")
    elif "s" in run.options:
        run.print(format_time(run.host.booted, "%Y-%m-%d %H:%M:%S"))
    elif "p" in run.options:
        rest, parts = run.host.clock.now - run.host.booted, []
        for noun, length in (("week", 7 * DAY), ("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
            count, rest = divmod(rest, length)
            parts += [_counted(count, noun)] * bool(count)
        run.print(f"up {', '.join(parts) or '0 minutes'}")
    else:
        run.print(uptime_line(Load(run.host)))


@command("w", "h|no-header i|ip-addr", reports=True)
def w(run: Invocation) -> None:
    if "h" not in run.options:
        run.print(uptime_line(Load(run.host)))
        run.print("USER     TTY      FROM             LOGIN@   IDLE   JCPU   PCPU WHAT")
    doing = " ".join(["w", *run.call.argv])
    for shell in _logins(run.host):
        if not run.operands or shell.user in run.operands:
            run.print(
                f"{shell.user:8} {shell.tty:8} {run.host.hardware.bastion:16} "
                f"{format_time(shell.started, '%H:%M')}    0.00s  0.04s  0.00s {doing}"
            )


@command("who", "b|boot H|heading q|count m s|short u|users a|all r|runlevel", reports=True)
def who(run: Invocation) -> None:
    host, options, logins = run.host, run.options, _logins(run.host)
    if len(run.operands) not in (0, 2):  # any two mean `who am i`
        raise UsageError(f"extra operand '{run.operands[-1]}'")
    if "q" in options:
        run.print(f"{' '.join(shell.user for shell in logins)}\n# users={len(logins)}")
        return
    with_pids = "u" in options or "a" in options
    if "H" in options:
        run.print(f"NAME     LINE         TIME             {'IDLE          PID ' * with_pids}COMMENT")
    if "b" in options or "a" in options:
        run.print(f"         system boot  {format_time(host.booted, '%Y-%m-%d %H:%M')}")
    if "r" in options or "a" in options:
        run.print(f"         run-level 5  {format_time(host.booted, '%Y-%m-%d %H:%M')}")
    for shell in logins if with_pids or not options.last_of("b", "r") else []:
        since, pid = format_time(shell.started, "%Y-%m-%d %H:%M"), f"  .    {shell.ppid:10} " * with_pids
        run.print(f"{shell.user:8} {shell.tty:12} {since} {pid}({host.hardware.bastion})")


@command("users", reports=True)
def users(run: Invocation) -> None:
    for shell in _logins(run.host):
        run.print(shell.user)


@command("last lastb", None, reports=True)
def last(run: Invocation) -> None:
    """No login has failed, so lastb lists none."""
    host = run.host
    words = [f"-n{word[1:]}" if _BARE_COUNT.fullmatch(word) else word for word in run.call.argv]
    options = run.options = parse(_LAST, words)
    if "help" in options:
        run.print("Usage: last [-n COUNT] [-FiRwx] [USER...] [TTY...]")
        return
    full = "F" in options
    records = [(s.user, s.tty, host.hardware.bastion, s.started, "  still logged in") for s in _logins(host)]
    boots = host.journal.boots
    for booted, following in reversed(list(zip_longest(boots, boots[1:]))):
        ending = "  still running"
        if following:
            stopped = following - REBOOT_SECONDS
            ending = _ending(booted, stopped, full=full)
            if "x" in options:
                records.append(
                    (
                        "shutdown",
                        "system down",
                        KERNEL_RELEASE,
                        stopped,
                        _ending(stopped, following, full=full),
                    )
                )
        if "x" in options:
            records.append(("runlevel", "(to lvl 5)", KERNEL_RELEASE, booted, ending))
        records.append(("reboot", "system boot", KERNEL_RELEASE, booted, ending))
    wanted = [record for record in records if not run.operands or set(record[:2]) & set(run.operands)]
    if (since := parse_time(options.value("s", "@0"), host.clock.now)) is None:
        raise UsageError(f'invalid time value "{options.value("s")}"')
    wanted = [record for record in wanted if record[3] >= since and run.call.name == "last"]
    for user, line, origin, start, ending in wanted[: max(0, options.integer("n", 0)) or None]:
        place = "" if options.last_of("R", "a") else f"{origin:16} "
        ending = f"{ending:21} {origin}" if "a" in options else ending
        run.print(f"{user:8} {line:12} {place}{_date(start) if full else _date(start)[:16]} {ending}")
    run.print(f"\n{'wtmp' if run.call.name == 'last' else 'btmp'} begins {_date(boots[0])}")


def _date(time: int) -> str:
    return format_time(time, f"%a %b {int(format_time(time, '%d')):2} %H:%M:%S %Y")


def _ending(start: int, end: int, *, full: bool) -> str:
    days, rest = divmod(end - start, DAY)
    span = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02})"
    return f"- {_date(end) if full else format_time(end, '%H:%M')} {f'({days}+' if days else ' ('}{span}"


@command("lastlog", "u|user=", reports=True)
def lastlog(run: Invocation) -> None:
    host, wanted = run.host, run.options.value("u")
    if wanted and wanted not in host.accounts.users:
        raise UsageError(f"Unknown user or range: {wanted}")
    logins = {shell.user: shell for shell in _logins(host)}
    run.print(f"{'Username':16} {'Port':8} {'From':42} Latest")
    for name in [wanted] if wanted else host.accounts.users:
        if shell := logins.get(name):
            since = format_time(shell.started, "%a %b %e %T +0000 %Y")
            run.print(f"{name:16} {shell.tty:8} {host.hardware.bastion:42}{since}")
        else:
            run.print(f"{name:68}**Never logged in**")
