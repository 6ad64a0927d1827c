"""touch"""

import re

from oncall_env.commands.options import UsageError, curly
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.timespec import parse_time
from oncall_env.common.times import format_time
from oncall_env.host.inodes import WRITE

_STAMP = re.compile(r"(\d\d)??(\d\d)?(\d\d)(\d\d)(\d\d)(\d\d)(?:\.(\d\d))?")


@command("touch", "a c|no-create d|date= f h|no-dereference m r|reference= t=", as_caller=True)
def touch(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    run.require_operands("file operand")
    moment, follow = _moment(run), "h" not in options
    for operand in run.operands:
        path = run.path(operand)
        with run.attempt(f"cannot touch '{operand}'"):
            if not fs.find(path, follow=follow):
                if "c" in options:
                    continue
                fs.open_for_writing(path)
            if follow:
                fs.access(path, fs.actor, WRITE)
            if "a" not in options or "m" in options:  # access times are not kept
                fs.retag(path, mtime=moment, follow=follow)


def _moment(run: Invocation) -> int:
    options, now = run.options, run.host.clock.now
    if "r" in options:
        if not (reference := run.host.fs.find(run.path(options.value("r")))):
            raise UsageError(f"failed to get attributes of '{options.value('r')}': No such file or directory")
        now = reference.mtime
    text = options.value("d", "now")
    if "t" in options:
        if not (stamp := _STAMP.fullmatch(options.value("t"))):
            raise UsageError(f"invalid date format {curly(options.value('t'))}")
        century, year, month, day, hour, minute, second = stamp.groups()
        year = f"{century or 20}{year or format_time(now, '%y')}"
        text = f"{year}-{month}-{day} {hour}:{minute}:{second or '00'}"
    if (moment := parse_time(text, now, days_start_at_midnight=False)) is None:
        raise UsageError(f"invalid date format {curly(text)}")
    return moment
