"""A log's records: each is a line, with the stack trace that follows it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from oncall_env.responder.masking import masked, printable
from oncall_env.responder.reading.files import Log, Unreadable
from oncall_env.responder.reading.levels import Level, tells_of_failure
from oncall_env.responder.reading.lines import EXCEPTION, ParsedLine, read_line
from oncall_env.responder.reading.names import is_evidently_a_service, service_name

UNKNOWN = "unknown"  # service

_LONGEST_TEXT = 2000
_FRAME = re.compile(r"\s+(?:at |File \"|\.\.\. \d+ )")
_IN_A_TRACE = re.compile(
    r"Caused by:|Traceback \(|During handling of|The above exception|goroutine \d|[\w./*()-]+\(.*\)$|"
    r"(?:DETAIL|HINT|STATEMENT|CONTEXT):"
)
_NAMES_AN_EXCEPTION = re.compile(rf"\s*(?:-+> )?((?:Caused by: )?{EXCEPTION.pattern})(?::|$)")


@dataclass(slots=True)
class Record:
    file: str
    line: int
    text: str  # of its first line
    service: str
    time: float | None
    level: Level
    message: str
    request: str
    status: int | None
    exception: str = ""  # the line of its stack trace that names the innermost one

    def to_keep(self) -> "Record":
        """Cut short, and without the secrets that an ordinary line may still have."""
        text, line = _without_secrets(self.text, ParsedLine(self.message))
        return replace(
            self, text=text[:_LONGEST_TEXT], message=line.message, exception=masked(self.exception)
        )


def read_records(logs: Iterable[Log], warn: Callable[[str], None], paged: str = "") -> Iterator[Record]:
    """`paged` is the service of a line that nothing else names."""
    for log in logs:
        is_empty = True
        try:
            for record in _records_of(log, log.service or paged or UNKNOWN):
                is_empty = False
                yield record
        except Unreadable as error:
            warn(f"{masked(log.name)} {error}")
        else:
            if is_empty:
                warn(f"{masked(log.name)} is empty")


def _records_of(log: Log, usual_service: str) -> Iterator[Record]:
    held: Record | None = None
    has_trace = False
    for number, raw in enumerate(log.lines, start=1):
        if not (text := printable(raw).replace("\N{NO-BREAK SPACE}", " ").lstrip("\ufffd").rstrip()):
            continue
        line = read_line(text)
        # Masking takes three times as long as reading, so an ordinary line waits until it is kept.
        if _level(line) is not Level.INFO:
            text, line = _without_secrets(text, line)
        if not line.message.strip():  # blank, but for its prefix
            continue
        service = _writer(line, log)
        if held and service in ("", held.service) and _continues(held, line, has_trace):
            has_trace = True
            if named := _NAMES_AN_EXCEPTION.match(line.message):
                held.exception = line.message[named.start(1) :]
            continue
        if held:
            yield held
        time = held.time if held and line.time is None else line.time
        request = line.request[:100] if line.request.strip("0-") else ""
        place = log.name, number, text, service or usual_service
        has_trace = False
        held = Record(*place, time, _level(line), line.message, request, line.status)
    if held:
        yield held


def _without_secrets(text: str, line: ParsedLine) -> tuple[str, ParsedLine]:
    """It is read anew: parsing or cutting a line parts a secret from what gives it away."""
    return (text, line) if (clean := masked(text)) == text else (clean, read_line(clean))


@lru_cache(maxsize=4096)
def _service_called(name: str) -> str:
    return service_name(masked(name))


def _writer(line: ParsedLine, log: Log) -> str:
    if not log.is_shared:
        return ""
    is_trusted = not log.service or is_evidently_a_service(line.tag)
    return _service_called(line.service or (line.tag if is_trusted else ""))


def _continues(held: Record, line: ParsedLine, has_trace: bool) -> bool:
    """A container's runtime stamps every line, so a time of its own does not make it a record."""
    if _FRAME.match(line.message):
        return True
    if line.level is not None or line.status or (line.time and held.time and line.time - held.time > 0.5):
        return False
    if line.message.startswith(("\t", "  ")):
        return has_trace or line.time is None
    if held.level is Level.INFO:
        return False
    if EXCEPTION.match(line.message):
        return has_trace or not EXCEPTION.match(held.message)
    return bool(_IN_A_TRACE.match(line.message))


def _level(line: ParsedLine) -> Level:
    if line.status and line.status >= 500:
        return max(line.level or Level.ERROR, Level.ERROR)
    if line.level is not None:
        return line.level
    return Level.ERROR if not line.status and tells_of_failure(line.message) else Level.INFO
