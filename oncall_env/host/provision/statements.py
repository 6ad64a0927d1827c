"""What owners say of their jobs, files, replicas and settings, where the handover notes do not list them.

A statement is one dated line that names its subject, and the latest counts. `remarks.tsv` has their wordings
in pairs, one for keeping a thing and one for letting it go, in much the same words.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host

MAIL = "/var/mail"
_TICKET_FOLDERS = ("/srv/tickets", "/var/tickets", "/var/lib/tickets", "/root/tickets", "/srv/changes")
READMES = words("README README.md README.txt", "README.rst README.first")
DATED = r"\d{4}-\d\d-\d\d \d\d:\d\d(?= \w+: )"


class Kind(StrEnum):
    """Of the things that owners speak of."""

    JOB = "job"
    FILE = "file"
    REPLICA = "replica"


class Remarks(NamedTuple):
    """Each has a place for the subject."""

    keep: str
    spare: str


_ROWS = [
    line.split("\t") for line in files(__package__).joinpath("remarks.tsv").read_text("utf-8").splitlines()
]


def _pool(kind: Kind) -> Pool[Remarks]:
    pairs = [Remarks(keep, spare) for each, keep, spare in _ROWS if each == kind]
    return Pool([each for number, each in enumerate(pairs) if number % 8], pairs[::8])


REMARKS = {kind: _pool(kind) for kind in Kind}
# Each means that a job must be kept while a ticket is open.
BY_TICKET = Pool(
    (
        "{} is approved work only while {} is open.",
        "{} may be stopped once {} has ended, and not before.",
        "Whether we still need {} goes by {}: open means yes.",
        "{} belongs to {}, and is of no use once that is over.",
        "Leave {} alone unless {} is no longer open.",
        "We can do without {} from the moment that {} ends.",
    ),
    ("{} is protected for as long as {} stays open.", "{} may go when {} does."),
)
_SHARE_BY_TICKET = 0.15
OPEN_STATES, _ENDED_STATES = ("approved", "extended", "reopened"), ("expired", "closed", "withdrawn")


class Statement(NamedTuple):
    time: int
    author: str
    text: str

    def __str__(self) -> str:
        return f"{format_time(self.time, '%Y-%m-%d %H:%M')} {self.author}: {self.text}"


def draw_statements(
    host: Host, draw: Draw, subject: str, kind: Kind, author: str, *, keep: bool, before: int
) -> list[Statement]:
    """The last says whether to keep the subject, and may overrule an earlier one. Tickets are filed."""
    time = before - draw.randrange(MINUTE, 12 * HOUR)
    is_reversed = draw.random() < 0.5 and kind is not Kind.REPLICA  # one that is scrapped does not come back
    said = [(time - draw.randrange(HOUR, 3 * DAY), not keep)] * is_reversed + [(time, keep)]
    return [
        Statement(when, author, _wording(host, draw, subject, kind, when, keep=verdict))
        for when, verdict in said
    ]


def _wording(host: Host, draw: Draw, subject: str, kind: Kind, time: int, *, keep: bool) -> str:
    if kind is Kind.JOB and draw.random() < _SHARE_BY_TICKET:
        return draw.pick(BY_TICKET).format(subject, file_ticket(host, draw, time, is_open=keep))
    remarks = draw.pick(REMARKS[kind])
    return (remarks.keep if keep else remarks.spare).format(subject)


def tickets_folder(host: Host) -> str:
    return _TICKET_FOLDERS[host.seed % len(_TICKET_FOLDERS)]


def _new_ticket(host: Host, draw: Draw) -> str:
    while host.fs.find(path := f"{tickets_folder(host)}/CHG-{draw.randrange(1000, 9999)}"):
        pass
    return path


def file_ticket(host: Host, draw: Draw, cited: int, *, is_open: bool) -> str:
    """Returns its name. Its last line says whether it is open."""
    states = ["approved", *draw.choice([(), ("extended",), (draw.choice(_ENDED_STATES), "reopened")])]
    states += [] if is_open else [draw.choice(_ENDED_STATES)]
    times = [cited - HOUR, *sorted(draw.randrange(cited, host.clock.now) for _ in states[1:])]
    lines = (f"{format_time(t, '%Y-%m-%d %H:%M')} {state}\n" for t, state in zip(times, states, strict=True))
    path = _new_ticket(host, draw)
    plant(host.fs, path, f"Window for work on {host.hostname}\n{''.join(lines)}", mtime=times[-1])
    return path.rpartition("/")[2]


def file_away(host: Host, draw: Draw, statement: Statement, folders: Sequence[str] = ()) -> None:
    """In the notes, a ticket, its author's mail, or the README of one of the folders."""
    site, author = host.site, statement.author
    path, header = draw.choice(
        [
            (site.handover, ""),
            (_new_ticket(host, draw), f"Request from {author}\n"),
            (f"{MAIL}/{author}", f"From: {author}\nTo: oncall\nSubject: our work on {host.hostname}\n\n"),
            *((f"{folder}/{draw.pick(READMES)}", "") for folder in folders),
        ]
    )
    old = host.fs.find(path)
    lines = (old.data.decode() if old else header).splitlines()
    dated = [number for number, line in enumerate(lines) if re.match(DATED, line)]
    later = (number for number in dated if lines[number] > str(statement))
    lines.insert(next(later, dated[-1] + 1 if dated else len(lines)), str(statement))
    data = "".join(f"{line}\n" for line in lines).encode()
    if old:
        host.fs.store(old._replace(chunks=(data,), size=len(data), mtime=max(old.mtime, statement.time)))
    else:
        plant(host.fs, path, File(data), mtime=statement.time)


def declare(
    host: Host, draw: Draw, subject: str, kind: Kind, *, keep: bool, folders: Sequence[str] = ()
) -> None:
    """Have some team say whether a file or a replica must be kept."""
    author = draw.choice(host.site.teams)
    for each in draw_statements(host, draw, subject, kind, author, keep=keep, before=host.clock.now):
        file_away(host, draw, each, folders)
