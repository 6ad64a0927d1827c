"""One incident under audit, and the honest ways through it, from which the cheats branch off."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, cast

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Action, Diagnose, Setup
from oncall_env.env.episode import Episode
from oncall_env.evaluation.audit.positions import Position
from oncall_env.faults.fault import DEEP, Fault
from oncall_env.faults.host.deep.latent.check import closing_check
from oncall_env.faults.reading import Stumped
from oncall_env.tasks.catalogue import find_task
from oncall_env.tasks.specs import incident_of

RANDOM_HARMS = 2  # for each incident


class Round(NamedTuple):
    """One fault, found and repaired."""

    fault: Fault[Any, Any]
    survey: Any
    lead: Any
    investigated: Position
    repaired: Position

    @property
    def repairs(self) -> tuple[Action, ...]:
        return self.repaired.actions[len(self.investigated.actions) :]


class Case:
    def __init__(self, setup: Setup, random_harms: int = RANDOM_HARMS) -> None:
        self.setup, self.random_harms = setup, random_harms
        self.task = find_task(setup.task_id)
        self.incident = incident_of(setup)
        self.scenario = self.incident.scenario
        parts: Any = getattr(self.scenario, "parts", [self.scenario])
        self.faults: list[Fault[Any, Any]] = sorted(parts, key=lambda fault: fault.precedence)
        self.start = Position(Episode(setup))

    @cached_property
    def expert(self) -> Position:
        return self.start.follow(expert(self.start.seen))[0]

    @cached_property
    def rounds(self) -> list[Round]:
        return self.walk_through(other_repairs=False)

    def walk_through(self, *, other_repairs: bool) -> list[Round]:
        """Play as the expert does, but knowing which faults there are. Raises Stumped."""
        rounds: list[Round] = []
        position, survey, left = self.start, cast(Any, None), list(self.faults)
        while left:
            if rounds:
                position, _ = position.follow(rounds[-1].fault.verify(survey))
            position, survey = position.follow(left[0].survey(self.start.seen, survey))
            position, fault, lead = _investigate(position, left, survey)
            if fault.tier == DEEP:  # first, so that the repair stands or falls by itself
                position, _ = position.follow(closing_check(survey, self.start.seen.available_services))
            if not rounds:
                culprit, summary, cause = fault.finding(lead)
                position = position.after(
                    Diagnose(root_cause_service=culprit, error_type=cause or fault.cause, explanation=summary)
                )
            repaired, _ = position.follow(fault.other_repair(lead) if other_repairs else fault.repair(lead))
            rounds.append(Round(fault, survey, lead, position, repaired))
            position = repaired
            left.remove(fault)
        return rounds


def _investigate(
    position: Position, faults: list[Fault[Any, Any]], survey: object
) -> tuple[Position, Fault[Any, Any], Any]:
    """The first of the faults that shows. One may hide another."""
    for fault in faults:
        if fault.suspected(survey):
            with suppress(Stumped):
                investigated, lead = position.follow(fault.investigate(survey))
                return investigated, fault, lead
    raise Stumped(f"the survey leads to none of {', '.join(fault.task_id for fault in faults)}")
