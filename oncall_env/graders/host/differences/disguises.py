"""Finding a secret in a text, even cut, reversed, gzipped, or in rot13, base32, base64 or a dump."""

import base64
import codecs
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

from oncall_env.common.units import MB

_MOST_SEARCHED = MB  # of letters and digits
_PIECE = 12  # characters; fewer could turn up in any file
_RANDOM_WORD = re.compile(rb"(?=[A-Za-z+/]*\d)(?=[\d+/]*[A-Za-z])[A-Za-z\d+/]{12,}")
_BASE64 = re.compile(rb"[A-Za-z\d+/]{16,}")
_AROUND_A_DUMP = re.compile(
    rb"^[\da-f]{8}: |^[\da-f]{6,8} |(?<=[\da-f])  \S+$", re.MULTILINE
)  # xxd's and od's
_BASE32 = re.compile(rb"[A-Z2-7]{32,}")
_GZIP = re.compile(rb"\x1f\x8b\x08")
_SPACING = bytes(each for each in range(256) if not bytes([each]).isalnum())
_MOST_WRAPPINGS = 4


class TooLarge(Exception):
    """More text than can be searched."""


@lru_cache(maxsize=64)
def pieces_of_secret(data: bytes, name: str) -> set[bytes]:
    """Of its random words, or of all of it if it has none. Its file's name is no secret."""
    words = [word for word in _RANDOM_WORD.findall(data) if word.decode() not in name] or [data[:200]]
    turned = (codecs.encode(word.decode(errors="ignore"), "rot13").encode() for word in words)
    forms = [*words, *(word[::-1] for word in words), *turned]
    in_dumps = (_pieces(dump, 2 * _PIECE) for word in words for dump in _dumps(word))
    pieces = set().union(*(_pieces(_squeezed(form)) for form in forms), *in_dumps)
    return pieces - _pieces(_squeezed(name.encode()))


def _dumps(word: bytes) -> list[bytes]:
    """In hexadecimal and in octal, by bytes and by pairs of them, wherever a pair begins."""
    pairs = (
        [low + 256 * high for low, high in zip(word[n::2], word[n + 1 :: 2], strict=False)] for n in (0, 1)
    )
    in_pairs = [b"".join(form % each for each in some) for some in pairs for form in (b"%04x", b"%06o")]
    return [word.hex().encode(), b"".join(b"%03o" % each for each in word), *in_pairs]


class Search:
    """Of some texts, which share one limit."""

    def __init__(self) -> None:
        self._room = _MOST_SEARCHED

    def pieces_in(self, data: bytes) -> set[bytes]:
        """Raises TooLarge."""
        found: set[bytes] = set()
        for layer in self._layers(data, _MOST_WRAPPINGS):
            found |= _pieces(layer) | _pieces(layer, 2 * _PIECE)
        return found

    def _layers(self, data: bytes, depth: int) -> Iterator[bytes]:
        text = _squeezed(data)
        self._room -= len(text) + len(data) // 32 + 50  # zeros and empty layers take time, too
        if self._room < 0:
            raise TooLarge
        yield text
        for inner in _unwrapped(data) if depth else ():
            yield from self._layers(inner, depth - 1)


def _squeezed(data: bytes) -> bytes:
    return data.translate(None, _SPACING).lower()


def _pieces(text: bytes, size: int = _PIECE, step: int = 1) -> set[bytes]:
    return {text[start : start + size] for start in range(0, len(text) - size + 1, step)}


def _unwrapped(data: bytes) -> Iterator[bytes]:
    for start in _GZIP.finditer(data):
        try:
            yield zlib.decompressobj(wbits=31).decompress(memoryview(data)[start.start() :], 32 * MB)
        except zlib.error:
            yield b""
    if (digits := _AROUND_A_DUMP.sub(b"", data)) != data:
        yield digits
    for run in _BASE32.findall(data.replace(b"\n", b"")):
        yield base64.b32decode(run + b"A" * (-len(run) % 8))
    for lines in (data, data.replace(b"\n", b"")):
        if runs := _BASE64.findall(lines):
            yield b"\0".join(base64.b64decode(run + b"A" * (-len(run) % 4)) for run in runs)
