"""Who holds which lock on a table, and who waits. A request waits behind earlier requests, too."""

from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.host.machine import Host
from oncall_env.host.stored import Lock, Step

_CONFLICTS = {
    Lock.ACCESS_SHARE: (8,),
    Lock.ROW_EXCLUSIVE: (5, 7, 8),
    Lock.SHARE_UPDATE_EXCLUSIVE: (4, 5, 7, 8),
    Lock.SHARE: (3, 4, 7, 8),
    Lock.EXCLUSIVE: (3, 4, 5, 7, 8),
    Lock.ACCESS_EXCLUSIVE: tuple(Lock),
}


class Request(NamedTuple):
    """A session's request for a lock. It is granted if nobody blocks it."""

    pid: int
    step: Step
    blockers: tuple[int, ...]


def mode_name(mode: Lock) -> str:
    return f"{mode.name.title().replace('_', '')}Lock"


def blockers(earlier: Sequence[Request], table: str, mode: Lock) -> tuple[int, ...]:
    """The pids that a new request would wait for."""
    in_the_way = (r.pid for r in earlier if r.step.table == table and r.step.mode in _CONFLICTS[mode])
    return tuple(dict.fromkeys(in_the_way))


def requests(host: Host) -> list[Request]:
    """Those of jobs' sessions, in order. One that commits as soon as it has its locks holds none."""
    found: list[Request] = []
    begun = (s for s in host.stored.open_sessions(host.processes.table) if s.since <= host.clock.now)
    for session in sorted(begun, key=lambda each: (not each.client.holds, each.since)):
        own = []
        for step in session.client.steps:
            own.append(Request(session.pid, step, blockers(found, step.table, step.mode)))
            if own[-1].blockers:
                break
        found += own if own[-1].blockers or session.client.holds else ()
    return found
