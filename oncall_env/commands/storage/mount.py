"""mount, umount and mountpoint."""

import posixpath

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import items
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Verb
from oncall_env.host.fstab import FSTAB, Mount, disk_named, read_fstab
from oncall_env.host.inodes import FileType, Volume
from oncall_env.host.machine import Host

_FAILURE = 32
_FOR_MOUNT_ITSELF = ("defaults", "remount", "auto", "noauto", "nofail")
# Options that would change nothing that programs here can observe, and so are simply recorded.
_RECORDED = ("relatime", "noatime", "nodiratime", "discard", "nosuid", "nodev", "errors=remount-ro")


class _Refusal(Exception):
    """Why a filesystem cannot be mounted or unmounted."""


@command("mount", "a|all l|show-labels t|types= o|options= r|read-only w|rw m|mkdir v|verbose", reports=True)
def mount(run: Invocation) -> None:
    options, operands = run.options, run.operands
    asked = [*items(options.values("o")), *["ro"] * ("r" in options), *["rw"] * ("w" in options)]
    if len(operands) > 2 or (asked and not operands and "a" not in options):
        raise UsageError("bad usage\nTry 'mount --help' for more information.")
    if not operands and "a" not in options:
        for volume in run.host.fs.mounts():
            if volume.fstype in (items(options.values("t")) or [volume.fstype]):
                run.print(f"{volume.source} on {volume.mountpoint} type {volume.fstype} ({volume.options})")
        return
    for entry in _requested(run, remounting="remount" in asked):
        try:
            if "remount" in asked:
                _remount(run, entry.target, asked)
            else:
                _attach(run, entry, [*entry.options.split(","), *asked])
        except _Refusal as refusal:
            run.fail(f"{entry.target}: {refusal}.", _FAILURE)


def _requested(run: Invocation, *, remounting: bool) -> list[Mount]:
    paths = [
        word if word.startswith("UUID=") else posixpath.normpath(run.path(word)) for word in run.operands
    ]
    fstab = read_fstab(run.host)
    if not paths:
        present = {volume.mountpoint for volume in run.host.fs.mounts()}
        types = items(run.options.values("t"))
        return [
            entry
            for entry in fstab
            if (entry.target in present) == remounting
            and entry.at_boot
            and (not types or entry.fstype in types)
        ]
    if remounting or len(paths) == 2:
        return [Mount(paths[0], paths[-1], run.options.value("t", "auto"))]
    disk = disk_named(run.host, paths[0])
    listed = [e for e in fstab if paths[0] in e[:2] or (disk and disk == disk_named(run.host, e.source))]
    if not listed:
        raise UsageError(f"{run.operands[0]}: can't find in {FSTAB}.")
    return listed[:1]


def _attach(run: Invocation, entry: Mount, asked: list[str]) -> None:
    fs = run.host.fs
    if "m" in run.options:
        with run.attempt(entry.target, _FAILURE):
            fs.mkdir(entry.target, parents=True)
    directory = fs.find(entry.target)
    volume = disk_named(run.host, entry.source)
    if directory is None:
        raise _Refusal("mount point does not exist")
    if directory.kind is not FileType.DIRECTORY:
        raise _Refusal("mount point is not a directory")
    if entry.fstype not in ("auto", "ext4"):
        raise _Refusal(f"unsupported filesystem type '{entry.fstype}'")
    if volume is None and entry.source.startswith("UUID="):
        raise _Refusal(f"can't find {entry.source}")
    if volume is None and fs.find(entry.source) is None:
        raise _Refusal(f"special device {entry.source} does not exist")
    if volume is None:
        raise _Refusal(f"wrong fs type, bad option, bad superblock on {entry.source}")
    if volume in fs.mounts():
        raise _Refusal(f"{entry.source} already mounted on {volume.mountpoint}")
    options = _with_options("rw,relatime", asked)
    try:
        fs.mount(volume.name, entry.target)
    except OSError:
        raise _Refusal(f"{entry.source} already mounted or mount point busy") from None
    fs.volumes[volume.name] = fs.volumes[volume.name]._replace(options=options)
    if "v" in run.options:
        run.print(f"mount: {entry.source} mounted on {entry.target}.")


def _remount(run: Invocation, target: str, asked: list[str]) -> None:
    host, volume = run.host, _mounted_at(run.host, target)
    if volume is None:
        raise _Refusal(
            "mount point not mounted or bad option" if host.fs.find(target) else "mount point does not exist"
        )
    options = _with_options(volume.options, asked)
    written = {host.fs.inodes[file.inode].volume for process in host.processes for file in process.files}
    if options.startswith("ro") and volume.name in written:
        raise _Refusal("mount point is busy")
    if options != volume.options:
        host.fs.volumes[volume.name] = volume._replace(options=options)
        host.changes.record(Verb.MOUNT, volume.mountpoint)


def _with_options(present: str, asked: list[str]) -> str:
    access, *others = present.split(",")
    for option in asked:
        if option in ("ro", "rw"):
            access = option
        elif option in _RECORDED and option not in others:
            others = [*(other for other in others if {option, other} != {"noatime", "relatime"}), option]
        elif option not in (*_FOR_MOUNT_ITSELF, *others) and not option.startswith("x-"):
            raise UsageError(f"unsupported mount option '{option}'")
    return ",".join([access, *others])


def _mounted_at(host: Host, path: str) -> Volume | None:
    """By its mount point or its device."""
    real = host.fs.realpath(path) if host.fs.find(path) else path
    return next((volume for volume in host.fs.mounts() if real in (volume.mountpoint, volume.source)), None)


@command("umount", "v|verbose q|quiet f|force l|lazy")
def umount(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("bad usage\nTry 'umount --help' for more information.")
    for operand in run.operands:
        volume = _mounted_at(run.host, run.path(operand))
        if volume is None and "q" in run.options:
            run.exit_code = _FAILURE
        elif volume is None:
            exists = run.host.fs.find(run.path(operand))
            run.fail(f"{operand}: {'not mounted' if exists else 'no mount point specified'}.", _FAILURE)
        elif not _detach(run, volume):
            run.fail(f"{volume.mountpoint}: target is busy.", _FAILURE)
        elif "v" in run.options:
            run.warn(f"umount: {volume.mountpoint} unmounted")


def _detach(run: Invocation, volume: Volume) -> bool:
    fs = run.host.fs
    directories = [fs.find(path) for path in (run.call.cwd, *(process.cwd for process in run.host.processes))]
    lazily, is_entered = "l" in run.options, any(node and node.volume == volume.name for node in directories)
    if not volume.survives_reboot or (is_entered and not lazily):
        return False
    try:
        fs.unmount(volume.name, lazily=lazily)
    except OSError:
        return False
    return True


@command("mountpoint", "q|quiet", reports=True)
def mountpoint(run: Invocation) -> None:
    if len(run.operands) != 1:
        raise UsageError("bad usage\nTry 'mountpoint --help' for more information.")
    with run.attempt(operand := run.operands[0]):
        real = run.host.fs.realpath(run.path(operand))
        is_one = any(volume.mountpoint == real for volume in run.host.fs.mounts())
        run.write(f"{operand} is {'' if is_one else 'not '}a mountpoint\n" * ("q" not in run.options))
        run.exit_code = 0 if is_one else _FAILURE
