"""date, sleep and timeout, all on the simulated clock."""

import math
import re
from datetime import datetime

from oncall_env.commands.options import UsageError, curly, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.time_zones import GREENWICH, Zone, zone_named
from oncall_env.commands.timespec import parse_time
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.change_log import Verb

_EARLIEST, _LATEST = -(2**35), 2**37  # well within the years that Python has
_EFFORT_TO_CONVERT = 100
_TIMED_OUT = 124
_SLACK = MINUTE  # a time that is this little ahead is taken for the true one
_UNITS = {"": 1, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_ISO = {"date": "%F", "hours": "%FT%H%:z", "minutes": "%FT%R%:z", "seconds": "%FT%T%:z", "ns": "%FT%T,%N%:z"}
_RFC_3339 = {"date": "%F", "seconds": "%F %T%:z", "ns": "%F %T.%N%:z"}


@command("date", "d|date= f|file= r|reference= u|utc|universal R|rfc-email I|iso-8601=? rfc-3339= s|set=")
def date(run: Invocation) -> None:
    options = run.options
    if "s" in options:
        set_clock(run, options.value("s"))
    if run.operands and not run.operands[0].startswith("+"):
        raise UsageError(f"invalid date {curly(run.operands[0])}")
    if run.operands[1:]:
        raise UsageError(f"extra operand '{run.operands[1]}'")
    zone = GREENWICH if "u" in options else _zone(run.call.env.get("TZ", ""))
    with run.attempt(options.value("r") or options.value("f")):
        texts = [options.value("d", "now")]
        if "r" in options:
            texts = [f"@{run.host.fs.stat(run.path(options.value('r'))).mtime}"]
        elif "f" in options:
            texts = run.read_to_parse(options.value("f")).splitlines()
        for text in texts:
            run.spend(effort=_EFFORT_TO_CONVERT)
            _print_date(run, text, zone)


def _zone(name: str) -> Zone:
    if not (zone := zone_named(name)):
        raise UsageError(f"unsupported time zone '{name}'")
    return zone


def _print_date(run: Invocation, text: str, zone: Zone) -> None:
    own = re.match(r'TZ="([^"]*)"', text)
    written_in, rest = (_zone(own[1]), text[own.end() :]) if own else (zone, text)
    moment = parse_time(rest, run.host.clock.now, days_start_at_midnight=False, zone=written_in)
    if moment is None or not _EARLIEST < moment < _LATEST:
        run.fail(f"invalid date {curly(text)}")
        return
    fraction = re.search(r"(?:@\d+|:\d\d:\d\d)[.,](\d{1,9})", text)
    time = datetime.fromtimestamp(moment, zone.at(moment))
    run.print(_formatted(time, (fraction[1] if fraction else "").ljust(9, "0"), _pattern(run)))


def set_clock(run: Invocation, text: str) -> None:
    """Nothing on the host could bear time running backwards, as it would after any other change."""
    clock = run.host.clock
    if (moment := parse_time(text, clock.now, days_start_at_midnight=False)) is None:
        raise UsageError(f"invalid date {curly(text)}")
    if run.call.user.uid:
        raise UsageError("cannot set date: Operation not permitted")
    if not clock.now <= moment <= clock.true_time + _SLACK * bool(clock.lag):
        raise UsageError("unsupported: setting the clock back, or ahead of the true time")
    if step := min(moment, clock.true_time) - clock.now:
        run.host.changes.record(Verb.CONFIGURE, "the clock")
        clock.now, clock.lag = clock.now + step, clock.lag - step


def _pattern(run: Invocation) -> str:
    if run.operands:
        return run.operands[0][1:]
    if style := run.options.last_of("I", "rfc-3339"):
        precision = run.options.value(style) or "date"
        for name, pattern in (_ISO if style == "I" else _RFC_3339).items():
            if name.startswith(precision):
                return pattern
        raise UsageError(f"invalid argument '{precision}'")
    return "%a, %d %b %Y %T %z" if "R" in run.options else "%a %b %e %T %Z %Y"


def _formatted(time: datetime, nanoseconds: str, pattern: str) -> str:
    offset = time.strftime("%z")
    own = {
        "s": str(int(time.timestamp())),
        "q": str((time.month + 2) // 3),
        ":z": f"{offset[:3]}:{offset[3:]}",
    }
    own["::z"] = f"{own[':z']}:00"

    def field(match: re.Match[str]) -> str:
        if match[2] == "N":
            return nanoseconds[: int(match[1].strip("-_^") or 9)]
        if match[2] == "Z":
            return time.strftime("%Z")
        return own.get(match[2]) or time.strftime(match[0])

    return re.sub(r"%([-_^]?\d{0,2})(::?z|[a-zA-Z%])", field, pattern)


def duration(text: str) -> int:
    """Whole seconds, rounded up so that a loop around `sleep 0.5` gets somewhere. At most a day."""
    if text in ("inf", "infinity"):
        return DAY
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+)([smhd]?)", text)):
        raise UsageError(f"invalid time interval {curly(text)}")
    return math.ceil(min(DAY, float(match[1]) * _UNITS[match[2]]))


@command("sleep")
def sleep(run: Invocation) -> None:
    run.require_operands()
    run.wait(min(DAY, sum(map(duration, run.operands))))


@command("timeout", None, usage_status=125)
def timeout(run: Invocation) -> None:
    run.options = parse(
        "s|signal= k|kill-after= foreground preserve-status", run.call.argv, stop_at_operand=True
    )
    if len(run.operands) < 2:
        raise UsageError("missing operand")
    limit, name, *argv = run.operands
    deadline = run.call.deadline
    if seconds := duration(limit):
        deadline = min(deadline or 2**62, run.host.clock.now + seconds)
    run.exit_code = run.execute(run.call._replace(name=name, argv=argv, deadline=deadline))
    if run.stderr[-1].startswith(f"env: '{name}': "):  # which is how a subshell starts a command
        run.stderr[-1] = run.stderr[-1].replace("env:", "timeout: failed to run command", 1)
    if deadline is not None and run.host.clock.now >= deadline:
        run.exit_code = 143 if "preserve-status" in run.options else _TIMED_OUT
