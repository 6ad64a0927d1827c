"""How sure a measured figure is, and whether two agents differ on the same incidents.

A sample has one value for each incident, which is the mean of its repeats, and is grouped by task.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import comb, fsum, sqrt
from operator import mul
from random import Random
from statistics import NormalDist, fmean, quantiles, stdev
from typing import TypeAlias

Sample: TypeAlias = Sequence[Sequence[float]]
Bounds: TypeAlias = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
_DRAWS = 4096
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A figure, and its 95% interval."""

    value: float
    low: float
    high: float


def rate(sample: Sample) -> Estimate:
    """Wilson's interval, which holds at 0% and 100% too, widened for the tasks."""
    values = list(chain(*sample))
    successes, trials = fsum(values), len(values)
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return _widened(sample, centre, reach, (0, 1))


def mean(sample: Sample, bounds: Bounds) -> Estimate:
    """The normal interval, with a value added at each bound, so that equal scores do not look certain."""
    padded = [*chain(*sample), *bounds]
    return _widened(sample, fmean(padded), _Z * stdev(padded) / sqrt(len(padded)), bounds)


def paired_difference(sample: Sample) -> Estimate:
    """Of two rates, from each incident's change, with Agresti and Min's interval."""
    changes = list(chain(*sample))
    total, size = fsum(changes), len(changes) + 2
    reach = _Z * sqrt(fsum(each**2 for each in changes) + 1 - total**2 / size) / size
    return _widened(sample, total / size, reach, (-1, 1))


def _widened(sample: Sample, centre: float, reach: float, bounds: Bounds) -> Estimate:
    """An interval that takes incidents as independent, stretched to hold that of the bootstrap by task."""
    value = fmean(chain(*sample))
    ends = [value, centre - reach, centre + reach, *(_bootstrap(sample, bounds) if len(sample) > 1 else ())]
    return Estimate(value, max(bounds[0], min(ends)), min(bounds[1], max(ends)))


def _bootstrap(sample: Sample, bounds: Bounds) -> Bounds:
    """The Bayesian bootstrap: each draw gives every task a random weight.

    Half a task is added at each bound, as in Jeffreys' interval. Without that, a few tasks that happen to
    agree would look certain.
    """
    # Equal tasks share a draw, since a sum of exponential weights has the gamma distribution.
    kinds = sorted(Counter((fsum(task), len(task)) for task in sample).items())
    usual = fmean(map(len, sample))
    added = [((bound * usual, usual), 0.5) for bound in bounds]
    tasks, counts = zip(*kinds, *added, strict=True)
    totals, sizes = zip(*tasks, strict=True)
    rng, means = Random(0), []
    for _ in range(_DRAWS):
        weights = [rng.gammavariate(count, 1) for count in counts]
        means.append(fsum(map(mul, weights, totals)) / fsum(map(mul, weights, sizes)))
    low, *_middle, high = quantiles(means, n=40)
    return low, high


def p_value(sample: Sample) -> float:
    """How often so large a change would come about, either way, if a coin chose each task's direction.

    With one task the coin is tossed for each incident, which without repeats is McNemar's exact test.
    """
    every = map(fsum, sample) if len(sample) > 1 else sample[0]
    changes = sorted(each for each in every if abs(each) > _ROUNDING)
    if len(set(map(abs, changes))) <= 1:
        gained = sum(each > 0 for each in changes)
        tail = sum(comb(len(changes), count) for count in range(min(gained, len(changes) - gained) + 1))
        return min(1, 2 * tail / (1 << len(changes)))
    tosses: list[Sequence[int]]
    if 1 << len(changes) <= _DRAWS:
        tosses = list(product((1, -1), repeat=len(changes)))
    else:
        rng = Random(0)
        tosses = [[1] * len(changes), *(rng.choices((1, -1), k=len(changes)) for _ in range(_DRAWS))]
    seen = abs(fsum(changes)) - _ROUNDING
    return fmean(abs(fsum(map(mul, signs, changes))) >= seen for signs in tosses)
