"""The journal's output modes, which journalctl and `systemctl status` share."""

import json
from bisect import bisect_right

from oncall_env.commands.options import UsageError
from oncall_env.commands.services.wording import id128
from oncall_env.host.journal import KERNEL, JournalEntry, Priority
from oncall_env.host.machine import Host
from oncall_env.host.processes import INIT

PRIORITIES = {
    **{spelling: level for level in Priority for spelling in (level.name.lower(), str(int(level)))},
    "warn": Priority.WARNING,
    "error": Priority.ERR,
}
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


def fields(host: Host, entry: JournalEntry) -> dict[str, str]:
    found = {
        "__REALTIME_TIMESTAMP": f"{entry.time}000000",
        "_BOOT_ID": boot_id(host, boot_index(host, entry)),
        "_HOSTNAME": host.hostname,
        "PRIORITY": str(int(entry.priority)),
        "SYSLOG_IDENTIFIER": entry.identifier,
        "MESSAGE": entry.message,
    }
    if entry.unit == KERNEL:
        return found | {"_TRANSPORT": "kernel"}
    found["_PID"] = str(entry.pid)
    if entry.pid == INIT:
        return found | {"_TRANSPORT": "journal", "_SYSTEMD_UNIT": "init.scope", "UNIT": entry.unit}
    return found | {"_TRANSPORT": "stdout", "_SYSTEMD_UNIT": entry.unit}


def format_entries(host: Host, entries: list[JournalEntry], mode: str, *, hostname: bool = True) -> list[str]:
    """One text for each entry."""
    if pattern := _TIME_PATTERNS.get(mode):
        lines = [entry.line(host.hostname, pattern) for entry in entries]
        return lines if hostname else [line.replace(f" {host.hostname} ", " ", 1) for line in lines]
    if mode == "cat":
        return [entry.message for entry in entries]
    if mode == "json":
        return [json.dumps(fields(host, entry), separators=(",", ":")) for entry in entries]
    if mode == "json-pretty":
        return [json.dumps(fields(host, entry), indent="\t", separators=(",", " : ")) for entry in entries]
    raise UsageError(f"unsupported output format '{mode}'")
