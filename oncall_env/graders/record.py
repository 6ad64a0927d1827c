"""What an agent has typed, seen and claimed so far."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from oncall_env.causes import Cause
from oncall_env.faults.fault import Fact


def line_of(match: re.Match[str]) -> str:
    before, after = match.string[: match.start()], match.string[match.start() :]
    return (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()


@dataclass
class Record:
    typed: list[str] = field(default_factory=list)
    received: list[str] = field(default_factory=list)
    # Effort counts until the causes are gone, so that checking a repair costs nothing.
    are_causes_gone: bool = False
    commands: int = 0
    counted_lines: tuple[str, ...] = ()
    shown: frozenset[Fact] = frozenset()  # put out by the host, though perhaps into a pipe or a file
    seen: frozenset[Fact] = frozenset()  # and received by the agent
    looked_first: bool = False  # it saw a fact before it changed anything
    is_repaired: bool = False  # and so no further evidence bears on it
    outage_at_recovery: int | None = (
        None  # the seconds that it had lasted, once it was over and its causes gone
    )
    later_outage: int = 0  # seconds since then
    diagnosis: tuple[str, Cause] | None = None
    explanation: str = ""

    def fork(self) -> Self:
        return replace(self, typed=self.typed.copy(), received=self.received.copy())

    def look_for(
        self,
        facts: Sequence[Fact],
        output: str,
        sources: Sequence[str],
        is_genuine: Callable[[re.Pattern[str]], bool],
    ) -> None:
        """Note the facts in one step's output.

        `sources` is what the host put out in that step, and `is_genuine` whether it was not told to.
        """
        for fact in () if self.is_repaired else facts:
            if fact in self.seen:
                continue
            pattern = re.compile(fact.pattern, re.MULTILINE)
            if fact not in self.shown and any(map(pattern.search, sources)) and is_genuine(pattern):
                self.shown |= {fact}
            if fact in self.shown and any(self._is_the_hosts(m, sources) for m in pattern.finditer(output)):
                self.seen |= {fact}

    def _is_the_hosts(self, match: re.Match[str], sources: Sequence[str]) -> bool:
        """Not the agent's own echo. A keyword that it searched for counts within a line of the host's."""
        line = line_of(match)
        if any(line in command for command in self.typed):
            return False
        return all(match[0] not in command for command in self.typed) or any(
            line in source for source in sources
        )
