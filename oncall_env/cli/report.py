"""Compare runs, with 95% intervals, each paired with the one before it."""

import argparse
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from oncall_env.cli.choices import endpoint_for, read_run
from oncall_env.cli.failures import Refusal
from oncall_env.evaluation.report.samples import grouped
from oncall_env.evaluation.report.usage import Price
from oncall_env.evaluation.suites import SUITES
from oncall_env.evaluation.transcripts import Transcript

if TYPE_CHECKING:
    from oncall_env.evaluation.report.comparison import Judgement

_RATED_AT_ONCE = 8
_AMOUNT = r" *(\d{1,12}(\.\d*)?|\.\d+) *"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a directory of eval's, or a file")
    parser.add_argument("--suite", choices=SUITES, help="count only this suite's episodes")
    parser.add_argument("--judge", metavar="MODEL", help="also have this model rate each episode")
    parser.add_argument(
        "--fixed-tasks", action="store_true", help="give intervals for more seeds of these very tasks"
    )
    parser.add_argument(
        "--price",
        action="append",
        type=_price,
        default=[],
        metavar="[RUN=]PROMPT,COMPLETION",
        help="of a million tokens, such as 3,15; repeat it for runs that differ",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, in place of Markdown")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write report.md, .html and .json there")
    parser.add_argument("--figures", choices=["svg", "png"], help="also draw figures in --out's directory")


def _price(text: str) -> tuple[str, Price]:
    """The run's name is empty where the price is for all."""
    name, _, amounts = text.rpartition("=")
    if not re.fullmatch(rf"{_AMOUNT},{_AMOUNT}", amounts):
        raise argparse.ArgumentTypeError(f"{text!r} is not two prices such as 0.25,2 or RUN=0.25,2")
    return name, Price(*map(float, amounts.split(",")))


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.report.comparison import compare
    from oncall_env.evaluation.report.pages import as_html, as_json, as_markdown

    if arguments.figures:
        if not arguments.out:
            raise Refusal("--figures needs --out, for the directory to draw them in")
        from oncall_env.evaluation.report.figures import write_figures

    paths = list(dict.fromkeys(arguments.runs))
    names = [path.name or str(path) for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    prices = _prices(arguments.price, dict(zip(paths, names, strict=True)))
    runs, warnings = dict(_by_backend(dict(zip(names, map(read_run, paths), strict=True)))), list[str]()
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.suite:
        suite = set(SUITES[arguments.suite]())
        runs = {name: [each for each in run if each.setup in suite] for name, run in runs.items()}
        for name, run in runs.items():
            if missing := suite - {each.setup for each in run if each.grade}:
                warnings.append(f"{name} lacks {len(missing)} of the suite's {len(suite)} episodes.")
    judgement = _judge(arguments.judge, runs, warnings) if arguments.judge else None
    comparison = compare(runs, judgement, prices, arguments.fixed_tasks)
    comparison.warnings.extend(warnings)
    print(as_json(comparison) if arguments.json else as_markdown(comparison), end="")
    if arguments.out:
        for suffix, write in {"md": as_markdown, "html": as_html, "json": as_json}.items():
            (arguments.out / f"report.{suffix}").write_text(write(comparison), encoding="utf-8")
    if arguments.figures:
        write_figures(comparison, arguments.out, arguments.figures)
    return 0


def _by_backend(runs: dict[str, list[Transcript]]) -> Iterator[tuple[str, list[Transcript]]]:
    """A file that holds both is two runs, so that they are paired and not taken for repeats."""
    for name, run in runs.items():
        parts = grouped(run, lambda each: each.backend)
        yield from (
            (f"{name} ({key})" if parts.keys() - {key} else name, parts[key]) for key in sorted(parts)
        )


def _prices(given: list[tuple[str, Price]], names: dict[Path, str]) -> dict[str, Price]:
    """By the name of the run. One that is named, or given by its path, keeps its own."""
    prices = {name: price for run, price in given if not run for name in names.values()}
    for run, price in given:
        if run:
            name = names.get(Path(run), run)
            if name not in names.values():
                raise Refusal(f"--price names {run}, but the runs are {', '.join(names.values())}")
            prices[name] = price
    return prices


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
