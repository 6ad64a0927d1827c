"""Listing and fetching a guest's files."""

import io
import re
import tarfile
from base64 import b64decode
from collections.abc import Iterable
from shlex import join, quote
from typing import NamedTuple

from oncall_env.host.inodes import FileType
from oncall_env.twin.guest.machine import CHANGES_TO_USR, Guest, GuestLost

_KINDS = {"f": FileType.FILE, "d": FileType.DIRECTORY, "l": FileType.SYMLINK}
START = 256  # bytes
_SUMMARY = f'echo "start:$(dd bs={START} count=1 iflag=fullblock status=none | base64 -w 0) $(cksum)"'
_FIELDS = ("%y", "%m", "%u", "%g", "%s", "%D:%i", "%C@", "%l", "%p")


class RealFile(NamedTuple):
    kind: FileType | None  # None for a device, a socket or a pipe; or, in /usr, for what was deleted
    mode: int
    owner: str
    group: str
    size: int
    inode: str
    changed: str  # when its contents or its mode last did
    target: str

    @property
    def access(self) -> tuple[int, str, str]:
        return self.mode, self.owner, self.group


def listing(guest: Guest, data_mount: str, unlisted: Iterable[str]) -> dict[str, RealFile]:
    """By path, parents first. Of /usr, only what is not the image's. `unlisted` are patterns of paths."""
    left_out = " -o ".join(f"-path {quote(pattern)}" for pattern in unlisted)
    format_ = quote("".join(f"{field}\\0" for field in _FIELDS))
    places = f"/ {quote(data_mount)} {CHANGES_TO_USR} /dev/shm /run/*.pid"
    words = guest.run(f"find {places} -xdev \\( {left_out} \\) -prune -o -printf {format_}").split("\0")
    files = {}
    try:
        for start in range(0, len(words) - 1, len(_FIELDS)):
            kind, mode, owner, group, size, inode, changed, target, path = words[start : start + len(_FIELDS)]
            path = f"/usr{path.removeprefix(CHANGES_TO_USR)}" if path.startswith(CHANGES_TO_USR) else path
            files[path] = RealFile(
                _KINDS.get(kind), int(mode, 8), owner, group, int(size), inode, changed, target
            )
    except ValueError as error:
        raise GuestLost("find does not work") from error
    if "/" not in files:
        raise GuestLost("find does not work")
    return dict(sorted(files.items()))


def contents(guest: Guest, paths: Iterable[str]) -> dict[str, bytes]:
    """Of those that are still there."""
    if not (names := "".join(f"{path}\0" for path in paths)):
        return {}
    packed = guest.read(
        "tar -cPf - --hard-dereference --no-recursion --null -T -", names.encode(errors="surrogateescape")
    )
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
            return {e.name: file.read() for e in archive if e.isfile() and (file := archive.extractfile(e))}
    except tarfile.TarError as error:
        raise GuestLost("tar does not work") from error


class Contents(NamedTuple):
    """Enough to tell what a file too large to fetch holds."""

    start: bytes
    size: int
    checksum: int


def summaries(guest: Guest, paths: list[str]) -> dict[str, list[Contents]]:
    """Of each file once it is decompressed, or of each member of an archive."""
    script = f"""for file in {join(paths)}; do echo file; case $file in
        *.tar | *.tar.* | *.tgz) timeout 20 tar -xf "$file" --to-command={quote(_SUMMARY)} ;;
        *.gz) timeout 20 zcat -- "$file" | {{ {_SUMMARY}; }} ;;
        *.xz) timeout 20 xzcat -- "$file" | {{ {_SUMMARY}; }} ;;
        *) timeout 20 sh -c {quote(_SUMMARY)} < "$file" ;;
    esac; done"""
    blocks = re.split("(?m)^file$", guest.run(script))[1:] if paths else []
    return {
        path: [
            Contents(start := b64decode(encoded), len(start) + int(rest), int(checksum))
            for encoded, checksum, rest in re.findall(r"^start:(\S*) (\d+) (\d+)$", block, re.MULTILINE)
        ]
        for path, block in zip(paths, blocks, strict=False)
    }
