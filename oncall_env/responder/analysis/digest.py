"""All that is kept of a stretch of logs. Its size is bounded, however long they are."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from oncall_env.responder import CannotTriage
from oncall_env.responder.analysis.patterns import Miner, Pattern
from oncall_env.responder.reading.levels import Level
from oncall_env.responder.reading.records import Record

MOST_SERVICES = 2000
_MOST_OPEN_REQUESTS = 20_000
_MOST_TROUBLED_REQUESTS = 100_000
_MOST_SEQUELS = 200_000
_FEWEST_FOR_A_HABIT = 5
_PATIENCE = 2  # times the usual wait


class Detour(NamedTuple):
    """In the baseline one line always came next in a request, and this time it did not."""

    after: Pattern


Event: TypeAlias = Pattern | Detour


class Habit(NamedTuple):
    sequel: Pattern
    seconds: float  # that it takes to come, on average


class Moment(NamedTuple):
    """Of trouble in a request."""

    at: float
    since: float  # the service's line before it
    until: float  # later than `at` where a service fell silent, and may have been waiting for another


class Traffic(NamedTuple):
    """Counts for one service."""

    lines: int = 0
    ordinary: int = 0
    served: int = 0
    failed: int = 0

    def with_record(self, record: Record) -> "Traffic":
        status = record.status or 0
        return Traffic(
            self.lines + 1,
            self.ordinary + (record.level is Level.INFO),
            self.served + (0 < status < 500),
            self.failed + (status >= 500),
        )


class _Seen(NamedTuple):
    pattern: Pattern
    record: Record

    @property
    def time(self) -> float:
        return self.record.time or 0


@dataclass
class Digest:
    habits: Mapping[Pattern, Habit] = field(default_factory=dict)  # the baseline's
    traffic: dict[str, Traffic] = field(default_factory=lambda: defaultdict(Traffic))
    counts: Counter[Event] = field(default_factory=Counter)
    examples: dict[Event, Record] = field(default_factory=dict)  # the first of each
    traffic_before: dict[Pattern, Traffic] = field(default_factory=dict)  # its first line
    traffic_at_last: dict[Pattern, Traffic] = field(default_factory=dict)
    last_seen: dict[Pattern, float] = field(default_factory=dict)
    requests: dict[str, dict[Event, Moment]] = field(default_factory=dict)  # when each trouble first came
    sequels: Counter[tuple[Pattern, Pattern]] = field(default_factory=Counter)
    waits: dict[Pattern, float] = field(default_factory=lambda: defaultdict(float))  # for its sequels, in all

    @property
    def lines(self) -> int:
        return sum(each.lines for each in self.traffic.values())

    def own_habits(self) -> dict[Pattern, Habit]:
        return {
            first: Habit(second, self.waits[first] / count)
            for (first, second), count in self.sequels.items()
            if count == self.counts[first] >= _FEWEST_FOR_A_HABIT and second.level is Level.INFO
        }

    def read(self, records: Iterable[Record], miner: Miner) -> None:
        latest = OrderedDict[tuple[str, str], _Seen]()
        for record in records:
            pattern, traffic = miner.pattern_of(record), self.traffic[record.service]
            if len(self.traffic) > MOST_SERVICES:
                raise CannotTriage(f"the logs name over {MOST_SERVICES:,} services: give one file for each")
            self.traffic_before.setdefault(pattern, traffic)
            self.traffic_at_last[pattern] = traffic
            if record.time:
                self.last_seen[pattern] = max(record.time, self.last_seen.get(pattern, 0))
            self.traffic[record.service] = traffic.with_record(record)
            self._count(pattern, record)
            if record.request:
                self._trace(_Seen(pattern, record), latest)
        for last in latest.values():
            self._fall_silent(last)

    def _trace(self, seen: _Seen, latest: OrderedDict[tuple[str, str], _Seen]) -> None:
        record, key = seen.record, (seen.record.request, seen.record.service)
        previous = latest.pop(key, None)
        moment = Moment(seen.time, (previous or seen).time, seen.time)
        if previous and previous.record.text != record.text:  # a shipper may deliver a line twice
            if len(self.sequels) < _MOST_SEQUELS:
                self.sequels[previous.pattern, seen.pattern] += 1
                self.waits[previous.pattern] += seen.time - previous.time
            habit = self.habits.get(previous.pattern)
            if habit and habit.sequel is not seen.pattern:
                self._stray(previous, moment)
        if record.level > Level.INFO:
            self._note_trouble(seen.pattern, record.request, moment)
        latest[key] = seen
        if len(latest) > _MOST_OPEN_REQUESTS:
            self._fall_silent(latest.popitem(last=False)[1])

    def _fall_silent(self, last: _Seen) -> None:
        if habit := self.habits.get(last.pattern):
            self._stray(last, Moment(last.time, last.time, last.time + _PATIENCE * habit.seconds))

    def _stray(self, last: _Seen, moment: Moment) -> None:
        self._count(Detour(last.pattern), last.record)
        self._note_trouble(Detour(last.pattern), last.record.request, moment)

    def _count(self, event: Event, record: Record) -> None:
        self.counts[event] += 1
        if event not in self.examples:
            self.examples[event] = record.to_keep()

    def _note_trouble(self, event: Event, request: str, moment: Moment) -> None:
        if moment.at and len(self.requests) < _MOST_TROUBLED_REQUESTS:
            self.requests.setdefault(request, {}).setdefault(event, moment)
