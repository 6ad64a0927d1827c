"""A host's health: its front door, its users' requests, its units and what they use up."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncall_env.common.protocol import Observation
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.responder.recovery.sight import (
    HOLDING_MINUTES,
    HORIZON_HOURS,
    SETTLING_MINUTES,
    CannotTell,
    Run,
    Sight,
)

# The front door may answer the host itself and nobody else, so users' own requests are read too.
_LAST_REQUESTS = (
    """awk '{if ($4 >= 499) failed = $1; else served = $1} """
    """END {print "failed=" failed; print "served=" served}'"""
)
_FULL = 95  # per cent of a disk's space or inodes
_LEAST_FREE_MEMORY = 0.1
_MOST_GROWTH = 1.25  # of a unit's memory between the looks, by when it has warmed up
_MOST_NEW_SOCKETS = 200


class _Unit(NamedTuple):
    state: str
    pid: str
    memory: int


class _Disk(NamedTuple):
    free: int
    percent: int  # of its space or its inodes, whichever is fuller


class _Look(NamedTuple):
    status: str  # of a request to the front door; 000 where HTTPS or HTTP got no answer
    last_failure: str  # the time of a user's request, if there was one
    last_success: str
    units: dict[str, _Unit]
    disks: dict[str, _Disk]
    free_memory: float
    sockets: int


def host_sights(latest: Observation, run: Run) -> Iterator[Sight]:
    page = latest.task_description.partition("\n\n")[0]
    # The last line, since the labels above it may hold a host's name.
    if not (site := re.search(r"\b[a-z][\w-]*(?:\.[a-z][\w-]*)+", page.rpartition("\n")[2])):
        raise CannotTell("the page names no site to ask")
    first = _look(run, SETTLING_MINUTES, site[0], latest.available_services)
    yield Sight(_readings(first, site[0]), [*_symptoms(first, site[0])])
    second = _look(run, HOLDING_MINUTES, site[0], latest.available_services)
    yield Sight(_readings(second, site[0]), [*_symptoms(second, site[0]), *_relapses(first, second)])


def _look(run: Run, minutes: int, site: str, services: Sequence[str]) -> _Look:
    proxies = [PROXIES[name] for name in services if name in PROXIES]
    commands = (
        f"sleep {60 * minutes}",
        *(
            f"curl -s -m 5 -o /dev/null -w 'status=%{{http_code}}\\n' {way}://{site}/"
            for way in ("https", "http")
        ),
        *(f"{proxy.users_requests} | {proxy.request_fields} | {_LAST_REQUESTS}" for proxy in proxies),
        f"systemctl show {shlex.join(services)} -p Id,ActiveState,MainPID,MemoryCurrent",
        "df -t ext4 --output=avail,pcent,ipcent,target",
        "free",
        "ss -s",
    )
    output = run("; ".join(commands))

    def found(what: str, pattern: str) -> list[tuple[str, ...]]:
        if not (matches := [match.groups() for match in re.finditer(pattern, output, re.MULTILINE)]):
            raise CannotTell(f"the host did not show its {what}")
        return matches

    units = _units(output)
    if missing := [name for name in services if name not in units]:
        raise CannotTell(f"systemctl did not show {', '.join(missing)}")
    statuses = [status for (status,) in found("front door", r"^status=(\d+)")]
    disks = found("disks", r"^ *(\d+) +(\d+)% +(\d+)% (/.*)")
    total, available = found("memory", r"^Mem: +(\d+) .* (\d+)$")[0]
    return _Look(
        status="000" if "000" in statuses else statuses[0],
        last_failure=found("access log", r"^failed=\[?(.*)")[0][0],
        last_success=found("access log", r"^served=\[?(.*)")[0][0],
        units=units,
        disks={at: _Disk(int(free), max(int(space), int(inodes))) for free, space, inodes, at in disks},
        free_memory=int(available) / int(total),
        sockets=int(found("sockets", r"^TCP: +(\d+)")[0][0]),
    )


def _units(output: str) -> dict[str, _Unit]:
    blocks = (dict(re.findall(r"^(\w+)=(.*)", block, re.MULTILINE)) for block in output.split("\n\n"))
    return {
        unit["Id"].removesuffix(".service"): _Unit(
            unit["ActiveState"],
            unit["MainPID"],
            int(unit["MemoryCurrent"]) if unit["MemoryCurrent"].isdigit() else 0,
        )
        for unit in blocks
        if {"Id", "ActiveState", "MainPID", "MemoryCurrent"} <= unit.keys()
    }


def _answer(look: _Look, site: str) -> str:
    return f"{site} answered {look.status}" if int(look.status) else f"{site} did not answer"


def _readings(look: _Look, site: str) -> list[str]:
    return [
        _answer(look, site),
        f"a user was last served at {look.last_success or 'no time'}",
        f"a user's request last failed at {look.last_failure or 'no time'}",
        *(
            f"{name} was {u.state}, as pid {u.pid} with {u.memory >> 20} MiB"
            for name, u in look.units.items()
        ),
        *(f"{at} was {disk.percent}% full" for at, disk in look.disks.items()),
        f"{look.free_memory:.0%} of the memory was available",
        f"{look.sockets} sockets were open",
    ]


def _symptoms(look: _Look, site: str) -> Iterator[str]:
    if look.status != "200":
        yield _answer(look, site)
    yield from (f"{name} was {unit.state}" for name, unit in look.units.items() if unit.state != "active")
    yield from (f"{at} was {disk.percent}% full" for at, disk in look.disks.items() if disk.percent > _FULL)
    if look.free_memory < _LEAST_FREE_MEMORY:
        yield f"only {look.free_memory:.0%} of the memory was available"


def _relapses(first: _Look, second: _Look) -> Iterator[str]:
    if second.last_failure not in ("", first.last_failure):
        yield f"users' requests failed again, last at {second.last_failure}"
    if second.last_success in ("", first.last_success):
        yield "no user was served"
    for name, before in first.units.items():
        if second.units[name].pid != before.pid:
            yield f"{name} did not keep running"
        elif second.units[name].memory > before.memory * _MOST_GROWTH:
            yield f"the memory of {name} kept growing"
    for at, disk in second.disks.items():
        written = first.disks.get(at, disk).free - disk.free
        if written * HORIZON_HOURS * 60 > disk.free * HOLDING_MINUTES:
            yield f"{at} was on course to fill up"
    if second.sockets > first.sockets + _MOST_NEW_SOCKETS:
        yield "open sockets kept piling up"
