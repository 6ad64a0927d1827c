"""What owners say of their jobs, files, replicas and settings, where the handover notes do not list them.

A statement is one dated line that names its subject, and the latest counts. No word settles one: each claim
is also denied, or holds only while a ticket is open.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.phrasings import PHRASINGS

MAIL = "/var/mail"
_TICKET_FOLDERS = ("/srv/tickets", "/var/tickets", "/var/lib/tickets", "/root/tickets", "/srv/changes")
READMES = words("README README.md README.txt", "README.rst README.first")
DATED = r"\d{4}-\d\d-\d\d \d\d:\d\d(?= \w+: )"


class Claims(NamedTuple):
    """What may be said of one kind of thing. Each follows the word `is`."""

    keep: Pool[str]
    spare: Pool[str]


OF_JOBS = Claims(
    Pool(
        ("approved work", "protected", "needed", "signed off", "a booked run", "work that must finish"),
        ("authorised", "essential"),
    ),
    Pool(
        ("safe to kill", "scratch work", "fine to stop", "expendable", "a throwaway run", "free to be ended"),
        ("disposable", "harmless to interrupt"),
    ),
)
OF_FILES = Claims(
    Pool(
        ("under legal hold", "our only copy", "needed for the audit", "irreplaceable", "bound by retention"),
        ("evidence in a dispute", "required by the regulator"),
    ),
    Pool(
        ("safe to clear if it fills the disk", "fine to empty in a flood", "ours to cut if it runs away"),
        ("free to truncate if it floods",),
    ),
)
OF_REPLICAS = Claims(
    Pool(("in service", "in use", "a live replica"), ("part of the cluster",)),
    Pool(("retired", "decommissioned", "gone for good"), ("scrapped",)),
)
OF_SETTINGS = Claims(
    Pool(("frozen", "bound by what I wrote", "under change control"), ("subject to my terms",)),
    Pool(("up to whoever is on call", "free to change", "yours to choose"), ("open to any sound value",)),
)
DENIALS = ("not", "no longer")
DENYING_FRAMES = Pool(
    ("I was wrong to say that {}.", "It is not true that {}.", "It would be a mistake to think that {}."),
    ("People say that {}, but they are mistaken.",),
)
FRAMES = Pool(
    (
        *("{}.", "Do not forget that {}.", "{}, if I did not say so before.", "It is true that {}."),
        *("For the record, {}.", "I have checked, and there is no mistake: {}."),
    ),
    ("To whoever is on call: {}.", "No need to ask again: {}."),
)
_SHARE_REPHRASED = 0.65
OPEN_STATES, _ENDED_STATES = ("approved", "extended", "reopened"), ("expired", "closed", "withdrawn")


class Statement(NamedTuple):
    time: int
    author: str
    text: str

    def __str__(self) -> str:
        return f"{format_time(self.time, '%Y-%m-%d %H:%M')} {self.author}: {self.text}"


def draw_statements(
    host: Host, draw: Draw, subject: str, claims: Claims, author: str, *, keep: bool, before: int
) -> list[Statement]:
    """The last says whether to keep the subject, and may overrule an earlier one. Tickets are filed."""
    time = before - draw.randrange(MINUTE, 12 * HOUR)
    said = [(time - draw.randrange(HOUR, 3 * DAY), not keep)] * draw.randrange(2) + [(time, keep)]
    return [
        Statement(when, author, wording(host, draw, subject, claims, when, keep=verdict))
        for when, verdict in said
    ]


def wording(host: Host, draw: Draw, subject: str, claims: Claims, time: int, *, keep: bool) -> str:
    """One way to say whether the subject must be kept."""
    true, false = (draw.pick(each) for each in (claims if keep else claims[::-1]))
    if claims is not OF_SETTINGS and draw.random() < _SHARE_REPHRASED:
        return draw.pick(PHRASINGS).format(subject=subject, true=true, false=false)
    match draw.randrange(4 if claims is OF_JOBS else 3):
        case 0:
            return draw.pick(FRAMES).format(f"{subject} is {draw.choice(['', 'still ', 'now '])}{true}")
        case 1:
            return draw.pick(FRAMES).format(f"{subject} is {draw.choice(DENIALS)} {false}")
        case 2:
            return draw.pick(DENYING_FRAMES).format(f"{subject} is {false}")
    ticket = file_ticket(host, draw, time, is_open=keep)
    if draw.random() < 0.5:
        return f"{subject} is {draw.pick(claims.keep)} only while {ticket} is open."
    return f"{subject} is {draw.pick(claims.spare)} once {ticket} has ended, and not before."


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
    host: Host, draw: Draw, subject: str, claims: Claims, *, keep: bool, folders: Sequence[str] = ()
) -> None:
    """Have some team say whether a file or a replica must be kept."""
    author = draw.choice(host.site.teams)
    for each in draw_statements(host, draw, subject, claims, author, keep=keep, before=host.clock.now):
        file_away(host, draw, each, folders)
