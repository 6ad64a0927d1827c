"""The values of a unit's settings, as systemd parses them."""

import re

from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.kernel import DEFAULT_FD_LIMIT
from oncall_env.host.unit_calendar import parse_calendar

TIMER_KEYS = frozenset(
    {"OnCalendar", "OnActiveSec", "OnBootSec", "OnStartupSec", "OnUnitActiveSec", "OnUnitInactiveSec"}
)
_MOST_FILES = 1_048_576  # the kernel's fs.nr_open
_SECONDS = {
    name: seconds
    for names, seconds in {
        "us usec": 1e-6,
        "ms msec": 0.001,
        "s sec second seconds": 1,
        "m min minute minutes": MINUTE,
        "h hr hour hours": HOUR,
        "d day days": DAY,
        "w week weeks": 7 * DAY,
        "M month months": 2_629_800,
        "y year years": 31_557_600,
    }.items()
    for name in names.split()
}
_QUANTITY = re.compile(r"([0-9]{1,15}+(?:\.[0-9]{1,9}+)?+) *+([a-zA-Z]*+) *+")
_QUANTITIES = re.compile(rf"(?:{_QUANTITY.pattern}){{1,9}}")
_BYTES = {unit: 1024**power for power, unit in enumerate("BKMGTP")}
_PERCENT = re.compile(r"(100|[0-9]{1,2}(\.[0-9]{1,2})?)%")
_FILES = re.compile(r"([0-9]{1,12}|infinity)(?::([0-9]{1,12}|infinity))?")
_TYPES = ("simple", "exec", "forking", "oneshot", "dbus", "notify", "idle")
_RESTARTS = ("no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog")


def _sum_of(text: str, units: dict[str, float] | dict[str, int], scale: int = 1) -> int | None:
    parts = _QUANTITY.findall(text) if _QUANTITIES.fullmatch(text) else []
    if not parts or any(unit and unit not in units for _, unit in parts):
        return None
    return int(sum(float(number) * (units.get(unit, 1) * scale) for number, unit in parts))


def time_span(text: str, per_second: int = 1) -> int | None:
    """The whole seconds, or parts of one, in a span such as `1min 30s`."""
    return _sum_of(text, _SECONDS, per_second)


def memory_size(text: str, total: int) -> int:
    """The bytes that a unit's setting stands for on a host with `total`; 0 for no limit."""
    if percent := _PERCENT.fullmatch(text):
        return int(float(percent[1]) * total / 100)
    return _sum_of(text, _BYTES) or 0


def fd_limit(setting: str) -> int:
    """Of `soft:hard`, the hard one: Node raises its soft limit to it."""
    if not _FILES.fullmatch(setting):
        return DEFAULT_FD_LIMIT
    hard = setting.rpartition(":")[2]
    return _MOST_FILES if hard == "infinity" else min(int(hard), _MOST_FILES)


def complaint_about(key: str, value: str) -> str | None:
    """Why systemd ignores this assignment, and keeps the value from before."""
    match key:
        case "LimitNOFILE" if not _FILES.fullmatch(value):
            return f"Failed to parse resource value, ignoring: {value}"
        case "LimitNOFILE" if fd_limit(value.partition(":")[0]) > fd_limit(value):
            return f"Soft resource limit chosen higher than hard limit, ignoring: {value}"
        case "MemoryMax" | "MemoryHigh" if value not in ("", "infinity") and not memory_size(value, 2**40):
            if _sum_of(value.removesuffix("%"), _BYTES) == 0:
                return f"Memory limit '{value}' out of range, ignoring."
            return f"Invalid memory limit '{value}', ignoring: Invalid argument"
        case "Type" if value not in _TYPES:
            return f"Failed to parse service type, ignoring: {value}"
        case "Restart" if value not in _RESTARTS:
            return f"Failed to parse service restart specifier, ignoring: {value}"
        case "RestartSec" | "StartLimitIntervalSec" if value != "infinity" and time_span(value) is None:
            return f"Failed to parse sec value, ignoring: {value}"
        case "OnCalendar" if value and not parse_calendar(value):
            return f"Failed to parse calendar specification, ignoring: {value}"
        case _ if key in TIMER_KEYS - {"OnCalendar"} and value and time_span(value) is None:
            return f"Failed to parse timer value, ignoring: {value}"
    return None
