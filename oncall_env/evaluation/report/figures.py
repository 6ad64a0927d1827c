"""A comparison as figures for a paper or a slide. It needs the extra `figures`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from oncall_env.evaluation.report.comparison import Comparison
from oncall_env.evaluation.report.intervals import Estimate
from oncall_env.evaluation.report.summary import Summary
from oncall_env.evaluation.report.tables import meaning_of_brackets

_STYLE = {
    "text.parse_math": False,  # a run's name may hold a dollar sign
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "oncall-env",  # the same report gives the same bytes
}
_MARKERS = "osD^vP"  # so that runs can be told apart without colour
_LIMITS = (-0.02, 1.02)


def write_figures(comparison: Comparison, directory: Path, suffix: str) -> None:
    """`suffix` is `svg` or `png`."""
    with rc_context(_STYLE):
        for name, figure in draw(comparison):
            figure.savefig(directory / f"{name}.{suffix}", dpi=150, metadata={"Date": None})


def draw(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    """Each figure that has something to show, with the name of its file."""
    if not any(run.episodes for run in comparison.runs.values()):
        return
    yield "overall", _rates(comparison, _overall, "Outcome", "Share of incidents")
    yield "by_tier", _rates(comparison, lambda run: run.solved_by_tier, "Tier", "Solved")
    yield "by_task", _rates(comparison, lambda run: run.solved_by_task, "Task", "Solved")
    if any(len(run.pass_k) > 1 for run in comparison.runs.values()):
        yield "pass_k", _pass_k(comparison)


def _overall(run: Summary) -> dict[str, Estimate]:
    rates = {
        "Solved": run.solved,
        "False alarms left alone": run.false_alarms_left_alone,
        "Real faults dismissed": run.real_faults_dismissed,
        "Harmed": run.harmed,
        "Ran out of steps": run.out_of_steps,
    }
    return {name: rate for name, rate in rates.items() if rate}


def _rates(
    comparison: Comparison, rates_of: Callable[[Summary], Mapping[str, Estimate]], rows: str, measure: str
) -> Figure:
    series = list(map(rates_of, comparison.runs.values()))
    names = list(dict.fromkeys(name for rates in series for name in rates))
    figure = Figure(figsize=(7, 1.8 + len(names) * (0.15 + 0.1 * len(series))), layout="constrained")
    axes = figure.subplots()
    for index, rates in enumerate(series):
        shift = 0.7 * ((index + 0.5) / len(series) - 0.5)
        values, errors = _with_errors(list(rates.values()))
        places = [names.index(name) + shift for name in rates]
        axes.errorbar(values, places, xerr=errors, linestyle="none", **_look(index))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=measure, ylabel=rows, xlim=_LIMITS, ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)
    return _captioned(figure, comparison)


def _pass_k(comparison: Comparison) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, run in enumerate(comparison.runs.values()):
        shift = 0.2 * ((index + 0.5) / len(comparison.runs) - 0.5)
        values, errors = _with_errors(list(run.pass_k.values()))
        axes.errorbar([k + shift for k in run.pass_k], values, yerr=errors, **_look(index))
    axes.set(xlabel="k", ylabel="pass^k: solved in all of k repeats", ylim=_LIMITS)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.3)
    return _captioned(figure, comparison)


def _with_errors(rates: Sequence[Estimate]) -> tuple[list[float], list[list[float]]]:
    below, above = [each.value - each.low for each in rates], [each.high - each.value for each in rates]
    return [each.value for each in rates], [below, above]


def _look(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)], "markersize": 5, "capsize": 2}


def _captioned(figure: Figure, comparison: Comparison) -> Figure:
    [axes] = figure.axes
    figure.legend(axes.containers, list(comparison.runs), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel(meaning_of_brackets(comparison), fontsize="small")
    return figure
