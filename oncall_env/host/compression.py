"""gzip for files that store only a sample of themselves."""

import gzip
import zlib

from oncall_env.common.units import MB

RATIO = 12  # of the part of a file that is not stored; about what logs achieve
_MOST_EXPANDED = 32 * MB


def compress(data: bytes, size: int) -> tuple[bytes, int]:
    """The stored bytes and the logical size of a file once it is compressed."""
    packed = gzip.compress(data, mtime=0)
    return packed, len(packed) + max(0, size - len(data)) // RATIO


def decompress(packed: bytes, size: int) -> tuple[bytes, int]:
    """The inverse of `compress`. Raises zlib.error for what is not gzip."""
    data, rest = b"", packed
    while True:
        member = zlib.decompressobj(wbits=31)
        data += member.decompress(rest, max(1, _MOST_EXPANDED - len(data)))
        if not member.eof:
            raise zlib.error("incomplete or oversized stream")
        if not (rest := member.unused_data):
            return data, len(data) + max(0, size - len(packed)) * RATIO
