"""Commands that report again and again, while simulated time passes."""

import math
from collections.abc import Iterator

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import format_time
from oncall_env.common.units import HOUR
from oncall_env.host.kernel import KERNEL_RELEASE
from oncall_env.host.machine import Host

ENDLESS_SAMPLES = 5  # nobody can press Ctrl-C
MOST_SAMPLES = 120
_LONGEST_RUN = 6 * HOUR


def samples(run: Invocation, interval: str, count: str | None) -> Iterator[int]:
    """Yield 0, 1, 2... with `interval` seconds between them. Without a count, it stops after a few."""
    try:
        seconds = float(interval)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise UsageError(f"failed to parse argument: '{interval}'")
    if count is not None and not (is_number(count) and int(count)):
        raise UsageError(f"failed to parse argument: '{count}'")
    total = ENDLESS_SAMPLES if count is None else int(count)
    if total > MOST_SAMPLES or seconds * total > _LONGEST_RUN:
        raise UsageError(f"at most {MOST_SAMPLES} reports, over at most {_LONGEST_RUN // HOUR} hours")
    return _paced(run, seconds, total)


def _paced(run: Invocation, seconds: float, total: int) -> Iterator[int]:
    start, deadline = run.host.clock.now, run.call.deadline
    for sample in range(total):
        due = start + int(sample * seconds)
        run.wait(due - run.host.clock.now)
        if sample and deadline is not None and due >= deadline:
            return
        yield sample


def samples_from_operands(run: Invocation, operands: list[str]) -> Iterator[int]:
    """For `[interval [count]]`."""
    if len(operands) > 2:
        raise UsageError(f"extra operand '{operands[2]}'")
    if not operands:
        return samples(run, "0", "1")
    return samples(run, operands[0], operands[1] if len(operands) > 1 else None)


def intervals(run: Invocation, operands: list[str]) -> Iterator[tuple[str, str]]:
    """Like `samples_from_operands`, but each report follows its interval. Yields its start and end."""
    reports = samples_from_operands(run, operands)  # refuses bad operands before anything is printed

    def spans() -> Iterator[tuple[str, str]]:
        start = run.host.clock.now
        run.wait(int(float(operands[0])) if operands else 0)
        for _ in reports:
            yield format_time(start, "%H:%M:%S"), format_time(run.host.clock.now, "%H:%M:%S")
            start = run.host.clock.now

    return spans()


def sysstat_banner(host: Host) -> str:
    date = format_time(host.clock.now, "%m/%d/%y")
    return f"Linux {KERNEL_RELEASE} ({host.hostname}) \t{date} \t_x86_64_\t({host.hardware.cores} CPU)"
