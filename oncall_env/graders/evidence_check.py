"""Whether evidence is the world's own, or only the agent's words coming back.

A world repeats what it is told in many ways: a unit's description, a logged request, a file's name, a
column's heading. So no channel is listed here. Where the agent has said the words itself, the command that
showed them is tried on the world as it was paged, which has never been given them.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from oncall_env.common.units import MB
from oncall_env.graders.record import line_of
from oncall_env.shell.call import Origin, Result

_MOST_TRIES = 8  # in one step, for one fact
_VARYING = re.compile(r"\w*\d\w*")  # times, pids and request ids


@dataclass(frozen=True)
class EvidenceCheck:
    run: Callable[[str], Result]  # on a fresh copy of the world as it was paged
    logs: Callable[[], list[str]]  # likewise
    agent_input: str = ""  # all that the agent gave to commands and files, after the shell expanded it

    def with_input(self, words: Sequence[str]) -> Self:
        return replace(self, agent_input="\n".join([self.agent_input, *words])[: MB + 1]) if words else self

    def vouches_for(self, pattern: re.Pattern[str], result: Result) -> bool:
        matches = [match for source in result.sources for match in pattern.finditer(source)]
        if not all(map(self._was_input, {match[0] for match in matches})) and not pattern.search(
            self.agent_input
        ):
            return True
        if not result.origins:  # read_log and search_logs
            logged = _VARYING.sub("0", "\n".join(self.logs()))
            return any(_VARYING.sub("0", line_of(match)) in logged for match in matches)
        suspects = [each for each in dict.fromkeys(result.origins) if any(map(pattern.search, each.sources))]
        return any(self._shows(pattern, origin) for origin in suspects[:_MOST_TRIES])

    def _was_input(self, text: str) -> bool:
        return len(self.agent_input) > MB or text.strip() in self.agent_input

    def _shows(self, pattern: re.Pattern[str], origin: Origin) -> bool:
        found = {match[0].strip() for text in self._sources(origin) for match in pattern.finditer(text)}
        return any(not self._repeats(origin, text) for text in sorted(found)[:_MOST_TRIES])

    def _repeats(self, origin: Origin, text: str) -> bool:
        """A search finds nothing once its keyword is misspelt. An echo gives the misspelling back."""
        if not any(text in word for word in origin.argv):
            return False
        misspelt = f"{text[:1]}q{text[1:]}"
        altered = origin._replace(argv=tuple(word.replace(text, misspelt) for word in origin.argv))
        return any(misspelt in source for source in self._sources(altered))

    def _sources(self, origin: Origin) -> list[str]:
        return self.run(f"cd {shlex.quote(origin.cwd)}; {shlex.join(origin.argv)}").sources
