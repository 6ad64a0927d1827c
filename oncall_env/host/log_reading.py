"""Reading services' logs without a shell: the journal, and what daemons write only to their files."""

from oncall_env.host.journal import KERNEL, JournalEntry, in_order
from oncall_env.host.machine import Host
from oncall_env.host.site import service_name


def _units(host: Host) -> set[str]:
    """The operator's session is no service, so what it logs cannot pass for a service's."""
    units = {entry.unit for entry in host.journal.written} | host.journal.history.keys()
    return {unit for unit in units if unit == KERNEL or unit.endswith(".service")}


def _entries(host: Host, units: set[str]) -> list[JournalEntry]:
    """A line that went to both places comes once."""
    journal, files = (
        [entry for unit in sorted(units) for entry in each.entries(unit) if not entry.is_operators]
        for each in (host.journal, host.log_files)
    )
    repeated = {(entry.unit, entry.message) for entry in journal} if files else set()
    return in_order([*journal, *(entry for entry in files if (entry.unit, entry.message) not in repeated)])


def log_names(host: Host) -> list[str]:
    """Every service that has logged, and the kernel."""
    return sorted(set(map(service_name, _units(host))))


def latest_lines(host: Host, name: str, count: int) -> list[str]:
    """The last `count` lines of one of the `log_names`."""
    entries = _entries(host, {unit for unit in _units(host) if service_name(unit) == name})
    return [entry.line(host.hostname) for entry in entries[-count:]]


def matching_lines(host: Host, keyword: str) -> list[str]:
    """The lines of all services that hold `keyword`, in upper or lower case, each after `[service]`."""
    wanted = keyword.casefold()
    lines = ((service_name(entry.unit), entry.line(host.hostname)) for entry in _entries(host, _units(host)))
    return [f"[{name}] {line}" for name, line in lines if wanted in line.casefold()]
