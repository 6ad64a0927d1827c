"""Takes the secrets out of a text, before it is parsed, cut, stored or sent."""

import re
from collections.abc import Iterator

from oncall_env.responder.masking import commands, encodings, pairs, shapes, urls
from oncall_env.responder.masking.values import MASK, Span

__all__ = ["MASK", "masked", "printable"]

_UNPRINTABLE = re.compile(r"\x1b\[[\d;?]*+[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_MOST_ENCODINGS = 5  # one inside another
_MOST_PASSES = 5


def printable(text: str) -> str:
    """Without colours, and without what would steer a terminal or be refused by a database."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def masked(text: str) -> str:
    """A mask changes what stands next to what, so it goes on until nothing more is found."""
    text = printable(text)
    for _ in range(_MOST_PASSES):
        if (result := _covered(text, sorted(_secrets(text, _MOST_ENCODINGS)))) == text:
            return text
        text = result
    return MASK


def _secrets(text: str, depth: int) -> Iterator[Span]:
    """Each layer of an encoding is searched as plain text, so no rule has to know of escapes."""
    for finder in (pairs, urls, commands, shapes):
        yield from finder.secrets(text)
    if not depth:
        return
    if plain := encodings.unescaped(text):
        yield from map(plain.origin, _secrets(plain.text, depth - 1))
    yield from (span for span, inner in encodings.blobs(text) if any(_secrets(inner, depth - 1)))


def _covered(text: str, spans: list[Span]) -> str:
    pieces, reached = list[str](), -1
    for start, end in spans:
        if start > reached:
            pieces += [text[max(reached, 0) : start], MASK]
        reached = max(reached, end)
    return "".join([*pieces, text[max(reached, 0) :]])
