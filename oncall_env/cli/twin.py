"""Build the twin, a real Debian host in namespaces, or check the simulator against it."""

import argparse
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from oncall_env.cli.choices import positive, seed_list
from oncall_env.cli.failures import Refusal
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Setup
from oncall_env.common.settings import TwinSettings
from oncall_env.evaluation.markdown import table
from oncall_env.evaluation.transcripts import EPISODES_FILE, Transcript
from oncall_env.faults.fault import scenarios_of
from oncall_env.tasks.catalogue import find_task
from oncall_env.twin.staging.programs import RUNTIMES
from oncall_env.twin.support import obstacle

if TYPE_CHECKING:
    from oncall_env.evaluation.twin_check.verdicts import Pair

_LINES_SHOWN = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(dest="verb", required=True)
    build = verbs.add_parser("build", help="make the Debian 12 image, once", allow_abbrev=False)
    build.add_argument("--mirror", metavar="URL", help="default: the Debian mirror that apt uses here")
    check = verbs.add_parser("check", help="fail where the simulator and the twin differ", allow_abbrev=False)
    check.add_argument("--tasks", default="all", help="ids with commas between, or all (the default)")
    check.add_argument("--seeds", type=seed_list, default="0-2", help="such as 0-9; default: %(default)s")
    check.add_argument("--difficulty", type=int, choices=range(4), default=DEFAULT_DIFFICULTY)
    check.add_argument("--jobs", type=positive, help="guests at once; default: two for each core")
    check.add_argument("--json", action="store_true", help="print each episode's verdicts as JSON")
    check.add_argument("--out", type=Path, metavar="DIR", help="also write both backends' transcripts there")
    check.add_argument(
        "--commands",
        nargs="?",
        const=True,
        type=Path,
        metavar="FILE",
        help="compare everyday commands, or a file's, in place of verdicts",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.verb == "build":
        return _build(arguments.mirror)
    return _check_commands(arguments) if arguments.commands else _check_verdicts(arguments)


@contextmanager
def _progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield progress


def _build(mirror: str | None) -> int:
    from oncall_env.twin.guest.image import build

    with _progress() as progress:
        bar = progress.add_task("Installing Debian 12", total=None)
        image = build(mirror, lambda done, total: progress.update(bar, completed=done, total=total))
    print(f"The twin's image is in {image}.")
    return 0


def _check_verdicts(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.twin_check.verdicts import compare, policies, verdict_of
    from oncall_env.twin.guest.image import built_image

    built_image()
    setups = _setups(arguments)
    unsupported = {setup.task_id: why for setup in setups if (why := obstacle(setup))}
    chosen = [policy for setup in setups if not obstacle(setup) for policy in policies(setup)]
    jobs = min(arguments.jobs or 2 * (os.cpu_count() or 1), TwinSettings().twin_guests)
    with _progress() as progress:
        pairs = list(progress.track(compare(chosen, jobs), len(chosen), description="Playing on both"))
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
        (arguments.out / EPISODES_FILE).write_bytes(b"".join(each.line() for pair in pairs for each in pair))

    if arguments.json:
        episodes = [
            {"task_id": real.task_id, "seed": real.seed, "policy": real.agent}
            | {"simulated": verdict_of(simulated)._asdict(), "real": verdict_of(real)._asdict()}
            for simulated, real in pairs
        ]
        print(json.dumps({"episodes": episodes, "unsupported": unsupported}, indent=2))
    else:
        print("\n".join(_agreement(pairs, unsupported)))
    notices = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    for simulated, real in (pair for pair in pairs if not pair.agrees):
        notices.print(f"DIFFERS {real.task_id}, seed {real.seed}, {real.agent}")
        notices.print(f"  simulated: {_outcome(simulated)}\n  real: {_outcome(real)}")
    return 0 if all(pair.agrees for pair in pairs) else 1


def _setups(arguments: argparse.Namespace) -> list[Setup]:
    """A task that is held out exists only in the split `test`, where it gets the twin's runtimes."""
    dials = Dials(runtimes=tuple(RUNTIMES)) if arguments.difficulty else None
    every = [scenario.task_id for scenario in scenarios_of("host")]
    tasks = map(find_task, every if arguments.tasks.lower() == "all" else arguments.tasks.split(","))
    return [
        Setup(task_id=name, seed=seed, difficulty=arguments.difficulty).model_copy(
            update={"split": "test", "dials": dials} if held_out else {}
        )
        for name, held_out in {task.task_id: task.held_out for task in tasks}.items()
        for seed in arguments.seeds
    ]


def _agreement(pairs: Sequence["Pair"], unsupported: dict[str, str]) -> Iterator[str]:
    rows: dict[str, Counter[str]] = {}
    for pair in pairs:
        for name in (pair.real.agent.partition(":")[0], "all"):
            rows.setdefault(name, Counter()).update(
                played=1, simulated=pair.simulated.solved, real=pair.real.solved, same=pair.agrees
            )
    header = ["Policy", "Episodes", "Solved in the simulator", "Solved on the twin", "Same verdict"]
    order = sorted(rows, key=lambda name: name == "all")
    yield from table([header, *([name, *(str(int(n)) for n in rows[name].values())] for name in order)])
    yield from (f"Not on the twin: {task_id}, because {why}." for task_id, why in unsupported.items())


def _outcome(episode: Transcript) -> str:
    if episode.grade is None:
        return f"no verdict ({episode.error})"
    word = "harmed" if episode.grade.harmed else "solved" if episode.solved else "not solved"
    return f"{word}. {episode.grade.reasons[0]}"


def _check_commands(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.twin_check import commands

    path = commands.EVERYDAY if arguments.commands is True else arguments.commands
    if not (lines := commands.read_lines(path)):
        raise Refusal(f"{path} has no line that starts with `= ` or `~ `")
    known = commands.known_differences()
    with _progress() as progress:
        compared = list(progress.track(commands.compare(lines), len(lines), description="Running on both"))
    new = [each for each in compared if each.difference and each.line.text not in known]
    if arguments.json:
        rows = [
            {"command": line.text, "difference": each.difference, "known": line.text in known}
            | {"simulated": simulated._asdict(), "real": real._asdict()}
            for each in compared
            for line, simulated, real in [each]
        ]
        print(json.dumps({"commands": rows}, indent=2))
        return 1 if new else 0
    for each in new:
        print(f"DIFFERS ({each.difference}): {each.line.text}")
        for side, answer in (("simulated", each.simulated), ("real", each.real)):
            print(*(f"  {side}: {row[:200]}" for row in answer.output.splitlines()[:_LINES_SHOWN]), sep="\n")
    for each in compared:
        if each.line.text in known and not each.difference:
            print(f"Known to differ, but alike this time: {each.line.text}")
    differing = sum(bool(each.difference) for each in compared)
    print(f"{len(lines) - differing} of {len(lines)} commands are alike. New differences: {len(new)}.")
    return 1 if new else 0
