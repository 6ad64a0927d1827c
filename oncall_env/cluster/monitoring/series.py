"""Time series. Nothing is stored as time passes: a series is a row of curves, one for each frame."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster, Frame
from oncall_env.common.units import DAY, MINUTE

NAME = "__name__"
SCRAPE_SECONDS = 15
HISTORY = 30 * DAY  # that there is before the first frame
_LOOKBACK = 5 * MINUTE  # how far into the future the latest value still holds
_NEGLIGIBLE_RATE = 1e-5

Labels: TypeAlias = tuple[tuple[str, str], ...]  # sorted by name
Curve: TypeAlias = Callable[[float], float]  # from a time to a value
Sample: TypeAlias = tuple[float, float]  # time, value


def labels_of(pairs: Mapping[str, str]) -> Labels:
    """An empty label is no label."""
    return tuple(sorted([pair for pair in pairs.items() if pair[1]]))


class Reading(NamedTuple):
    """One series in one frame."""

    labels: Mapping[str, str]
    value: float | Curve  # where the metric accumulates, how much it grows in a second
    pod: Pod | None = None  # whose process keeps the count, and loses it when it ends


Reader: TypeAlias = Callable[[Frame], Iterable[Reading]]


class Metric(NamedTuple):
    name: str
    help: str
    read: Reader
    is_counter: bool = False
    accumulates: bool = False  # its readings are rates

    @property
    def is_whole(self) -> bool:
        return self.accumulates and not self.name.endswith(("_seconds_total", "_sum"))


def gauge(name: str, help: str, read: Reader) -> Metric:
    return Metric(name, help, read)


def counter(name: str, help: str, read_rates: Reader) -> Metric:
    return Metric(name, help, read_rates, is_counter=True, accumulates=True)


@dataclass(slots=True)
class _Line:
    value: float
    slope: float = 0
    since: float = 0
    container: tuple[str, int] | None = None  # a pod, and when its container started

    def __call__(self, time: float) -> float:
        return self.value + self.slope * (time - self.since)


class Series:
    """It is absent between its pieces."""

    def __init__(self, metric: Metric, labels: Labels, now: int) -> None:
        self.metric = metric
        self.labels = labels
        self._now = now
        self._whole = metric.is_whole
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._curves: list[Curve] = []

    def extend(self, start: float, end: float, curve: Curve) -> None:
        if self._curves and self._ends[-1] == start and self._curves[-1] == curve:
            self._ends[-1] = end
        else:
            self._starts.append(start)
            self._ends.append(end)
            self._curves.append(curve)

    def at(self, time: float) -> float | None:
        index = bisect_right(self._ends, time)
        if index == len(self._ends) or time < self._starts[index]:
            return None
        value = self._curves[index](min(time, self._now))
        return float(math.floor(value) if self._whole else value)

    def samples(self, start: float, end: float) -> list[Sample]:
        """What the scrapes in (start, end] saw."""
        times = ticks(start, min(end, self._now), SCRAPE_SECONDS)
        return [(time, value) for time in times if (value := self.at(time)) is not None]

    def increase(self, start: float, end: float) -> float | None:
        """Of a counter. It is exact, where Prometheus extrapolates from the scrapes."""
        end = min(end, self._now)
        total = covered = 0.0
        last = None
        for index in range(bisect_right(self._ends, start), bisect_right(self._starts, end)):
            curve, since, until = self._curves[index], self._starts[index], self._ends[index]
            since, until = max(start, since), min(end, until)
            first, final = curve(since), curve(until)
            if last is not None:
                total += first - last if first >= last else first
            total, covered, last = total + final - first, covered + until - since, final
        return round(total, 4) if covered > 0 else None


def ticks(start: float, end: float, step: float) -> list[float]:
    """The multiples of `step` in (start, end]."""
    return [count * step for count in range(math.floor(start / step) + 1, math.floor(end / step) + 1)]


def series_of(
    cluster: Cluster,
    metric: Metric,
    wanted: Callable[[Labels], bool],
    start: float,
    end: float,
    spend: Callable[[float], None],
) -> list[Series]:
    """Those that are present at some time in [start, end], in the order of their labels.

    `spend` is told how many curves each frame holds, and may raise.
    """
    found: dict[Labels, Series | None] = {}
    edges = [cluster.born - HISTORY, *(frame.state.now for frame in cluster.frames[1:])]
    edges.append(cluster.now + _LOOKBACK)
    first = max(0, bisect_right(edges, start) - 1)
    for index in range(first, min(len(cluster.frames), bisect_right(edges, end))):
        curves = _curves(cluster, metric, index)
        spend(len(curves))
        for labels, curve in curves.items():
            if labels not in found:
                found[labels] = Series(metric, labels, cluster.now) if wanted(labels) else None
            if series := found[labels]:
                series.extend(edges[index], edges[index + 1], curve)
    return sorted(filter(None, found.values()), key=lambda series: series.labels)


# A frame never changes, so what was read from it holds for as long as it lives, in every fork.
_CURVES: WeakKeyDictionary[Frame, dict[str, Mapping[Labels, Curve]]] = WeakKeyDictionary()


def _curves(cluster: Cluster, metric: Metric, index: int) -> Mapping[Labels, Curve]:
    frames, name = cluster.frames, metric.name
    known = _CURVES.setdefault(frames[index], {})
    if name in known:
        return known[name]
    if not metric.accumulates:
        known[name] = {
            labels_of({NAME: name, **labels}): value if callable(value) else _Line(value)
            for labels, value, _ in metric.read(frames[index])
        }
        return known[name]
    # A count carries on from the frame before, so any that are still unknown are worked out in order.
    first = index
    while first and name not in _CURVES.get(frames[first - 1], ()):
        first -= 1
    for at in range(first, index + 1):
        before = _CURVES[frames[at - 1]][name] if at else {}
        since = frames[at].state.now if at else cluster.born - HISTORY
        _CURVES.setdefault(frames[at], {})[name] = _counts(metric, frames[at], since, before)
    return known[name]


def _counts(metric: Metric, frame: Frame, since: int, before: Mapping[Labels, Curve]) -> dict[Labels, Curve]:
    running = {None, *[(pod.name, pod.started) for pod in frame.state.all_pods() if pod.running]}
    kept = {
        key: line for key, line in before.items() if isinstance(line, _Line) and line.container in running
    }
    counts: dict[Labels, Curve] = {}
    for pairs, rate, pod in metric.read(frame):
        assert not callable(rate)
        labels, slope = labels_of({NAME: metric.name, **pairs}), rate if rate > _NEGLIGIBLE_RATE else 0
        old, container = kept.pop(labels, None), (pod.name, pod.started) if pod else None
        unchanged = old and old.slope == slope
        counts[labels] = (
            old if old and unchanged else _Line(old(since) if old else 0, slope, since, container)
        )
    for labels, old in kept.items():  # what has stopped happening keeps its count
        counts[labels] = _Line(old(since), 0, since, old.container) if old.slope else old
    return counts
