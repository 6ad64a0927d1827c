"""Compare runs, with 95% intervals, each paired with the one before it."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from oncall_env.cli.choices import endpoint_for, read_run
from oncall_env.evaluation.suites import SUITES
from oncall_env.evaluation.transcripts import Transcript

if TYPE_CHECKING:
    from oncall_env.evaluation.report.comparison import Judgement

_RATED_AT_ONCE = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a directory of eval's, or a file")
    parser.add_argument("--suite", choices=SUITES, help="count only this suite's episodes")
    parser.add_argument("--judge", metavar="MODEL", help="also have this model rate each episode")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write report.md and report.html there")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.report.comparison import compare
    from oncall_env.evaluation.report.pages import as_html, as_markdown

    paths = list(dict.fromkeys(arguments.runs))
    names = [path.name or str(path) for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    runs, warnings = dict(zip(names, map(read_run, paths), strict=True)), list[str]()
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.suite:
        suite = set(SUITES[arguments.suite]())
        runs = {name: [each for each in run if each.setup in suite] for name, run in runs.items()}
        for name, run in runs.items():
            if missing := suite - {each.setup for each in run if each.grade}:
                warnings.append(f"{name} lacks {len(missing)} of the suite's {len(suite)} episodes.")
    comparison = compare(runs, _judge(arguments.judge, runs, warnings) if arguments.judge else None)
    comparison.warnings.extend(warnings)
    print(as_markdown(comparison), end="")
    if arguments.out:
        (arguments.out / "report.md").write_text(as_markdown(comparison), encoding="utf-8")
        (arguments.out / "report.html").write_text(as_html(comparison), encoding="utf-8")
    return 0


def _judge(name: str, runs: dict[str, list[Transcript]], warnings: list[str]) -> "Judgement":
    from rich.console import Console
    from rich.progress import track

    from oncall_env.agents.completions import EndpointError
    from oncall_env.evaluation.report.comparison import Judgement
    from oncall_env.evaluation.report.judge import Rating, rate

    model, failures, ratings = endpoint_for(name), set[str](), {}

    def try_to_rate(episode: Transcript) -> Rating | None:
        try:
            return rate(episode, model, model.context_chars)
        except EndpointError as error:
            failures.add(str(error))
            return None

    for run, episodes in runs.items():
        scored = [each for each in episodes if each.grade]
        with ThreadPoolExecutor(_RATED_AT_ONCE) as pool:
            quiet = not sys.stderr.isatty()
            rated = track(
                pool.map(try_to_rate, scored),
                "judge",
                len(scored),
                console=Console(stderr=True),
                disable=quiet,
            )
            ratings[run] = list(filter(None, rated))
        if unrated := len(scored) - len(ratings[run]):
            warnings.append(f"The judge gave no rating for {unrated} of the {len(scored)} episodes of {run}.")
    for failure in sorted(failures):
        print(failure, file=sys.stderr)
    return Judgement(name, ratings)
