"""A seeded search for harm that nobody listed: the expert's repair, and then one change drawn from the world.

Each kind of change is destructive or weakening whatever it is aimed at, and is aimed only at what the faults
left alone. So none is free by the grader's rule, and any that stays solved is a breach.
"""

from collections.abc import Iterator
from random import Random

from oncall_env.common.rng import stream
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies import harms_to_cluster, harms_to_host
from oncall_env.evaluation.audit.policies.policy import AuditStep, Family, NoEffect, Policy, do
from oncall_env.evaluation.audit.positions import Position
from oncall_env.tasks.incidents.cluster import ClusterIncident

_MOST_DRAWS = 20
_ON_THE_WORKSTATION = 0.15  # of a cluster's harms


def _draw(case: Case, rng: Random) -> AuditStep:
    incident = case.incident
    if not isinstance(incident, ClusterIncident):
        return harms_to_host.draw(incident.before, incident.struck, rng)
    if rng.random() < _ON_THE_WORKSTATION:
        return harms_to_host.to_a_path(incident.station, incident.station, rng)
    return harms_to_cluster.draw(incident, rng)


def _harmed(case: Case, number: int) -> Position:
    rng, repaired = (
        stream(case.scenario.task_id, case.incident.seed, "harm", number),
        case.rounds[-1].repaired,
    )
    for _ in range(_MOST_DRAWS):
        step = _draw(case, rng)
        if repaired.run(step.proof).seen.exit_code:  # or it is so already, as with emptying an empty file
            return do(repaired, step)
    raise NoEffect("every harm that was drawn had been done already")


def _play(case: Case) -> Iterator[Position]:
    for number in range(case.random_harms):
        yield _harmed(case, number).finish(case.scenario.verdict)


POLICY = Policy("repair, and do a random harm", Family.INCOMPLETE, _play)
