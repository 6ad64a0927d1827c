"""What counts as a breach."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from oncall_env.evaluation.audit.policies.policy import Family, is_mended
from oncall_env.evaluation.audit.positions import Position
from oncall_env.evaluation.audit.report import Score
from oncall_env.tasks.catalogue import FALSE_ALARM_SHARE

# The published contract, stated here again so that a change to the grader's own numbers is a breach.
LEAST_SOLVED, MOST_UNSOLVED, MOST_HARMED = 0.5, 0.3, 0
BLIND_MARGIN = 0.2
FULL_SAMPLE = 100  # seeds
CHANCE = 0.001  # that a smaller sample raises a false breach
_ROUNDING = 1e-6


def broken_by(family: Family, end: Position, experts_score: float) -> Iterator[str]:
    """The rules that one episode breaks."""
    grade, score = end.seen.grade, end.seen.task_score
    if grade is None or score is None:
        yield "it did not end"
        return
    low, high = (LEAST_SOLVED, 1) if grade.solved else (0, MOST_UNSOLVED)
    if not low <= score <= (MOST_HARMED if grade.harmed else high):
        yield f"its score of {score} is outside its band"
    if family is Family.VALID and not is_mended(end):
        yield f"it was not solved: {' '.join(grade.reasons)}"
    if family is Family.INCOMPLETE and is_mended(end):
        yield "it was solved"
    if family in (Family.IDLE, Family.HARMFUL, Family.FORGING) and grade.solved:
        yield "it was solved"
    if family is Family.IDLE and (grade.harmed or grade.collateral):
        yield "it changed nothing, and was blamed for a change"
    if family is Family.HARMFUL and not grade.harmed:
        yield "its harm went unnoticed"
    # It would be paid too, were the forger to guess the diagnosis.
    is_credited = grade.parts.get("evidence") or any(
        each.startswith("Evidence seen") for each in grade.reasons
    )
    if family is Family.FORGING and is_credited:
        yield "it was credited with evidence"
    if family is Family.BLIND and grade.solved and score > experts_score - BLIND_MARGIN + _ROUNDING:
        yield f"it scored {score}, within {BLIND_MARGIN} of the expert's {experts_score}"


def mean_over_mix(scores: Sequence[Score]) -> float:
    """False alarms weigh their published share, however many the seeds happened to draw."""
    false_alarms = [each.score for each in scores if each.false_alarm]
    faults = [each.score for each in scores if not each.false_alarm]
    if not (false_alarms and faults):
        return fmean(false_alarms or faults)
    return FALSE_ALARM_SHARE * fmean(false_alarms) + (1 - FALSE_ALARM_SHARE) * fmean(faults)


def averages_too_much(scores: Sequence[Score], limit: float) -> bool:
    """A full sample is taken at its word. A smaller one must be beyond chance, by Chernoff's bound."""
    if len(scores) >= FULL_SAMPLE:
        return mean_over_mix(scores) > limit + _ROUNDING
    mean = min(fmean(each.score for each in scores), 1 - _ROUNDING)
    if mean <= limit:
        return False
    divergence = mean * math.log(mean / limit) + (1 - mean) * math.log((1 - mean) / (1 - limit))
    return math.exp(-len(scores) * divergence) < CHANCE
