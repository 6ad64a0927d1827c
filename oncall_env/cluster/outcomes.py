"""How requests end, as a short list of cases that each have a share, a duration and a status."""

import math
from collections.abc import Iterable
from typing import TypeAlias

OK = 200
SPREAD = 0.2  # the sigma of the log-normal scatter around a case's duration

Outcome: TypeAlias = tuple[float, float, int]  # share, milliseconds, status
Outcomes: TypeAlias = list[Outcome]


def merged(cases: Iterable[Outcome]) -> Outcomes:
    """Join the cases that have one status and are within a factor of two, or all quick."""
    bins: dict[int, list[float]] = {}
    for share, ms, status in cases:
        if share > 1e-7:
            key = (int(ms) | 127).bit_length() * 1000 + status
            if key in bins:
                bins[key][0] += share
                bins[key][1] += share * ms
            else:
                bins[key] = [share, share * ms]
    return [(share, total / share, key % 1000) for key, (share, total) in bins.items()]


def followed_by(first: Outcomes, share: float, then: Outcomes) -> Outcomes:
    """A share of the requests that are still well go through another stage."""
    cases: Outcomes = []
    for part, ms, status in first:
        if status == OK:
            cases.append((part * (1 - share), ms, OK))
            cases += [(part * share * piece, ms + more, end) for piece, more, end in then]
        else:
            cases.append((part, ms, status))
    return merged(cases)


def failing(outcomes: Outcomes) -> float:
    """The share of requests that end in an error."""
    return sum([share for share, _, status in outcomes if status != OK])


def share_within(ms: float, typical_ms: float) -> float:
    """How much of a case that typically takes `typical_ms` is over within `ms`."""
    return (1 + math.erf(math.log(ms / max(typical_ms, 0.01)) / SPREAD / math.sqrt(2))) / 2


def slower_than(outcomes: Outcomes, ms: float) -> float:
    """The share of requests that take longer than `ms` milliseconds."""
    return sum(share * (1 - share_within(ms, typical)) for share, typical, _ in outcomes)
