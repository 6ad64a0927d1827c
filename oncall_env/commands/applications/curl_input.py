"""What curl makes of its command line before it sends anything: the data, and the URLs that a glob names."""

import re
from itertools import product
from math import prod
from urllib.parse import quote_plus

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation

DATA_OPTIONS = ("d", "data-raw", "data-binary", "data-urlencode", "json")
_MOST_URLS = 100
_GLOB = re.compile(
    r"\\(?P<escaped>[][{}])|\{(?P<choices>[^][{}]+)\}|\[(?P<first>\d{1,9})-(?P<last>\d{1,9})\]"
    r"|(?P<plain>\[\]|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\]|\\|[^][{}\\]+)|(?P<stray>.)"
)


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


def data(run: Invocation) -> str:
    """All the data options, joined as a form."""
    return "&".join(_piece(run, key, text) for key, text in run.options.given if key in DATA_OPTIONS)


def _piece(run: Invocation, key: str, text: str) -> str:
    if key == "data-urlencode":
        name, mark, content = text.partition("=" if "=" in text else "@")
        name, content = (name, _read(run, content) if mark == "@" else content) if mark else ("", text)
        return f"{name}={quote_plus(content)}" if name else quote_plus(content)
    if key == "data-raw" or not text.startswith("@"):
        return text
    content = _read(run, text[1:])
    return re.sub(r"[\r\n]", "", content) if key == "d" else content


def _read(run: Invocation, name: str) -> str:
    try:
        return run.read(name).data.decode(errors="replace")
    except OSError:
        if "s" not in run.options:
            run.warn(f'Warning: Couldn\'t read data from file "{name}", this makes an empty POST.')
        return ""
