"""Reading services' logs without a shell."""

from oncall_env.host.journal import KERNEL
from oncall_env.host.machine import Host


def _is_a_service(unit: str) -> bool:
    """The operator's session is not, so what it logs cannot pass for a service's."""
    return unit == KERNEL or unit.endswith(".service")


def log_names(host: Host) -> list[str]:
    """Every service that has logged, and the kernel."""
    units = {entry.unit for entry in host.journal.written} | host.journal.history.keys()
    return sorted(unit.removesuffix(".service") for unit in units if _is_a_service(unit))


def latest_lines(host: Host, name: str, count: int) -> list[str]:
    """The last `count` journal lines of one of the `log_names`."""
    entries = host.journal.entries(f"{name}.service") or host.journal.entries(name)
    return [entry.line(host.hostname) for entry in entries[-count:]]


def matching_lines(host: Host, keyword: str) -> list[str]:
    """The lines of all services that hold `keyword`, in upper or lower case, each after `[service]`."""
    wanted = keyword.casefold()
    entries = (entry for entry in host.journal.entries() if _is_a_service(entry.unit))
    lines = ((entry.unit.removesuffix(".service"), entry.line(host.hostname)) for entry in entries)
    return [f"[{name}] {line}" for name, line in lines if wanted in line.casefold()]
