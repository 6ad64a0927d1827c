"""The journal's output modes, which journalctl and `systemctl status` share."""

import json
import posixpath
from bisect import bisect_right
from collections.abc import Sequence

from oncall_env.commands.options import UsageError
from oncall_env.commands.services.wording import id128
from oncall_env.common.times import format_time
from oncall_env.host.journal import KERNEL, JournalEntry, Priority
from oncall_env.host.machine import Host
from oncall_env.host.processes import INIT

PRIORITIES = {
    **{spelling: level for level in Priority for spelling in (level.name.lower(), str(int(level)))},
    "warn": Priority.WARNING,
    "error": Priority.ERR,
}
FACILITIES = {
    name: str(number)
    for number, name in enumerate(
        ("kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv")
    )
}
_FACILITY_OF = {KERNEL: "kern", "sshd": "auth", "CRON": "cron", "cron": "cron", "rsyslogd": "syslog"}
_TIME_PATTERNS = {
    "short": "%b %d %H:%M:%S",
    "short-precise": "%b %d %H:%M:%S.000000",
    "short-iso": "%Y-%m-%dT%H:%M:%S+0000",
    "short-iso-precise": "%Y-%m-%dT%H:%M:%S.000000+0000",
    "short-full": "%a %Y-%m-%d %H:%M:%S UTC",
}


def boot_index(host: Host, entry: JournalEntry) -> int:
    return max(0, bisect_right(host.journal.boots, entry.time) - 1)


def boot_id(host: Host, index: int) -> str:
    return id128(host.hostname, host.journal.boots[index])


def _program(host: Host, entry: JournalEntry) -> str:
    """Its own name, whatever it logs under."""
    unit = host.systemd.loaded.get(entry.unit)
    if entry.unit.endswith(".scope"):
        return "logger"
    if unit and entry.identifier == unit.get("SyslogIdentifier") and (lines := unit.commands("ExecStart")):
        return posixpath.basename(lines[0].argv[0])[:15]
    return entry.identifier.lower()


def _facility(entry: JournalEntry) -> str:
    if entry.unit.endswith(".scope"):
        return "user"
    return "authpriv" if entry.is_from_pam else _FACILITY_OF.get(entry.identifier, "daemon")


def fields(host: Host, entry: JournalEntry) -> dict[str, str]:
    found = {
        "__REALTIME_TIMESTAMP": f"{entry.time}000000",
        "_BOOT_ID": boot_id(host, boot_index(host, entry)),
        "_HOSTNAME": host.hostname,
        "PRIORITY": str(int(entry.priority)),
        "SYSLOG_FACILITY": FACILITIES[_facility(entry)],
        "SYSLOG_IDENTIFIER": entry.identifier,
        "MESSAGE": entry.message,
    }
    if entry.unit == KERNEL:
        return found | {"_TRANSPORT": "kernel"}
    unit = host.systemd.loaded.get(entry.unit) if entry.pid != INIT else None
    user = host.accounts.users.get(unit.get("User")) if unit else None
    found |= {"_PID": str(entry.pid), "_UID": str(user.uid if user else 0), "_COMM": _program(host, entry)}
    if entry.pid == INIT:
        return found | {"_TRANSPORT": "journal", "_SYSTEMD_UNIT": "init.scope", "UNIT": entry.unit}
    return found | {"_TRANSPORT": "stdout", "_SYSTEMD_UNIT": entry.unit}


def _in_another_form(host: Host, entry: JournalEntry, mode: str) -> str:
    if mode == "with-unit":
        unit = fields(host, entry).get("_SYSTEMD_UNIT", KERNEL)
        return entry._replace(identifier=unit).line(host.hostname, _TIME_PATTERNS["short-full"])
    since_boot = entry.time - host.journal.boots[boot_index(host, entry)]
    return entry.line(
        host.hostname, f"{entry.time}.000000" if mode == "short-unix" else f"[{since_boot:5}.000000]"
    )


def _verbose(entry: JournalEntry, found: dict[str, str]) -> str:
    cursor = f"b={found['_BOOT_ID']};t={int(found.pop('__REALTIME_TIMESTAMP')):x}"
    heading = f"{format_time(entry.time, '%a %Y-%m-%d %H:%M:%S')}.000000 UTC [{cursor}]"
    return "\n    ".join([heading, *(f"{key}={value}" for key, value in found.items())])


def format_entries(
    host: Host, entries: list[JournalEntry], mode: str, *, hostname: bool = True, only: Sequence[str] = ()
) -> list[str]:
    """One text for each entry. `only` names the fields that are wanted, where a mode shows fields."""

    def wanted(entry: JournalEntry) -> dict[str, str]:
        found = fields(host, entry).items()
        return {
            key: value
            for key, value in found
            if not only or key in (*only, "__REALTIME_TIMESTAMP", "_BOOT_ID")
        }

    if pattern := _TIME_PATTERNS.get(mode):
        lines = [entry.line(host.hostname, pattern) for entry in entries]
        return lines if hostname else [line.replace(f" {host.hostname} ", " ", 1) for line in lines]
    if mode in ("short-unix", "short-monotonic", "with-unit"):
        return [_in_another_form(host, entry, mode) for entry in entries]
    if mode == "verbose":
        return [_verbose(entry, wanted(entry)) for entry in entries]
    if mode == "cat" and only:
        return ["\n".join(value for key, value in wanted(entry).items() if key in only) for entry in entries]
    if mode == "cat":
        return [entry.message for entry in entries]
    if mode == "json":
        return [json.dumps(wanted(entry), separators=(",", ":")) for entry in entries]
    if mode == "json-pretty":
        return [json.dumps(wanted(entry), indent="\t", separators=(",", " : ")) for entry in entries]
    raise UsageError(f"unsupported output format '{mode}'")
