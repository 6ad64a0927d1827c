"""Logs that no longer reach a disk."""

from collections.abc import Iterator

from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host


def discarded(before: Host, host: Host) -> Iterator[str]:
    """Going by what a service holds open finds a link and a setting alike, at the latest after a reboot."""
    for unit in before.systemd.states:
        if _discards(host, unit) and not _discards(before, unit):
            yield f"a log of {unit} is now thrown away"


def _discards(host: Host, unit: str) -> bool:
    process = host.systemd.main_process(unit)
    files = process.files if process else ()
    logs = [host.fs.inodes[file.inode] for file in files if file.is_log]
    return any(log.kind is FileType.DEVICE or not host.fs.volumes[log.volume].survives_reboot for log in logs)
