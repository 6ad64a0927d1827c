"""Copying a simulated host's files to a guest, with real programs and certificates in place of its own."""

import io
import posixpath
import re
import tarfile
from collections.abc import Iterator, Mapping
from shlex import quote
from statistics import mode

from oncall_env.commands import system_image
from oncall_env.common.units import KB
from oncall_env.graders.host.differences.comparison import is_within, open_logs
from oncall_env.host import certificates
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.provision.surroundings import certificate_text
from oncall_env.host.unit_files import TRANSIENT_UNITS, WANTED_AT_BOOT
from oncall_env.twin import scale
from oncall_env.twin.authority import Authority
from oncall_env.twin.guest.machine import Guest
from oncall_env.twin.staging.programs import real_code

_ACCOUNT_FILES = ("/etc/passwd", "/etc/group", "/etc/shadow")
_NOT_COPIED = ("/dev", "/proc", "/sys", "/usr/lib", "/var/log/journal", *_ACCOUNT_FILES)
# Of what every simulated host starts with, the guest has Debian's own, apart from these.
_SIMULATORS_OWN = (
    *(proxy.folder for proxy in PROXIES.values()),
    "/etc/postgresql",
    "/etc/ssh",
    "/root",
    "/var/log/dpkg.log",
    WANTED_AT_BOOT,
)
_PEM_BLOCK = re.compile(rb"-----BEGIN .*?-----END [A-Z ]+-----\n", re.DOTALL)
_KINDS = {
    FileType.FILE: tarfile.REGTYPE,
    FileType.DIRECTORY: tarfile.DIRTYPE,
    FileType.SYMLINK: tarfile.SYMTYPE,
}
_FUNCTIONS = r"""
grow() { # a file, by so many bytes, with more of its last lines
  (($2 > 0)) || return 0
  if [ -s "$1" ] && ! grep -Iq . "$1"; then fallocate -o "$(stat -c %s "$1")" -l "$2" "$1"; return; fi
  lines=$(tail -n 30 "$1")
  yes "${lines:-working}" | head -c "$2" >> "$1"
  echo >> "$1"
}
fill() { for _ in 1 2 3; do grow "$1" $(($(stat -f -c '%a * %S' "$1") + 65536)); done; }
# Or its program could write on for a while, though the volume is full.
use_up_last_block() { [ ! -f "$1" ] || grow "$1" $((4095 - $(stat -c %s "$1") % 4096)); }
use_up_inodes() { # with more files like this one
  for ((n = $(stat -f -c %d "$1"); n > 0; n--)); do : > "$1$n" || break; done
  chown --reference="$1" "$1"?*; chmod --reference="$1" "$1"?*; touch -r "$1" "$1"?*
}
"""


def files_of(host: Host) -> dict[str, Inode]:
    """Those that a guest is given, parents first, with the deleted ones that a process holds open."""
    fs, found = host.fs, {}
    pending = [("", fs.inodes[fs.root])]
    while pending:
        path, node = pending.pop()
        if not _is_left_to_debian(path, node):
            found[path] = node
        for name, number in node.entries.items():
            if (below := f"{path}/{name}") not in (*_NOT_COPIED, host.site.data_directory):
                pending.append((below, fs.inodes[fs.mounted.get(number, number)]))
    held = {file.path: fs.inodes[file.inode] for process in host.processes for file in process.files}
    return found | {path: node for path, node in held.items() if not node.links and path not in found}


def _is_left_to_debian(path: str, node: Inode) -> bool:
    if is_within(path, "/run"):
        return not is_within(path, TRANSIENT_UNITS)
    installed = system_image().inodes.get(node.number)
    is_as_installed = installed and _without_entries(installed) == _without_entries(node)
    return bool(is_as_installed) and not is_within(path, *_SIMULATORS_OWN)


def file_with(data: bytes, size: int) -> Inode:
    """Contents that belong to no host yet."""
    return Inode(0, FileType.FILE, "", 0, "", "", 0, size, (data,))


class FileCopier:
    """Keeps a guest's files as a simulated host has them. `time_shift` is real time less simulated time."""

    def __init__(self, guest: Guest, authority: Authority, time_shift: int) -> None:
        self._guest, self._authority, self._time_shift = guest, authority, time_shift
        self._copied: dict[str, Inode] = {}
        self._logs: set[str] = set()
        self._grown: dict[str, int] = {}  # the simulated size that each large file stands for
        self._originals: dict[bytes, Inode] = {}  # by real contents, where those are not the simulator's
        self._issued: dict[bytes, bytes] = {}  # the real certificate for each simulated one

    def original_of(self, data: bytes) -> Inode | None:
        """The simulator's file for one of the guest's programs, keys or certificates."""
        if data in self._authority.issued and data not in self._originals:
            starts = self._authority.issued[data]
            text = certificate_text(self._host, int(starts) - self._time_shift).encode()
            return file_with(text, len(text))
        if data not in self._originals and len(blocks := _PEM_BLOCK.findall(data)) > 1:
            originals = [self.original_of(block) for block in blocks]
            if all(originals) and b"".join(blocks) == data:
                text = b"".join(original.data for original in originals if original)
                return file_with(text, len(text))
        return self._originals.get(data)

    def write(self, host: Host) -> list[str]:
        """Add, replace and remove what has changed, and return its paths. Programs write their own logs."""
        files = files_of(host)
        self._logs |= open_logs(host)
        gone = [path for path in self._copied if path not in files]
        changed = {
            path: node
            for path, node in files.items()
            if path not in self._copied
            or (_without_entries(node) != _without_entries(self._copied[path]) and path not in self._logs)
        }
        self._host, self._copied = host, files
        if gone or changed:
            removal = f"rm -rf -- {' '.join(map(quote, gone))}"
            # A log of Debian's keeps its place, since its program may have it open.
            self._guest.must(
                f"{removal}\ntar -xpf - -C / --overwrite --warning=no-timestamp", self._archive(host, changed)
            )
        return [*gone, *changed]

    def grow(self, host: Host) -> None:
        """Give the large files their size, fill the volumes that are full, and delete what was deleted."""
        self._guest.must("\n".join([_FUNCTIONS, *self._growth(host)]))

    def _growth(self, host: Host) -> Iterator[str]:
        fs, files = host.fs, {p: node for p, node in self._copied.items() if node.kind is FileType.FILE}
        growth = {
            p: node.size - self._grown.get(p, 0) for p, node in files.items() if node.size >= scale.BULK
        }
        for path, size in growth.items():
            self._grown[path] = files[path].size
            if not fs.available(files[path].volume) and size >= scale.BULK and path in self._logs:
                yield f"fill {quote(path)}"
                logs = (log for log in self._logs & files.keys() if files[log].volume == files[path].volume)
                yield from (f"use_up_last_block {quote(log)}" for log in sorted(logs))
            elif size >= scale.SIZE * KB:
                yield f"grow {quote(path)} {size // scale.SIZE}"
                yield f"touch -d @{files[path].mtime + self._time_shift} {quote(path)}"
        yield from (f"rm -f {quote(path)}" for path, node in files.items() if not node.links)
        for volume in fs.mounts():
            if volume.survives_reboot and fs.inodes_used[volume.name] >= volume.inode_limit:
                paths = [path for path, node in files.items() if node.volume == volume.name]
                fullest = mode(map(posixpath.dirname, paths))
                oldest = min((files[p].mtime, p) for p in paths if posixpath.dirname(p) == fullest)[1]
                yield f"use_up_inodes {quote(oldest)}"

    def _archive(self, host: Host, files: Mapping[str, Inode]) -> bytes:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path, node in files.items():
                entry, data = tarfile.TarInfo(f".{path}"), self._contents(host, node)
                entry.type, entry.mode, entry.size = _KINDS[node.kind], node.mode, len(data)
                entry.uname, entry.gname, entry.linkname = node.owner, node.group, node.target
                entry.mtime = node.mtime + self._time_shift
                archive.addfile(entry, io.BytesIO(data))
        return packed.getvalue()

    def _contents(self, host: Host, node: Inode) -> bytes:
        data = node.data
        if bundle := host.bundles.get(data):
            real = real_code(bundle, data)
        elif len(blocks := _PEM_BLOCK.findall(data)) > 1:  # a certificate with its key
            real = b"".join(self._contents(host, file_with(block, len(block))) for block in blocks)
        elif certificate := certificates.parse(data):
            if data not in self._issued:
                starts = certificate.starts + self._time_shift
                self._issued[data] = self._authority.issue(certificate.name, starts)
            real = self._issued[data]
        elif data.startswith(b"-----BEGIN PRIVATE KEY-----"):
            real = self._authority.private_key
        else:
            return data
        self._originals[real] = node
        return real


def _without_entries(node: Inode) -> Inode:
    return node._replace(entries={}, mtime=0) if node.kind is FileType.DIRECTORY else node
