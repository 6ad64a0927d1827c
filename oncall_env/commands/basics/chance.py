"""mktemp, shuf and uuidgen, which draw from the host's seed."""

import re
import string
from random import Random
from uuid import UUID

from oncall_env.commands.options import UsageError, curly
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.rng import stream

_MOST_LINES = 100_000


def _random(run: Invocation) -> Random:
    run.host.entropy += 1
    return stream(run.host.seed, run.host.entropy)


@command("mktemp", "d|directory u|dry-run t p= tmpdir=? suffix=", as_caller=True)
def mktemp(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    template = run.operands[0] if run.operands else "tmp.XXXXXXXXXX"
    if not (match := re.fullmatch(r"(.*?)(X{3,})([^X/]*)", template)):
        raise UsageError(f"too few X's in template {curly(template)}")
    directory = ""
    if not run.operands or options.last_of("t", "p", "tmpdir"):
        directory = options.value("p") or options.value("tmpdir") or run.call.env.get("TMPDIR") or "/tmp"
        directory = f"{directory.rstrip('/')}/"
    letters = "".join(_random(run).choices(string.ascii_letters + string.digits, k=len(match[2])))
    name = f"{directory}{match[1]}{letters}{match[3]}{options.value('suffix')}"
    kind = "directory" if "d" in options else "file"
    with run.attempt(f"failed to create {kind} via template '{directory}{template}'"):
        if "u" not in options and "d" in options:
            fs.mkdir(run.path(name), mode=0o700)
        elif "u" not in options:
            fs.open_for_writing(run.path(name), mode=0o600)
        run.print(name)


@command("shuf", "e|echo i|input-range= n|head-count=", as_caller=True)
def shuf(run: Invocation) -> None:
    options, name = run.options, run.operands[0] if run.operands else "-"
    count = max(0, min(options.integer("n", _MOST_LINES), _MOST_LINES))
    with run.attempt(name):
        lines: list[str] | range = run.operands
        if "i" in options:
            if not (bounds := re.fullmatch(r"(\d{1,18})-(\d{1,18})", options.value("i"))):
                raise UsageError(f"invalid input range: '{options.value('i')}'")
            lines = range(int(bounds[1]), int(bounds[2]) + 1)
        elif "e" not in options:
            lines = run.read(name).data.decode(errors="replace").splitlines()
        for index in _random(run).sample(range(len(lines)), min(count, len(lines))):
            run.print(str(lines[index]))


@command("uuidgen", "r|random")
def uuidgen(run: Invocation) -> None:
    run.print(str(UUID(int=_random(run).getrandbits(128), version=4)))
