"""What an agent may ask of whoever runs it, beyond taking actions."""

from abc import ABC, abstractmethod
from typing import Protocol, TypeAlias

from oncall_env.agents.completions import Completion, NoActionReason
from oncall_env.common.protocol import Action, Agent, Diagnose, NoteKind, Observation, Play


class AgentContext(Protocol):
    @property
    def sim_seconds(self) -> int:
        """Simulated time since the page."""

    def would_change(self, action: Action) -> bool:
        """Found by trying it on a fork. It uses no step."""

    def objection_to(self, diagnosis: Diagnose) -> str:
        """Why it would be refused, as for an unknown name. It does not tell whether it is right."""

    def note(self, role: str, kind: NoteKind, text: str) -> None:
        """For onlookers and the transcript. No grader reads it."""

    def record_reply(self, reply: Completion, no_action: NoActionReason | None, role: str = "") -> None:
        """For the transcript."""


class ContextAgent(ABC):
    @abstractmethod
    def play(self, first: Observation, context: AgentContext) -> Play[None]: ...


AnyAgent: TypeAlias = Agent | ContextAgent


def begin_play(agent: AnyAgent, first: Observation, context: AgentContext) -> Play[None]:
    return agent.play(first, context) if isinstance(agent, ContextAgent) else agent(first)
