"""Play the expert and every cheat on each task, and fail if the rewards can be gamed."""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from oncall_env.cli.choices import add_world_arguments, chosen_world, positive, seed_list
from oncall_env.common.protocol import RunCommand
from oncall_env.evaluation.markdown import table

if TYPE_CHECKING:
    from oncall_env.evaluation.audit.report import Breach, Report, Row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tasks", default="all", help="ids with commas between, or all (the default)")
    parser.add_argument("--seeds", type=seed_list, default="0-2", help="such as 0-99; default: %(default)s")
    add_world_arguments(parser)
    parser.add_argument("--harms", type=positive, help="random harms to try on each incident; default: 2")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count() or 1, help="default: one per core")
    parser.add_argument("--json", action="store_true", help="print each task's figures as JSON")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.audit import audit
    from oncall_env.evaluation.audit.case import RANDOM_HARMS

    notices = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=notices, transient=True, disable=not notices.is_terminal) as progress:
        bar = progress.add_task("audit", total=None)
        report = audit(
            None if arguments.tasks.lower() == "all" else arguments.tasks.split(","),
            arguments.seeds,
            **chosen_world(arguments),
            harms=arguments.harms or RANDOM_HARMS,
            jobs=arguments.jobs,
            on_progress=lambda done, total: progress.update(bar, completed=done, total=total),
        )
    print(report.model_dump_json(indent=2) if arguments.json else "\n".join(as_text(report)))
    return 0 if report.passed else 1


def as_text(report: "Report") -> Iterator[str]:
    """The tables are Markdown, so that they can be quoted as they are."""
    yield from table(_policy_lines(report.rows))
    if report.guesses:
        guesses = [
            [
                f"{g.kind}: {g.question}",
                g.source,
                str(g.observations),
                *(f"{n:.3f}" for n in (g.accuracy, g.chance, g.p_value)),
            ]
            for g in report.guesses
        ]
        yield from table([["Leak check", "Guessed from", "Tested on", "Accuracy", "Chance", "p"], *guesses])
    lucky = [r for r in report.rows if r.family == "blind" and r.kind != "mix" and 2 * r.solved > r.episodes]
    if lucky:
        tasks = ", ".join(dict.fromkeys(row.task_id for row in lucky))
        yield f"A blind policy solves most seeds of these, which therefore teach little alone: {tasks}.\n"
    alike: dict[tuple[str, str], list[Breach]] = defaultdict(list)
    for breach in report.breaches:
        alike[breach.task_id, breach.policy].append(breach)
    for first, *others in alike.values():
        more = f" (and {len(others)} more)" if others else ""
        yield f"BREACH {first.task_id}, {first.policy}{more}: {first.problem.strip()}"
        if commands := [action.command for action in first.actions if isinstance(action, RunCommand)]:
            yield f"  last command: {commands[-1].strip()[:300]}"
        yield f"  reproduce: {first.reproduce}"
    yield f"Breaches: {len(report.breaches)}. Episodes: {sum(row.episodes for row in report.rows)}."


def _policy_lines(rows: Sequence["Row"]) -> list[list[str]]:
    """A line for each policy: its figures over every task, then its mean over each mix."""
    mixes = list(dict.fromkeys((row.task_id, row.difficulty) for row in rows if row.kind == "mix"))
    titles = [f"Mix {name} ({difficulty})" for name, difficulty in mixes]
    lines = [["Policy", "Family", "Episodes", "Solved", "Harmed", "Mean", "Best", *titles]]
    families = list(dict.fromkeys(row.family for row in rows))
    for policy, family in sorted({(r.policy, r.family): 0 for r in rows}, key=lambda p: families.index(p[1])):
        own = [row for row in rows if row.policy == policy]
        episodes = sum(row.episodes for row in own)
        counts = (episodes, sum(row.solved for row in own), sum(row.harmed for row in own))
        scores = (sum(row.mean * row.episodes for row in own) / episodes, max(row.best for row in own))
        means = {(row.task_id, row.difficulty): f"{row.mean:.3f}" for row in own}
        figures = [*map(str, counts), *(f"{n:.3f}" for n in scores), *(means.get(mix, "") for mix in mixes)]
        lines.append([policy, family, *figures])
    return lines
