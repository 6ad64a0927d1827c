"""stat"""

from oncall_env.commands.files.details import device_number, full_time, link_count, mode_text, raw_mode
from oncall_env.commands.files.template import print_template, unescape
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.rng import stable_hash
from oncall_env.host.inodes import BLOCK, FileType, Inode

_FILE = """\
  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F
Device: %Hd,%Ld\tInode: %-11i Links: %h
Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Access: %x
Modify: %y
Change: %z
 Birth: %w
"""
_FILE_TERSE = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n"
_VOLUME = """\
  File: "%n"
    ID: %-8i Namelen: %-7l Type: %T
Block size: %-10s Fundamental block size: %S
Blocks: Total: %-10b Free: %-10f Available: %a
Inodes: Total: %-10c Free: %d
"""
_VOLUME_TERSE = "%n %i %l %t %s %S %b %f %a %c %d\n"
_KINDS = {
    FileType.DIRECTORY: "directory",
    FileType.SYMLINK: "symbolic link",
    FileType.DEVICE: "character special file",
}
_MAGIC = {"ext4": "ef53", "proc": "9fa0", "sysfs": "62656572", "cgroup2": "63677270"}
_TYPE_NAMES = {"ext4": "ext2/ext3", "cgroup2": "cgroup2fs", "devtmpfs": "tmpfs"}


@command("stat", "c|format= printf= L|dereference f|file-system t|terse", reports=True, as_caller=True)
def stat(run: Invocation) -> None:
    options = run.options
    run.require_operands()
    if "printf" in options:
        template = unescape(options.value("printf"))
    elif "c" in options:
        template = f"{options.value('c')}\n"
    elif "f" in options:
        template = _VOLUME_TERSE if "t" in options else _VOLUME
    else:
        template = _FILE_TERSE if "t" in options else _FILE
    run.reports = "printf" not in options and "c" not in options
    for operand in run.operands:
        with run.attempt(f"cannot statx '{operand}'"):
            node = run.host.fs.stat(run.path(operand), follow="L" in options or "f" in options)
            if template is _FILE:
                run.print(f"  File: {operand}{f' -> {node.target}' if node.target else ''}")
            fields = (_volume_fields if "f" in options else _file_fields)(run, operand, node)
            print_template(run, template, fields.get)


def _file_fields(run: Invocation, name: str, node: Inode) -> dict[str, object]:
    fs, accounts = run.host.fs, run.host.accounts
    device = device_number(fs, node)
    return {
        "a": f"{node.mode:o}",
        "A": mode_text(node),
        "b": node.allocated // 512,
        "B": 512,
        "d": device,
        "D": f"{device:x}",
        "Hd": device >> 8,
        "Ld": device & 0xFF,
        "f": f"{raw_mode(node):x}",
        "F": _KINDS.get(node.kind, "regular file" if node.size else "regular empty file"),
        "g": accounts.gid(node.group),
        "G": node.group if node.group in accounts.groups else "UNKNOWN",
        "h": link_count(fs, node),
        "i": node.number,
        "m": fs.volumes[node.volume].mountpoint,
        "n": name,
        "N": f"'{name}' -> '{node.target}'" if node.target else f"'{name}'",
        "o": BLOCK,
        "s": node.size,
        "u": accounts.uid(node.owner),
        "U": node.owner if node.owner in accounts.users else "UNKNOWN",
        "w": "-",
        **dict.fromkeys("tTW", 0),
        **dict.fromkeys("xyz", full_time(node.mtime)),
        **dict.fromkeys("XYZ", node.mtime),
    }


def _volume_fields(run: Invocation, name: str, node: Inode) -> dict[str, object]:
    fs = run.host.fs
    volume = fs.volumes[node.volume]
    return {
        "a": fs.available(volume.name) // BLOCK,
        "b": volume.size // BLOCK,
        "c": volume.inode_limit,
        "d": max(0, volume.inode_limit - fs.inodes_used[volume.name]),
        "f": fs.available(volume.name, privileged=True) // BLOCK,
        "i": f"{stable_hash(run.host.hostname, volume.name):016x}",
        "l": 255,
        "n": name,
        "s": BLOCK,
        "S": BLOCK,
        "t": _MAGIC.get(volume.fstype, "1021994"),
        "T": _TYPE_NAMES.get(volume.fstype, volume.fstype),
    }
