"""What curl makes of its command line before it sends anything: the data, and the URLs that a glob names."""

import re
from itertools import product
from math import prod
from typing import NamedTuple
from urllib.parse import quote_plus

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation

DATA_OPTIONS = ("d", "data-raw", "data-binary", "data-urlencode", "json")
_MOST_URLS = 100
_PART_HEADERS = 190  # bytes, with the boundary
_GLOB = re.compile(
    r"\\(?P<escaped>[][{}])|\{(?P<choices>[^][{}]+)\}|\[(?P<first>\d{1,9})-(?P<last>\d{1,9})\]"
    r"|(?P<plain>\[\]|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\]|\\|[^][{}\\]+)|(?P<stray>.)"
)


class Body(NamedTuple):
    text: str  # of a large file, only a sample
    size: int


class BadGlob(Exception):
    """The message points at the place in the URL."""


def expanded(url: str) -> list[str]:
    """This is why PromQL in a URL needs -g. Raises BadGlob."""
    parts: list[list[str]] = []
    for found in _GLOB.finditer(url):
        if found["stray"] or (found["first"] and int(found["first"]) > int(found["last"])):
            raise _bad_glob(url, found.start())
        if found["first"]:
            numbers = range(int(found["first"]), int(found["last"]) + 1)[: _MOST_URLS + 1]
            parts.append([str(number).zfill(len(found["first"])) for number in numbers])
        else:
            parts.append(found["choices"].split(",") if found["choices"] else [found["escaped"] or found[0]])
    if prod(map(len, parts)) > _MOST_URLS:
        raise UsageError(f"unsupported: a glob of more than {_MOST_URLS} URLs")
    return ["".join(choice) for choice in product(*parts)]


def _bad_glob(url: str, index: int) -> BadGlob:
    problem, at = "unmatched close brace/bracket", index + 1
    if url.startswith(("[", "{}"), index):
        problem, at = "bad range" if url[index] == "[" else "empty string within braces", index + 2
    elif url[index] == "{":
        problem = "unmatched brace"
    return BadGlob(f"{problem} in URL position {at}:\n{url}\n{'^':>{at}}")


def body(run: Invocation) -> Body:
    """All the data options joined as a form, or the parts of -F, or the file of -T. Raises OSError."""
    if "T" in run.options:
        return _contents(run, run.options.value("T"))
    if forms := run.options.values("F"):
        values = (form.partition("=")[2] for form in forms)
        parts = (_contents(run, v[1:].partition(";")[0]) if v[:1] in ("@", "<") else _text(v) for v in values)
        return Body("", sum(_PART_HEADERS + part.size for part in parts))
    pieces = [_piece(run, key, text) for key, text in run.options.given if key in DATA_OPTIONS]
    return Body("&".join(each.text for each in pieces), sum(each.size for each in pieces) + len(pieces[1:]))


def _piece(run: Invocation, key: str, text: str) -> Body:
    if key == "data-urlencode":
        name, mark, content = text.partition("=" if "=" in text else "@")
        name, content = (name, _read(run, content).text if mark == "@" else content) if mark else ("", text)
        return _text(f"{name}={quote_plus(content)}" if name else quote_plus(content))
    if key == "data-raw" or not text.startswith("@"):
        return _text(text)
    content, size = _read(run, text[1:])
    kept = re.sub(r"[\r\n]", "", content) if key == "d" else content
    return Body(kept, size - len(content) + len(kept))


def _text(text: str) -> Body:
    return Body(text, len(text.encode()))


def _contents(run: Invocation, name: str) -> Body:
    data, size = run.read(name)
    return Body(data.decode(errors="replace"), size)


def _read(run: Invocation, name: str) -> Body:
    try:
        return _contents(run, name)
    except OSError:
        if "s" not in run.options:
            run.warn(f'Warning: Couldn\'t read data from file "{name}", this makes an empty POST.')
        return _text("")
