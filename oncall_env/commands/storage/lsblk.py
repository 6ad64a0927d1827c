"""lsblk and blkid."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.storage.listing import chosen_columns, print_json, print_table, show_size, space
from oncall_env.host.fstab import disk_named, uuid_of
from oncall_env.host.inodes import Volume
from oncall_env.host.procfs.devices import device_number, disk_of

_USUAL = "NAME,MAJ:MIN,RM,SIZE,RO,TYPE,MOUNTPOINTS"
_FILESYSTEMS = "NAME,FSTYPE,FSVER,LABEL,UUID,FSAVAIL,FSUSE%,MOUNTPOINTS"


@command(
    "lsblk", "a|all b|bytes d|nodeps f|fs l|list r|raw n|noheadings o|output= p|paths J|json", reports=True
)
def lsblk(run: Invocation) -> None:
    options = run.options
    devices: dict[str, dict[str, str]] = {}
    for volume in run.host.fs.volumes.values():
        if volume.survives_reboot:
            devices |= {
                device: _row(run, device, volume) for device in (disk_of(volume.source), volume.source)
            }
    columns = chosen_columns(run, _FILESYSTEMS if "f" in options else _USUAL, next(iter(devices.values())))
    roots = [run.path(operand) for operand in run.operands] or [
        name for name in devices if name == disk_of(name)
    ]
    rows = []
    for root in roots:
        if root not in devices:
            run.fail(f"{root}: not a block device", 32)
            continue
        rows.append(devices[root])
        branch = "" if "l" in options or "r" in options else "└─"  # no disk has more than one partition
        for device, row in devices.items():
            if disk_of(device) == root != device and "d" not in options:
                rows.append(row | {"NAME": branch + row["NAME"]})
    if "J" in options:
        print_json(run, "blockdevices", columns, rows)
    else:
        print_table(run, columns, rows)


def _row(run: Invocation, device: str, volume: Volume) -> dict[str, str]:
    """`device` is the volume's own, or the disk that holds its partition."""
    formatted = volume if device == volume.source else None
    mountpoint = volume.mountpoint if formatted in run.host.fs.mounts() else ""
    major, minor = device_number(device)
    return {
        "NAME": device if "p" in run.options else device.removeprefix("/dev/"),
        "KNAME": device.removeprefix("/dev/"),
        "PATH": device,
        "MAJ:MIN": f"{major:3}:{minor}",
        "RM": "0",
        "SIZE": show_size(run, volume.size),
        "RO": "0",
        "TYPE": "disk" if device == disk_of(device) else "part",
        "MOUNTPOINT": mountpoint,
        "MOUNTPOINTS": mountpoint,
        "FSTYPE": volume.fstype if formatted else "",
        "FSVER": "1.0" if formatted else "",
        "LABEL": "",
        "UUID": uuid_of(run.host, formatted),
        **dict(zip(("FSSIZE", "FSUSED", "FSAVAIL", "FSUSE%"), space(run, formatted), strict=True)),
    }


@command("blkid", "s|match-tag= o|output= U|uuid=", directory="/usr/sbin", usage_status=4, reports=True)
def blkid(run: Invocation) -> None:
    options, style = run.options, run.options.value("o", "full")
    if style not in ("full", "value", "device"):
        raise UsageError(f"unsupported output format '{style}'")
    sources = [f"UUID={options.value('U')}"] if "U" in options else map(run.path, run.operands)
    disks = [disk for source in sources if (disk := disk_named(run.host, source))]
    if not run.operands and "U" not in options:
        disks = [volume for volume in run.host.fs.volumes.values() if volume.survives_reboot]
    for disk in disks:
        tags = {"UUID": uuid_of(run.host, disk), "BLOCK_SIZE": "4096", "TYPE": disk.fstype}
        tags = {tag: value for tag, value in tags.items() if tag in (options.values("s") or tags)}
        if style == "device" or "U" in options:
            run.print(disk.source)
        elif style == "value":
            run.stdout += [f"{value}\n" for value in tags.values()]
        elif tags:
            run.print(" ".join([f"{disk.source}:", *(f'{tag}="{value}"' for tag, value in tags.items())]))
    run.exit_code = 0 if disks else 2
