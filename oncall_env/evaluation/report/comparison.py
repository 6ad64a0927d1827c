"""The tables of a report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.report import figures, intervals
from oncall_env.evaluation.report.figures import NOTHING, Cell, Run
from oncall_env.evaluation.report.judge import Rating
from oncall_env.evaluation.transcripts import Transcript


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]


class Comparison(NamedTuple):
    tables: list[Table]
    warnings: list[str]


class Judgement(NamedTuple):
    model: str
    ratings: Mapping[str, Sequence[Rating]]  # by run


def compare(runs: Mapping[str, Run], judgement: Judgement | None = None) -> Comparison:
    """An episode that met an error counts neither for nor against its agent."""
    scored = {name: [each for each in run if each.grade] for name, run in runs.items()}
    overall = {
        **{title: list(map(figure, scored.values())) for title, figure in figures.HEADLINE.items()},
        **(_judged(judgement) if judgement else {}),
        **{title: list(map(figure, scored.values())) for title, figure in figures.DETAILS.items()},
        "Errors, left out": [Cell(str(len(runs[name]) - len(scored[name]))) for name in runs],
    }
    tables = [
        Table("Overall", list(runs), overall),
        Table("Solved, by tier", list(runs), _solved_by(figures.tier_of, scored)),
        Table(
            "Paired",
            ["Episodes", "Gained", "Lost", "Solved, in points", "p", "Score"],
            dict(_changes(scored)),
        ),
        Table("Solved, by task", list(runs), _solved_by(lambda each: each.label, scored)),
    ]
    return Comparison([table for table in tables if table.rows], list(_warnings(scored)))


def _judged(judgement: Judgement) -> dict[str, list[Cell]]:
    def mean(ratings: Sequence[Rating], aspect: str) -> Cell:
        marks = [mark for rating in ratings if (mark := getattr(rating, aspect)) is not None]
        return Cell(f"{fmean(marks):.2f} of 5 ({len(marks)} rated)") if marks else NOTHING

    return {
        f"{aspect.capitalize()}, model-labelled by {judgement.model}": [
            mean(ratings, aspect) for ratings in judgement.ratings.values()
        ]
        for aspect in Rating.model_fields
    }


def _solved_by(group: Callable[[Transcript], str], runs: Mapping[str, Run]) -> dict[str, list[Cell]]:
    names = dict.fromkeys(group(each) for run in runs.values() for each in run)
    return {
        name: [figures.solved([e for e in run if group(e) == name]) for run in runs.values()]
        for name in names
    }


def _by_setup(run: Run) -> dict[Setup, Transcript]:
    return {each.setup: each for each in run}


def _changes(runs: Mapping[str, Run]) -> Iterator[tuple[str, list[Cell]]]:
    """From each run to the next, over the incidents that both played."""
    for earlier, later in pairwise(runs):
        before, after = _by_setup(runs[earlier]), _by_setup(runs[later])
        if not (pairs := [(before[setup], after[setup]) for setup in before if setup in after]):
            continue
        gained = sum(new.solved and not old.solved for old, new in pairs)
        lost = sum(old.solved and not new.solved for old, new in pairs)
        points = (100 * each for each in intervals.paired_difference(gained, lost, len(pairs)))
        scores = [(new.task_score or 0) - (old.task_score or 0) for old, new in pairs]
        texts = [
            *map(str, (len(pairs), gained, lost)),
            "{:+.1f} ({:+.1f} to {:+.1f})".format(*points),
            f"{intervals.mcnemar(gained, lost):.2g}",
            "{:+.3f} ({:+.3f} to {:+.3f})".format(*intervals.mean(scores, (-1, 1))),
        ]
        yield f"{earlier} to {later}", list(map(Cell, texts))


def _warnings(runs: Mapping[str, Run]) -> Iterator[str]:
    if len(versions := sorted({each.version for run in runs.values() for each in run})) > 1:
        yield f"The runs are of the versions {', '.join(versions)}, whose incidents may differ."
    if len({frozenset(_by_setup(run)) for run in runs.values()}) > 1:
        yield "The runs differ in tasks, seeds, split or difficulty. Trust only the paired figures."
    for name, run in runs.items():
        if len(_by_setup(run)) < len(run):
            yield f"{name} holds an incident more than once. Its last episode is the one paired."
