"""dmesg."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.journal_output import PRIORITIES
from oncall_env.commands.timespec import parse_time
from oncall_env.common.times import format_time
from oncall_env.host.journal import KERNEL, JournalEntry, Priority

_OPTIONS = (
    "T|ctime H|human e|reltime t|notime time-format= x|decode l|level= since= until= w|follow "
    "k|kernel L|color=? P|nopager"
)
_TIME_FORMATS = {"T": "ctime", "H": "reltime", "e": "reltime", "t": "notime"}


def _levels(text: str) -> set[Priority]:
    for name in text.split(","):
        if name not in PRIORITIES:
            raise UsageError(f"unknown level '{name}'")
    return {PRIORITIES[name] for name in text.split(",")}


def _time(run: Invocation, key: str, default: int) -> int:
    moment = parse_time(run.options.value(key), run.host.clock.now) if key in run.options else default
    if moment is None:
        raise UsageError(f'invalid time value "{run.options.value(key)}"')
    return moment


def _stamp(entry: JournalEntry, previous: int, booted: int, style: str) -> str:
    match style:
        case "raw":
            return f"[{entry.time - booted:12.6f}] "
        case "notime":
            return ""
        case "ctime":
            return format_time(entry.time, "[%a %b %e %H:%M:%S %Y] ")
        case "iso":
            return format_time(entry.time, "%Y-%m-%dT%H:%M:%S,000000+00:00 ")
        case "reltime" if entry.time // 60 == previous // 60:
            return f"[{entry.time - previous:+11.6f}] "
        case "reltime":
            return format_time(entry.time, "[%b%e %H:%M] ")
    raise UsageError(f"unknown time format: {style}")


@command("dmesg", _OPTIONS, reports=True)
def dmesg(run: Invocation) -> None:
    host, options = run.host, run.options
    levels = _levels(options.value("l")) if "l" in options else set(Priority)
    since, until = max(host.booted, _time(run, "since", 0)), _time(run, "until", 2**62)
    style = options.value("time-format") or _TIME_FORMATS.get(options.last_of(*_TIME_FORMATS) or "", "raw")
    if "w" in options and run.call.deadline is not None:
        run.wait(run.call.deadline - host.clock.now)
    previous = 0
    for entry in host.journal.entries(KERNEL):
        if since <= entry.time <= until and entry.priority in levels:
            level = entry.priority.name.lower().replace("warning", "warn")
            decoded = f"kern  :{level:6}: " if "x" in options else ""
            run.print(f"{decoded}{_stamp(entry, previous, host.booted, style)}{entry.message}")
            previous = entry.time
