"""How the expert finds out whether a job, a file or a replica must be kept."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.reading import find, run
from oncall_env.host.provision import statements
from oncall_env.host.unit_files import ADMIN_UNITS, TRANSIENT_UNITS

_TICKETS = r"tickets in (/[\w/]+)"
_TICKET = r"CHG-\d+"
# The expert understands a remark by knowing them all.
_MEANINGS = {
    remark: meaning
    for pool in statements.REMARKS.values()
    for pair in (*pool.train, *pool.test)
    for meaning, remark in pair._asdict().items()
}


class Records(NamedTuple):
    """What owners have said of some subjects."""

    kept: frozenset[str]  # the subjects that must be
    text: str  # their dated lines, oldest first


def places_of_jobs(notes: str) -> list[str]:
    """Where only a job's owner leaves word."""
    return [find(r" under (/[\w/]+)", notes), "/etc/cron.d", ADMIN_UNITS, TRANSIENT_UNITS]


def dated_lines(notes: str, subjects: Sequence[str], places: Sequence[str] = ()) -> Play[list[str]]:
    """Of the notes, and on those subjects in the tickets, the mail and those places. The oldest is first."""
    if not (tickets := re.search(_TICKETS, notes)):
        return []
    names = " ".join(f"-e {each}" for each in subjects)
    found = yield from run(f"grep -rhsF {names} {' '.join([tickets[1], statements.MAIL, *places])}")
    return sorted(re.findall(f"{statements.DATED}.*", f"{notes}\n{found}"))


def is_open(notes: str, ticket: str) -> Play[bool]:
    last = yield from run(f"tail -n 1 {find(_TICKETS, notes)}/{ticket}")
    return find(r" (\w+)$", last) in statements.OPEN_STATES


def read_records(notes: str, subjects: Sequence[str], places: Sequence[str] = ()) -> Play[Records]:
    """Search the tickets, the mail and those places, unless the notes list all that must be kept."""
    if not (tickets := re.search(_TICKETS, notes)):
        return Records(frozenset(each for each in subjects if each in notes), "")
    lines = yield from dated_lines(notes, subjects, places)
    latest = {subject: claim for line in lines for subject in subjects if (claim := _read(line, subject))}
    cited = [f"{tickets[1]}/{claim}" for claim in latest.values() if claim.startswith("CHG-")]
    states = (yield from run(f"grep -H '^[0-9]' {' '.join(cited)}")) if cited else ""
    kept = frozenset(subject for subject, claim in latest.items() if _says_keep(claim, states))
    return Records(kept, "\n".join(line for line in lines if any(each in line for each in subjects)))


def _read(line: str, subject: str) -> str:
    """`keep`, `spare`, the ticket that decides, or nothing if the line makes no claim about the subject."""
    named = rf"(?<!\S)(?:/\S*/)?{re.escape(subject)}(?:\.log)?(?![\w-])"
    remark = re.sub(named, "{}", line.partition(": ")[2])
    if re.sub(_TICKET, "{}", remark) in (*statements.BY_TICKET.train, *statements.BY_TICKET.test):
        return find(f"({_TICKET})", remark)
    return _MEANINGS.get(remark, "")


def _says_keep(claim: str, states: str) -> bool:
    if claim.startswith("CHG-"):
        return find(rf"{claim}:.* (\w+)$", states) in statements.OPEN_STATES
    return claim == "keep"
