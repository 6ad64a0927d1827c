"""Logs as streams of lines: from files, folders, `.gz` and stdin."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

from oncall_env.responder import CannotTriage
from oncall_env.responder.masking import masked
from oncall_env.responder.reading.names import service_name

STDIN = Path("-")
LONGEST_LINE = 65_536  # characters; the rest of a line is passed over

_SUFFIXES = re.compile(r"(?:[._-](?:log|txt|out|err|jsonl?|ndjson|gz|[\d-]{8,}+)|\.\d+)+$", re.IGNORECASE)
_OF_A_CONTAINER = re.compile(r"_[^_]+_[^_]+-[0-9a-f]{64}$")  # what the kubelet puts after a pod's name
_STREAM = re.compile(r"(?:^|[._-])(?:access|error|stdout|stderr)$|^(?:out|output|current|log|\d+)$")
_OF_MANY = {"", "syslog", "messages", "journal", "all", "combined", "log", "logs", "tmp", "incident"}
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")

Advance = Callable[[int], None]  # is told of the bytes read


class Unreadable(Exception):
    """One log is no use, or no more use. The others still are."""


@dataclass(frozen=True)
class Log:
    name: str
    service: str
    lines: Iterable[str]
    is_shared: bool = False  # so a line may say which service wrote it


def pasted(texts: Iterable[str], name: str = "raw_logs") -> Log:
    lines = (line for text in texts for line in re.split(r"\r\n?|\n", text.rstrip("\r\n")))
    return Log(name, "", [line[:LONGEST_LINE] for line in lines], is_shared=True)


def files_at(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        if path != STDIN and not path.exists():
            raise CannotTriage(f"{path} does not exist")
        if not (found := visible_files(path) if path.is_dir() else [path]):
            raise CannotTriage(f"{path} is an empty folder")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def visible_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def logs_in(files: Sequence[Path], advance: Advance = lambda _: None) -> list[Log]:
    """Nothing is opened until its lines are asked for."""
    names = {file: "" if file == STDIN else _service_of(file) for file in files}
    for name in {"app", "application", "server"}:  # where each service's folder has one
        alike = [file for file in files if names[file] == name]
        if len({file.parent for file in alike}) > 1:
            names |= {file: service_name(file.resolve().parent.name) for file in alike}
    is_alone = len(set(names.values())) == 1
    return [
        Log(
            "stdin" if file == STDIN else str(file),
            "" if name in _OF_MANY else name,
            _lines_of(file, advance),
            is_shared=is_alone or name in _OF_MANY,
        )
        for file, name in names.items()
    ]


def _service_of(file: Path) -> str:
    """A file such as nginx/error.log is named for its stream, and its folder for the service."""
    stem = _OF_A_CONTAINER.sub("", _SUFFIXES.sub("", masked(file.name)).lower())
    return service_name(_STREAM.sub("", stem) or file.resolve().parent.name)


def _lines_of(file: Path, advance: Advance) -> Iterator[str]:
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if file == STDIN else stack.enter_context(file.open("rb"))
            plain = gzip.GzipFile(fileobj=raw) if file.suffix.lower() == ".gz" else raw
            text = io.TextIOWrapper(plain, encoding="utf-8-sig", errors="replace")
            lines = _cut_lines(text)
            opening, told = list(islice(lines, 50)), 0
            sample = "".join(opening).lstrip("\0")  # logrotate's copytruncate leaves a hole
            if len(_NOT_TEXT.findall(sample)) > len(sample) / 5:
                raise Unreadable("is binary, or is not UTF-8")
            if [line.strip() for line in opening[:2]] == ["[", "{"] or opening[:1] == ["{"]:
                raise Unreadable("is JSON spread over lines: put one record on each, as `jq -c` does")
            for number, line in enumerate(chain(opening, lines)):
                if number % 1000 == 0 and raw.seekable():
                    advance(raw.tell() - told)
                    told = raw.tell()
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"cannot be read to its end: {getattr(error, 'strerror', '') or error}") from error


def _cut_lines(text: IO[str]) -> Iterator[str]:
    is_start = True
    while piece := text.readline(LONGEST_LINE):
        if is_start:
            yield piece.removesuffix("\n")
        is_start = piece.endswith("\n")
