"""An incident: a broken world, and all that the grader knows of it."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from oncall_env.causes import Cause
from oncall_env.common.protocol import Truth
from oncall_env.faults.fault import Fact, Injection, Scenario

ERROR_TYPES = ", ".join(Cause)

World = TypeVar("World")


class InjectedFault(NamedTuple):
    """One fault as it struck. A false alarm has one too, whose cause is none."""

    fault: str
    cause: Cause
    injection: Injection

    def blames(self, culprit: str) -> bool:
        return culprit == self.injection.culprit or culprit in self.injection.accomplices

    def is_named_by(self, diagnosis: tuple[str, Cause]) -> bool:
        culprit, cause = diagnosis
        return self.blames(culprit) and (cause is self.cause or cause in self.injection.other_causes)


@dataclass(frozen=True)
class Incident(Generic[World]):
    """It is shared between episodes: play on a fork of its world."""

    scenario: Scenario
    seed: int
    briefing: str  # the page and the rules
    world: World
    before: World  # as it was before the faults
    struck: World  # and just after them, before any innocent change
    injected_faults: tuple[InjectedFault, ...]

    @property
    def stack(self) -> dict[str, str] | None:
        """Only a host has one."""
        return None

    @property
    def commands(self) -> int:
        """How many it takes to investigate and repair."""
        return self.scenario.commands

    @property
    def facts(self) -> list[Fact]:
        return [fact for injected in self.injected_faults for fact in injected.injection.facts]

    @property
    def causes(self) -> frozenset[Cause]:
        return frozenset(injected.cause for injected in self.injected_faults)

    @property
    def involved(self) -> frozenset[str]:
        return frozenset(name for injected in self.injected_faults for name in injected.injection.involved)

    @property
    def truth(self) -> list[Truth]:
        return [
            Truth(fault=injection.name or fault, service=injection.culprit, error_type=cause.value)
            for fault, cause, injection in self.injected_faults
            if cause is not Cause.NONE
        ]

    def causes_removed(self, world: World) -> list[bool]:
        return [
            check(world) for injected in self.injected_faults for check in injected.injection.causes_removed
        ]
