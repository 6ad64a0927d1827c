"""The files of /proc that describe disks and mounts."""

from collections.abc import Callable
from typing import NamedTuple

from oncall_env.common.units import KB, MB
from oncall_env.host.load import DiskTraffic, LoadSinceBoot
from oncall_env.host.machine import Host
from oncall_env.host.procfs.devices import device_number, disk_of, volume_number

_SECTOR = 512
_READ_AT_BOOT = 640 * MB


class DiskTotals(NamedTuple):
    """Since the boot."""

    reads: int
    sectors_read: int
    reading_ms: int
    writes: int
    sectors_written: int
    writing_ms: int


def disk_totals(host: Host) -> dict[str, DiskTotals]:
    """By the path of each disk and partition, as if they had always been as busy as now."""
    up = host.clock.now - host.booted
    totals: dict[str, DiskTotals] = {}
    for volume, rate in LoadSinceBoot(host).disks().items():
        all_of_it = DiskTraffic(_READ_AT_BOOT + rate.read * up, rate.written * up)
        reads, writes = int(all_of_it.reads), int(all_of_it.writes)
        figures = DiskTotals(
            reads, all_of_it.read // _SECTOR, reads, writes, all_of_it.written // _SECTOR, writes
        )
        totals |= dict.fromkeys((disk_of(volume.source), volume.source), figures)
    return totals


def _statistics(host: Host) -> str:
    return "".join(
        "{:4} {:7} ".format(*device_number(device))
        + f"{device.removeprefix('/dev/')} {one.reads} 0 {one.sectors_read} {one.reading_ms} {one.writes} 0 "
        + f"{one.sectors_written} {one.writing_ms} 0 {busy} {busy} 0 0 0 0 0 0\n"
        for device, one in disk_totals(host).items()
        for busy in [one.reading_ms + one.writing_ms]
    )


def _partitions(host: Host) -> str:
    disks = [volume for volume in host.fs.volumes.values() if volume.survives_reboot]
    sizes = {device: disk.size for disk in disks for device in (disk_of(disk.source), disk.source)}
    return "major minor  #blocks  name\n\n" + "".join(
        "{:4}  {:7} {:10} {}\n".format(*device_number(device), size // KB, device.removeprefix("/dev/"))
        for device, size in sizes.items()
    )


def mounts(host: Host) -> str:
    return "".join(f"{v.source} {v.mountpoint} {v.fstype} {v.options} 0 0\n" for v in host.fs.mounts())


def mount_details(host: Host) -> str:
    return "".join(
        f"{21 + index} {21 if index else 1} {':'.join(map(str, volume_number(v)))} / {v.mountpoint} "
        f"{v.options} shared:{1 + index} - {v.fstype} {v.source} {v.options[:2]}\n"
        for index, v in enumerate(host.fs.mounts())
    )


def _types(host: Host) -> str:
    kinds = {volume.fstype: volume.survives_reboot for volume in host.fs.volumes.values()}
    return "".join(f"{'' if on_disk else 'nodev'}\t{name}\n" for name, on_disk in kinds.items())


FILES: dict[str, Callable[[Host], str]] = {
    "diskstats": _statistics,
    "filesystems": _types,
    "mounts": mounts,
    "partitions": _partitions,
}
