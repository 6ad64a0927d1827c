"""Listing and fetching a guest's files."""

import io
import tarfile
from collections.abc import Iterable
from shlex import join, quote
from typing import NamedTuple

from oncall_env.host.inodes import FileType
from oncall_env.twin.guest.machine import CHANGES_TO_USR, Guest, GuestLost

_KINDS = {"f": FileType.FILE, "d": FileType.DIRECTORY, "l": FileType.SYMLINK}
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
    places = f"/ {quote(data_mount)} {CHANGES_TO_USR} /run/*.pid"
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


def checksums(guest: Guest, paths: list[str]) -> dict[str, str]:
    """Of large files. That of a compressed one is of what it holds."""
    script = f"""for file in {join(paths)}; do case $file in
        *.gz) zcat -- "$file" | head -c 1G | cksum ;;
        *) timeout 10 cksum < "$file" || echo ;;
    esac; done"""
    return dict(zip(paths, guest.run(script).splitlines(), strict=False)) if paths else {}
