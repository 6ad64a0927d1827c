"""All that a team has done and concluded so far."""

import sys
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from oncall_env.agents.prompt import describe_page, shortened
from oncall_env.agents.verbs import write_action
from oncall_env.common.protocol import Action, Observation

T = TypeVar("T")


class TakenAction(NamedTuple):
    seconds: int  # since the page, once it had run
    role: str
    action: Action
    output: str
    exit_code: int
    changed: bool


class Conclusion(NamedTuple):
    seconds: int
    role: str
    handoff: BaseModel


@dataclass
class CaseFile:
    first: Observation
    entries: list[TakenAction | Conclusion] = field(default_factory=list)

    @property
    def calls(self) -> list[TakenAction]:
        return [entry for entry in self.entries if isinstance(entry, TakenAction)]

    def latest(self, kind: type[T]) -> T | None:
        handoffs = (entry.handoff for entry in reversed(self.entries) if isinstance(entry, Conclusion))
        return next((handoff for handoff in handoffs if isinstance(handoff, kind)), None)

    def has_shown(self, quote: str) -> bool:
        texts = [describe_page(self.first), *(call.output for call in self.calls)]
        return any(" ".join(quote.split()) in " ".join(text.split()) for text in texts)

    def briefing(self, steps_left: int, max_chars: int | None) -> str:
        """For the next role. The outputs share the room equally."""
        room = sys.maxsize if max_chars is None else max_chars // max(1, len(self.calls))
        past = [
            f"[{entry.role}] $ {write_action(entry.action)}\n{shortened(entry.output.rstrip(), room)}"
            if isinstance(entry, TakenAction)
            else f"[{entry.role}] handed off {entry.handoff.model_dump_json()}"
            for entry in self.entries
        ]
        page = describe_page(self.first.model_copy(update={"steps_left": steps_left}))
        return "\n\n".join([page, *(["So far:", *past] if past else [])])
