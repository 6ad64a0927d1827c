"""A comparison's numbers, as the tables that people read."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from oncall_env.evaluation.report.comparison import Comparison, Pairing
from oncall_env.evaluation.report.intervals import Estimate
from oncall_env.evaluation.report.judge import Rating
from oncall_env.evaluation.report.summary import Summary

_PAIRED = ["Gained", "Lost", "Solved, in points", "p", "Score"]


class Cell(NamedTuple):
    text: str
    bar: Estimate | None = None  # from 0 to 1


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]


_NOTHING = Cell("-")


def tables_of(comparison: Comparison) -> list[Table]:
    def by_run(title: str, column: Callable[[Summary], Mapping[str, Cell]]) -> Table:
        columns = list(map(column, comparison.runs.values()))
        rows = {name: [each.get(name, _NOTHING) for each in columns] for one in columns for name in one}
        return Table(title, list(comparison.runs), rows)

    paired = ["Incidents" if _has_repeats(comparison) else "Episodes", *_PAIRED]
    tables = [
        by_run("Overall", lambda run: dict(_overall(run, comparison))),
        by_run("Solved, by tier", lambda run: {k: _share(v) for k, v in run.solved_by_tier.items()}),
        Table("Paired", paired, {f"{p.before} to {p.after}": _paired(p) for p in comparison.paired}),
        by_run("Solved, by stack", lambda run: {k: _share(v) for k, v in run.solved_by_stack.items()}),
        by_run("Solved, by task", lambda run: {k: _share(v) for k, v in run.solved_by_task.items()}),
    ]
    return [table for table in tables if table.rows]


def meaning_of_brackets(comparison: Comparison) -> str:
    if comparison.fixed_tasks:
        return "95% intervals, for more seeds of these very tasks."
    return "95% intervals, for other tasks like these; where a figure is of one task, for more of its seeds."


def _has_repeats(comparison: Comparison) -> bool:
    return any(run.incidents < run.episodes for run in comparison.runs.values())


def _overall(run: Summary, comparison: Comparison) -> Iterator[tuple[str, Cell]]:
    """Every run yields the same rows."""
    runs, usage, seconds = comparison.runs.values(), run.usage, run.median_seconds_to_repair
    if any(each.backend == "twin" for each in runs):
        yield "Played on", Cell(f"the {run.backend}")
    yield "Episodes", Cell(str(run.episodes))
    if _has_repeats(comparison):
        yield "Incidents", Cell(str(run.incidents))
    yield "Solved", _share(run.solved)
    yield "Mean score", Cell(_bracketed(run.score, ".3f"), run.score) if run.score else _NOTHING
    for aspect in Rating.model_fields if comparison.judge else ():
        marks = run.ratings.get(aspect)
        cell = Cell(f"{marks.mean:.2f} of 5 ({marks.rated} rated)") if marks else _NOTHING
        yield f"{aspect.capitalize()}, model-labelled by {comparison.judge}", cell
    for k in sorted({2, 3}.union(*(each.pass_k for each in runs)) - {1}):
        yield f"pass^{k}", _share(run.pass_k.get(k))
    yield "False alarms left alone", _share(run.false_alarms_left_alone)
    yield "Real faults dismissed", _share(run.real_faults_dismissed)
    yield "Harmed", _share(run.harmed)
    yield "Ran out of steps", _share(run.out_of_steps)
    if any(each.no_action is not None for each in runs):
        yield "Replies without an action", _number(run.no_action, ".0%")
    yield "Median time to repair", _NOTHING if seconds is None else Cell(f"{seconds / 60:.1f} min")
    yield "Tokens per episode", _number(usage.tokens, ",.0f")
    if any(each.usage.counted for each in runs):
        yield "Prompt tokens per episode", _number(usage.prompt_tokens, ",.0f")
        yield "Completion tokens per episode", _number(usage.completion_tokens, ",.0f")
    if any(each.usage.cost is not None for each in runs):
        yield "Cost per episode", _number(usage.cost, ",.4f")
        yield "Cost per solved episode", _number(usage.cost_per_solved, ",.4f")
        yield "Cost in all", _number(usage.total_cost, ",.4f")
    for name, count in run.penalties.items():
        yield f"Penalty {name}", Cell(str(count))
    yield "Errors, left out", Cell(str(run.errors))


def _paired(pair: Pairing) -> list[Cell]:
    points, score = _bracketed(pair.solved, "+.1f", scale=100), _bracketed(pair.score, "+.3f")
    return [
        Cell(str(each)) for each in (pair.incidents, pair.gained, pair.lost, points, f"{pair.p:.2g}", score)
    ]


def _share(rate: Estimate | None) -> Cell:
    return Cell(_bracketed(rate, ".0f", scale=100, unit="%"), rate) if rate else _NOTHING


def _number(value: float | None, form: str) -> Cell:
    return _NOTHING if value is None else Cell(format(value, form))


def _bracketed(figure: Estimate, form: str, scale: int = 1, unit: str = "") -> str:
    value, low, high = (format(scale * each, form) for each in (figure.value, figure.low, figure.high))
    return f"{value}{unit} ({low} to {high})"
