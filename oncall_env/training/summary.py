"""What a run leaves for people to read: plots, and one incident before and after."""

from pathlib import Path
from statistics import fmean
from textwrap import indent

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oncall_env.agents.interpretation import NO_ACTION
from oncall_env.agents.verbs import write_action
from oncall_env.evaluation.transcripts import Transcript, read_transcripts
from oncall_env.training.curriculum import SCORE, History

_WINDOW = 10  # of the moving mean


def write_plots(history: History, directory: Path) -> None:
    names = sorted({name for step in history for name in step})
    if "reward" in names:
        _plot(history, ["reward"], "reward", directory / "reward.png")
        _plot(history, [n for n in names if n.startswith(SCORE)], "score", directory / "reward_by_task.png")
    else:
        _plot(history, ["loss"], "loss", directory / "loss.png")


def _plot(history: History, names: list[str], label: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in names:
        points = [step for step in history if step.get(name) is not None]
        steps, values = [step["step"] for step in points], [step[name] for step in points]
        means = [fmean(values[max(0, end - _WINDOW) : end]) for end in range(1, len(values) + 1)]
        [line] = axes.plot(steps, means, label=name.removeprefix(SCORE))
        axes.plot(steps, values, ".", color=line.get_color(), alpha=0.4)
    axes.set(xlabel="step", ylabel=f"{label}, and its mean over the last {_WINDOW}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    figure.savefig(path)


def write_before_and_after(before: Path, after: Path) -> None:
    [first], [last] = read_transcripts(before), read_transcripts(after)
    page = first.task_description.partition("\n\n")[0]
    parts = [f"# {first.task_id}, {first.split} seed {first.seed}", _quoted(page)]
    parts += [*_section("Before", first), *_section("After", last)]
    after.with_name("before_and_after.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _section(title: str, transcript: Transcript) -> list[str]:
    acts = [step for step in transcript.steps if step.action != NO_ACTION]
    return [
        f"## {title}: {transcript.error or f'scored {transcript.task_score}'}",
        *(_quoted(f"> {write_action(step.action)}\n{step.output}") for step in acts),
        f"Steps without an action: {len(transcript.steps) - len(acts)}.",
    ]


def _quoted(text: str) -> str:
    """Indented, since output may hold any fence."""
    return indent(text.rstrip(), "    ")
