"""Reading /etc/fstab."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from oncall_env.common.rng import stream
from oncall_env.host.inodes import Volume
from oncall_env.host.machine import Host

FSTAB = "/etc/fstab"


class Mount(NamedTuple):
    """One entry of /etc/fstab."""

    source: str
    target: str
    fstype: str
    options: str = "defaults"

    @property
    def at_boot(self) -> bool:
        return "noauto" not in self.options.split(",")


def fstab_lines(host: Host) -> Iterator[list[str]]:
    """The fields of each line."""
    file = host.fs.find(FSTAB)
    for line in file.settings.decode(errors="replace").splitlines() if file else []:
        yield line.partition("#")[0].split()


def read_fstab(host: Host) -> list[Mount]:
    """The entries of /etc/fstab. A line with fewer than three fields is skipped."""
    return [Mount(*fields[:4]) for fields in fstab_lines(host) if len(fields) > 2]


def uuid_of(host: Host, volume: Volume | None) -> str:
    """The UUID of a disk's filesystem; empty for anything that is not a disk."""
    if volume is None or not volume.survives_reboot:
        return ""
    return str(UUID(int=stream(host.seed, "uuid", volume.name).getrandbits(128), version=4))


def disk_named(host: Host, source: str) -> Volume | None:
    """By its device, or as `UUID=...`."""
    disks = [volume for volume in host.fs.volumes.values() if volume.survives_reboot]
    source = source.replace("/dev/disk/by-uuid/", "UUID=")
    if source.startswith("UUID="):
        return next((disk for disk in disks if uuid_of(host, disk) == source[5:].strip('"')), None)
    return next((disk for disk in disks if disk.source == source), None)
