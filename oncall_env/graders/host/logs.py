"""Which logs are rotated, and logs that no longer reach a disk."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from oncall_env.commands.services.logrotate_config import ConfigReader, expand
from oncall_env.commands.services.logrotate_rule import RotationRule
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host


def rotation_config(host: Host, path: str = "/etc/logrotate.conf") -> ConfigReader:
    """What logrotate makes of that file."""
    reader = ConfigReader(host.fs)
    reader.read(path)
    return reader


def logs_of(host: Host, rule: RotationRule) -> set[str]:
    """The files that its patterns match."""
    return {path for pattern in rule.patterns for path in expand(host.fs, pattern)}


def is_rotated(host: Host, path: str) -> bool:
    """Whether a rule takes in a file at that path, which need not be there yet."""
    patterns = (each for rule in rotation_config(host).rules for each in rule.patterns)
    return any(each.count("/") == path.count("/") and fnmatchcase(path, each) for each in patterns)


def is_held(host: Host, path: str) -> bool:
    """Whether a process has open the very file that is at that path."""
    node = host.fs.find(path)
    return node is not None and any(
        file.inode == node.number for each in host.processes for file in each.files
    )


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
