"""Past incidents, each as the line that gave it away and the cause that it had."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from oncall_env.causes import Cause
from oncall_env.responder.masking import printable
from oncall_env.responder.reading.records import Record

FROM_TRAINING = Path(__file__).with_name("simulated.yaml")
WELL_KNOWN = Path(__file__).with_name("well_known.yaml")

# Threads, process ids and loggers.
_PREAMBLE = re.compile(
    r"(?:[\s:|*#-]++|\[(?:main|[^\]\s]*\d\S*)?\]|[\w.$\[\]]+#\d+|\d+[:.][\w:.,]*+(?=\s)|"
    r"(?:\w+\.)++\w++(?<!Error)(?<!Exception)(?= +[:-] ))*+"
)
_PARTICULAR = re.compile(r"/\* *\*/|(?<![\w.:-])(?![45][0-2]\d\b(?! ?ms|\.\d))(?=[\w.:-]*\d{2}|\d)[\w.:-]++")


class Precedent(NamedTuple):
    signature: str
    cause: Cause
    source: str


def signature(text: str) -> str:
    """Without what differs from one time to the next. An HTTP status stays."""
    text = printable(text)
    preamble = _PREAMBLE.match(text)
    return " ".join(_PARTICULAR.sub("", text[preamble.end() if preamble else 0 :]).split())[:300]


def signature_of(record: Record) -> str:
    return f"{signature(record.message)} {signature(record.exception)}".strip()


def read_precedents(file: Path) -> list[Precedent]:
    lines_by_cause = yaml.safe_load(file.read_text(encoding="utf-8"))
    source = file.stem.replace("_", "-")
    return [
        Precedent(line, Cause(cause), source) for cause, lines in lines_by_cause.items() for line in lines
    ]
