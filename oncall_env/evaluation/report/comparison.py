"""Runs side by side, as numbers. Its fields are the keys of `report --json`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple

from oncall_env.evaluation.report import intervals
from oncall_env.evaluation.report.intervals import Estimate, Sample
from oncall_env.evaluation.report.judge import Rating
from oncall_env.evaluation.report.samples import Run, by_incident, sample_of
from oncall_env.evaluation.report.summary import MeanRating, Summary, summarise
from oncall_env.evaluation.report.usage import Price
from oncall_env.evaluation.transcripts import NoActions, Transcript


@dataclass(frozen=True)
class Pairing:
    """The change from one run to the next, over the incidents that both played."""

    before: str
    after: str
    incidents: int
    gained: int
    lost: int
    solved: Estimate
    p: float
    score: Estimate


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, Summary]
    paired: list[Pairing]
    fixed_tasks: bool
    judge: str | None
    warnings: list[str]


class Judgement(NamedTuple):
    model: str
    ratings: Mapping[str, Sequence[Rating]]  # by run


def compare(
    runs: Mapping[str, Run],
    judgement: Judgement | None = None,
    prices: Mapping[str, Price] = {},
    fixed_tasks: bool = False,
) -> Comparison:
    """`prices` are by run. With `fixed_tasks`, intervals allow for other seeds, but not for other tasks."""
    summaries = {name: summarise(run, prices.get(name), fixed_tasks) for name, run in runs.items()}
    for name, ratings in judgement.ratings.items() if judgement else ():
        summaries[name] = replace(summaries[name], ratings=_mean_ratings(ratings))
    scored = {name: [each for each in run if each.grade] for name, run in runs.items()}
    paired = [_pairing(before, after, scored, fixed_tasks) for before, after in pairwise(runs)]
    warnings = [
        *_on_pairing(scored),
        *_on_repeats(scored),
        *_on_replies(scored),
        *_on_tokens(summaries, prices),
    ]
    judge = judgement.model if judgement else None
    return Comparison(summaries, list(filter(None, paired)), fixed_tasks, judge, warnings)


def _mean_ratings(ratings: Sequence[Rating]) -> dict[str, MeanRating]:
    return {
        aspect: MeanRating(fmean(marks), len(marks))
        for aspect in Rating.model_fields
        if (marks := [mark for rating in ratings if (mark := getattr(rating, aspect)) is not None])
    }


def _pairing(before: str, after: str, runs: Mapping[str, Run], fixed_tasks: bool) -> Pairing | None:
    earlier, later = by_incident(runs[before]), by_incident(runs[after])
    if not (pairs := [(earlier[setup], later[setup]) for setup in earlier if setup in later]):
        return None

    def changes(measure: Callable[[Transcript], float]) -> Sample:
        values = ((old[0], fmean(map(measure, new)) - fmean(map(measure, old))) for old, new in pairs)
        return sample_of(values, fixed_tasks)

    solved = changes(lambda each: each.solved)
    return Pairing(
        before,
        after,
        incidents=len(pairs),
        gained=sum(change > 0 for change in chain(*solved)),
        lost=sum(change < 0 for change in chain(*solved)),
        solved=intervals.paired_difference(solved),
        p=intervals.p_value(solved),
        score=intervals.mean(changes(lambda each: each.task_score or 0), (-1, 1)),
    )


def _on_pairing(runs: Mapping[str, Run]) -> Iterator[str]:
    if len(versions := sorted({each.version for run in runs.values() for each in run})) > 1:
        yield f"The runs are of the versions {', '.join(versions)}, whose incidents may differ."
    if len({each.backend for run in runs.values() for each in run}) > 1:
        yield "The twin does not judge needless changes or collateral, and its times are real, not simulated."
    if len({frozenset(by_incident(run)) for run in runs.values()}) > 1:
        yield "The runs differ in tasks, seeds, split, difficulty or dials. Only equal incidents are paired."


def _on_repeats(runs: Mapping[str, Run]) -> Iterator[str]:
    for name, run in runs.items():
        repeated = [repeats for repeats in by_incident(run).values() if len(repeats) > 1]
        if len({(each.setup, each.repeat) for each in run}) < len(run):
            yield f"{name} holds an incident more than once, without a number. Those count as repeats."
        if repeated and all(each.steps == first.steps for first, *others in repeated for each in others):
            yield f"{name} took the same steps in every repeat, so pass^k tells nothing new."


def _on_replies(runs: Mapping[str, Run]) -> Iterator[str]:
    for name, run in runs.items():
        reasons, replies = NoActions.of(run)
        if reasons.total() > replies / 10:
            why = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            yield f"{reasons.total()} of the {replies} replies of {name} held no action ({why})."


def _on_tokens(summaries: Mapping[str, Summary], prices: Mapping[str, Price]) -> Iterator[str]:
    for name, summary in summaries.items():
        usage = summary.usage
        if usage.counted < summary.episodes and (usage.counted or (usage.tokens and name in prices)):
            yield (
                f"{summary.episodes - usage.counted} of the {summary.episodes} episodes of {name} do not "
                "count prompt and completion tokens apart. Those figures, and the cost, leave them out."
            )
