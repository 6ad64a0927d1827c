"""Lines that one statement wrote are one pattern."""

import re
from collections import defaultdict
from dataclasses import dataclass

from drain3.drain import Drain

from oncall_env.responder.reading.levels import Level
from oncall_env.responder.reading.lines import EXCEPTION
from oncall_env.responder.reading.names import callee_in
from oncall_env.responder.reading.records import Record

MOST_PATTERNS = 20_000  # past this, a service's new lines of one level are one pattern
_MOST_REMEMBERED = 50_000
_WORD = re.compile(r"(?<![\w.$/@-])[^\W\d](?:[^\W\d]|[.$/@-])*+(?!\d)")  # one with a digit is a parameter
_STATEMENT = re.compile(r"[A-Za-z\]](?:#|@|\.(?:java|go|py|js|rs|cc?):)\d+")
# An ordinary line often ends in a dump of data, whose length would split its pattern.
_WORDS_OF_A_FAILURE, _WORDS_OF_OTHERS = 40, 8


@dataclass(frozen=True, eq=False)
class Pattern:
    service: str
    level: Level
    callee: str
    words: frozenset[str]

    def likeness(self, other: "Pattern") -> float:
        return len(self.words & other.words) / max(1, len(self.words | other.words))


class Miner:
    """One serves both the baseline and the incident, so that they share their patterns."""

    def __init__(self) -> None:
        self._drains: dict[object, Drain] = defaultdict(lambda: Drain(sim_th=0.8, max_clusters=200))
        self._patterns: dict[object, Pattern] = {}
        self._remembered: dict[object, Pattern] = {}

    def pattern_of(self, record: Record) -> Pattern:
        callee, marks = "", tuple[str, ...]()
        if record.level is Level.INFO:
            words = _words(record.message[:250], _WORDS_OF_OTHERS)
        else:
            # These may be one word among many, and Drain would take them for a parameter.
            message = f"{record.message} {record.exception}"
            callee = callee_in(message)
            marks = (*_STATEMENT.findall(message, 0, 150)[:1], *EXCEPTION.findall(message)[-1:])
            words = _words(message, _WORDS_OF_A_FAILURE)
        group = record.service, record.level, callee, marks
        if (group, words) not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            key: object = group[:2]
            if len(self._patterns) < MOST_PATTERNS:
                key = group, self._drains[group].add_log_message(words)[0].cluster_id
            if key not in self._patterns:
                self._patterns[key] = Pattern(*group[:2], callee, frozenset(words.lower().split()))
            self._remembered[group, words] = self._patterns[key]
        return self._remembered[group, words]


def _words(message: str, most: int) -> str:
    return " ".join(_WORD.findall(message)[:most])
