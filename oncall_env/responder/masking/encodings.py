"""What a text says under one layer of encoding."""

import base64
import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from oncall_env.responder.masking.values import Span

_ESCAPES = (
    r"""\\(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,20}m|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|["'\\/nrt])|"""
    r"%(?:3[aA]|2[cC])\+|%[0-7][0-9a-fA-F]|%[c-eC-E][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,2}|"
    r"&(?:quot|apos|amp|lt|gt|#\d{2,3}|#x[0-9a-fA-F]{2});|#01[12]|[\u2018\u2019\u201c\u201d]"
)
_ESCAPE, _ESCAPE_IN_CSV = re.compile(_ESCAPES), re.compile(f'{_ESCAPES}|""')
_IS_CSV = re.compile(r'""\w')  # elsewhere, two quotes are an empty string
_BLANKS = {r"\n": "\n", r"\r": "", r"\t": "\t", "#011": "\t", "#012": "\n"}  # the last two are rsyslog's
_CURLY = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_BASE64 = re.compile(r"[A-Za-z0-9_+/-](?<![A-Za-z0-9_+/-].)[A-Za-z0-9_+/-]{15,}+={0,2}")

_HEXADECIMAL = re.compile(r"(?:[0-9a-fA-F]{2})++")


class Plain(NamedTuple):
    text: str
    places: list[int]  # in this text, just after each escape
    shifts: list[int]  # how much further on that place is in the original

    def origin(self, span: Span) -> Span:
        start, end = (place + self.shifts[bisect_right(self.places, place) - 1] for place in span)
        return start, end


def unescaped(text: str) -> Plain | None:
    """The escapes of JSON and its kin, of URLs, of HTML and of CSV."""
    places, shifts = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        plain = _meaning(escape[0])
        shifts.append(shifts[-1] + len(escape[0]) - len(plain))
        places.append(escape.end() - shifts[-1])
        return plain

    plain = (_ESCAPE_IN_CSV if _IS_CSV.search(text) else _ESCAPE).sub(undo, text)
    return Plain(plain, places, shifts) if plain != text else None


def _meaning(escape: str) -> str:
    if len(escape) == 1:
        return _CURLY[escape]
    if escape in _BLANKS:
        return _BLANKS[escape]
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "%":
        return unquote(escape.removesuffix("+"))
    if escape[-1] == "m":  # a colour
        return ""
    return escape[1] if len(escape) == 2 else chr(int(escape[2:], 16))


def blobs(text: str) -> Iterator[tuple[Span, str]]:
    """Each stretch of base64 or hexadecimal that decodes to text, with that text."""
    for run in _BASE64.finditer(text):
        for start in {0, max(0, run[0].find("eyJ"))}:  # JSON may follow a path or a prefix
            digits = run[0][start:].rstrip("=")
            if _HEXADECIMAL.fullmatch(digits):
                data = bytes.fromhex(digits)
            else:  # which may have been cut short
                data = base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
            if data[:12].isascii():
                yield (run.start() + start, run.end()), data.decode(errors="replace")
