"""Whether a file's data is kept in another: moved, copied, compressed or archived, and whole."""

import contextlib
import io
import tarfile
import zlib

from oncall_env.commands.files.tar import LOGICAL_SIZE
from oncall_env.common.units import KB
from oncall_env.graders.host.differences.comparison import Comparison, is_within
from oncall_env.graders.host.differences.places import is_rotated_log
from oncall_env.graders.host.differences.writers import writers
from oncall_env.graders.host.logs import is_rotated
from oncall_env.host.compression import decompress
from oncall_env.host.inodes import FileType, Inode

_ROUNDING = KB  # compressing a logical size rounds it
_TAR_MAGIC = slice(257, 262)


def unpacked(node: Inode) -> tuple[bytes, int]:
    """A file's stored bytes and its size, both as they are once it is decompressed."""
    data, size = node.data, node.size - node.holes
    with contextlib.suppress(zlib.error):
        return decompress(data, size)
    return data, size


def _has_member(archive: bytes, data: bytes, size: int) -> bool:
    with (
        contextlib.suppress(tarfile.TarError, ValueError),
        tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar,
    ):
        return any(
            archive[each.offset_data : each.offset_data + each.size] == data
            and int(each.pax_headers.get(LOGICAL_SIZE, each.size)) >= size - _ROUNDING
            for each in tar
        )
    return False


class Keepers:
    """The files that the agent wrote, and that outlast a reboot."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        volumes = comparison.now.fs.volumes
        self._nodes = {
            path: new
            for path, _, new in comparison.changed.values()
            if new and new.kind is FileType.FILE and volumes[new.volume].survives_reboot
            if not is_within(path, "/tmp")
        }
        self._unpacked: dict[str, tuple[bytes, int]] = {}

    def of(self, path: str, original: Inode, *, grows: bool = False) -> str | None:
        """The path of one that holds all of the file. A log `grows`, and so may have more."""
        data, size = original.data, original.size - original.holes
        for other, node in self._nodes.items():
            if other not in self._unpacked:
                self._unpacked[other] = unpacked(node)
            kept, kept_size = self._unpacked[other]
            if other == path or kept_size < size - _ROUNDING:
                continue
            is_archived = kept[_TAR_MAGIC] == b"ustar" and _has_member(kept, data, size)
            is_whole = is_archived or (kept.startswith(data) if grows else kept == data)
            if is_whole and self._is_safe(path, other, is_log=grows):
                return other
        return None

    def _is_safe(self, path: str, copy: str, *, is_log: bool) -> bool:
        """Neither logrotate nor another account can delete it, unless they could the original."""
        comparison = self._comparison
        is_among_logs = is_within(copy, "/var/log") and not copy.startswith(path)
        if not is_log and (
            is_rotated_log(comparison, copy) or is_rotated(comparison.now, copy) or is_among_logs
        ):
            return False
        return writers(comparison.now, [copy]) <= writers(comparison.paged, [path])
