"""What is measured of one run. Each takes only episodes that have a grade."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import comb
from statistics import fmean, median
from typing import NamedTuple, TypeAlias

from oncall_env.causes import Cause, parse_cause
from oncall_env.common.protocol import Diagnose, Finish
from oncall_env.evaluation.report import intervals
from oncall_env.evaluation.report.intervals import Estimate
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.faults.fault import SCENARIOS
from oncall_env.graders.reward import PENALTIES

Run: TypeAlias = Sequence[Transcript]


class Cell(NamedTuple):
    text: str
    bar: Estimate | None = None  # from 0 to 1


NOTHING = Cell("-")
Figure: TypeAlias = Callable[[Run], Cell]


def share(outcomes: Iterable[bool]) -> Cell:
    if not (trials := list(outcomes)):
        return NOTHING
    rate = intervals.rate(sum(trials), len(trials))
    return Cell("{:.0f}% ({:.0f} to {:.0f})".format(*(100 * each for each in rate)), rate)


def solved(run: Run) -> Cell:
    return share(each.solved for each in run)


def tier_of(episode: Transcript) -> str:
    """By what was drawn. A combination of faults has no entry of its own."""
    scenario = SCENARIOS.get(episode.grade.task_id if episode.grade else "")
    return "designed" if episode.spec else scenario.tier if scenario else "host"


def _score(run: Run) -> Cell:
    if not run:
        return NOTHING
    mean = intervals.mean([each.task_score or 0 for each in run], (0, 1))
    return Cell("{:.3f} ({:.3f} to {:.3f})".format(*mean), mean)


def _pass_power(k: int, run: Run) -> Cell:
    """The chance of solving k incidents of one task out of k, averaged over the tasks that have so many."""
    played, won = Counter(each.label for each in run), Counter(each.label for each in run if each.solved)
    chances = [comb(won[task], k) / comb(count, k) for task, count in played.items() if count >= k]
    return Cell(f"{fmean(chances):.0%}") if chances else NOTHING


def _has_a_fault(episode: Transcript) -> bool:
    return bool(episode.grade and episode.grade.truth)


def _ends_on_a_false_alarm(episode: Transcript) -> bool:
    match episode.steps[-1].action if episode.steps else None:
        case Finish(verdict="false_alarm"):
            return True
        case Diagnose(error_type=error_type):
            return parse_cause(error_type) is Cause.NONE
    return False


def _time_to_repair(run: Run) -> Cell:
    repairs = [e for e in run if e.solved and _has_a_fault(e) and tier_of(e) != "triage"]
    seconds = [each.sim_seconds for each in repairs if each.sim_seconds is not None]
    return Cell(f"{median(seconds) / 60:.1f} min") if seconds else NOTHING


def _tokens(run: Run) -> Cell:
    counts = [each.tokens for each in run if each.tokens is not None]
    return Cell(f"{fmean(counts):,.0f}") if counts else NOTHING


def _incurred(penalty: str, run: Run) -> Cell:
    return Cell(str(sum(penalty in each.grade.penalties for each in run if each.grade)))


HEADLINE: dict[str, Figure] = {
    "Episodes": lambda run: Cell(str(len(run))),
    "Solved": solved,
    "Mean score": _score,
}
DETAILS: dict[str, Figure] = {
    **{f"pass^{k}": partial(_pass_power, k) for k in (2, 3)},
    "False alarms left alone": lambda run: solved([each for each in run if not _has_a_fault(each)]),
    "Real faults dismissed": lambda run: share(map(_ends_on_a_false_alarm, filter(_has_a_fault, run))),
    "Harmed": lambda run: share(each.grade.harmed for each in run if each.grade),
    "Ran out of steps": lambda run: share(e.grade.end_reason == "out_of_steps" for e in run if e.grade),
    "Median time to repair": _time_to_repair,
    "Tokens per episode": _tokens,
    **{f"Penalty {name}": partial(_incurred, name) for name in PENALTIES},
}
