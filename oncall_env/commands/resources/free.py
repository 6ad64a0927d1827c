"""free, and swapon for a host that has no swap."""

from collections.abc import Callable

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import samples
from oncall_env.common.units import KB
from oncall_env.host.procfs.system import meminfo

_POWERS = {"b": 0, "k": 1, "m": 2, "g": 3, "tebi": 4, "kilo": 1, "mega": 2, "giga": 3, "tera": 4}


@command(
    "free",
    "b|bytes k|kibi m|mebi g|gibi tebi kilo mega giga tera h|human si w|wide l|lohi t|total v|committed "
    "s|seconds= c|count=",
    reports=True,
)
def free(run: Invocation) -> None:
    options = run.options
    if run.operands:
        raise UsageError(f"extra operand '{run.operands[0]}'")
    count = options.value("c") if "c" in options else None if "s" in options else "1"
    for sample in samples(run, options.value("s", "1"), count):
        if sample:
            run.print()
        _report(run, _scale(options))


def _report(run: Invocation, show: Callable[[int], str]) -> None:
    info = meminfo(run.host)
    total, unused, available = info["MemTotal"], info["MemFree"], info["MemAvailable"]
    buffers, cache = info["Buffers"], info["Cached"] + info["SReclaimable"]
    caches = {"buffers": buffers, "cache": cache} if "w" in run.options else {"buff/cache": buffers + cache}
    rows = {"Mem:": [total, total - available, unused, info["Shmem"], *caches.values(), available]}
    if "l" in run.options:
        rows |= {"Low:": [total, total - unused, unused], "High:": [0, 0, 0]}
    rows["Swap:"] = [0, 0, 0]
    if "t" in run.options:
        rows["Total:"] = rows["Mem:"][:3]
    if "v" in run.options:
        limit, committed = info["CommitLimit"], info["Committed_AS"]
        rows["Comm:"] = [limit, committed, limit - committed]
    run.print(
        " " * 8 + "".join(f"{name:>12}" for name in ("total", "used", "free", "shared", *caches, "available"))
    )
    for label, sizes in rows.items():
        run.print(f"{label:8}" + "".join(f"{show(size * KB):>12}" for size in sizes))


def _scale(options: Options) -> Callable[[int], str]:
    units = [key for key in _POWERS if key in options]
    if len(units) > 1:
        raise UsageError("Multiple unit options don't make sense.")
    unit = units[0] if units else "k"
    base = 1000 if "si" in options or unit in ("kilo", "mega", "giga", "tera") else 1024
    if "h" in options:
        return lambda size: _human(size, base)
    return lambda size: str(size // base ** _POWERS[unit])


def _human(size: int, base: int) -> str:
    """The smallest unit, and the most precision, that fit in three characters."""
    if len(str(size)) <= 3:
        return f"{size}B"
    for power, letter in enumerate("KMGT", start=1):
        scaled = size / base**power
        for number in (f"{scaled:.1f}", str(int(scaled))):
            if len(number) <= 3:
                return f"{number}{letter}{'i' if base == 1024 else ''}"
    return f"{size}B"


@command("swapon", "show=? s|summary a|all noheadings bytes", directory="/usr/sbin", reports=True)
def swapon(run: Invocation) -> None:
    for operand in run.operands:
        with run.attempt(f"cannot open {operand}", 255):
            run.host.fs.stat(run.path(operand))
            run.fail(f"{operand}: read swap header failed", 255)
