"""Run an agent on many episodes. The same command takes up a run that was cut short."""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from oncall_env.cli.choices import (
    add_twin_argument,
    add_world_arguments,
    chosen_world,
    positive,
    seed_list,
    transport_at,
)
from oncall_env.cli.failures import Refusal
from oncall_env.cli.players import BUILT_IN, add_agent_arguments, chosen_player
from oncall_env.cli.run_table import no_action_summary, run_table
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Setup, Split
from oncall_env.common.settings import TwinSettings, usual_workers
from oncall_env.env.workers.pool import POOL
from oncall_env.evaluation.suites import SUITES
from oncall_env.evaluation.transcripts import EPISODES_FILE, Transcript
from oncall_env.evaluation.transports import Transport, on_twin
from oncall_env.tasks.catalogue import catalogue, find_task
from oncall_env.tasks.specs import check_setup, read_specs
from oncall_env.twin.support import obstacle

_CONCURRENCY = 8
_MOST_REPEATS = 1000  # every episode of a run is held in memory
_DEFAULTS = {
    "tasks": "all",
    "seeds": range(20),
    "split": "train",
    "difficulty": DEFAULT_DIFFICULTY,
    "dial": None,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent_arguments(parser)
    parser.add_argument("--tasks", help="ids with commas between, or all (the default)")
    parser.add_argument("--specs", type=Path, metavar="DIR", help="designed incidents, in place of all tasks")
    parser.add_argument("--seeds", type=seed_list, help="such as 0-19 (the default) or 1,5,10-12")
    add_world_arguments(parser, defaults=False)
    parser.add_argument("--suite", choices=SUITES, help="a fixed list of episodes, in place of those six")
    parser.add_argument(
        "--repeats", type=positive, default=1, metavar="K", help="play each incident K times, for pass^k"
    )
    add_twin_argument(parser)
    parser.add_argument("--url", help="a server to play on; default: play on this machine")
    parser.add_argument("--session", metavar="ID", help="play one at a time under this id, for /stream")
    parser.add_argument(
        "--concurrency",
        type=positive,
        help=f"episodes at once for each worker; default: {_CONCURRENCY} with a model or a server, or else 1",
    )
    spread = parser.add_mutually_exclusive_group()
    spread.add_argument("--workers", type=positive, metavar="N", help="play in N worker processes")
    spread.add_argument("--ray", metavar="ADDRESS", help="play on a Ray cluster; needs the extra `ray`")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where episodes.jsonl goes")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.on_ray import WorkersFailed, on_ray
    from oncall_env.evaluation.runs import DirectoryTaken, Spread, evaluate, in_this_process

    spread: Spread = partial(on_ray, arguments.ray) if arguments.ray else in_this_process
    is_parallel = arguments.concurrency or arguments.workers or arguments.ray
    if arguments.session and (not arguments.url or is_parallel):
        raise Refusal("--session needs --url, and plays one episode at a time")
    notices = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    setups, transport = _setups(arguments), _transport(arguments)
    if transport.backend == "twin":
        setups = _those_on_twin(setups, notices)
    total = len(setups) * arguments.repeats
    runner, settings = chosen_player(arguments, transport)
    concurrency = _concurrency(arguments, transport)
    if arguments.workers and not (arguments.url or arguments.twin):
        POOL.fill(arguments.workers)

    errors: set[str] = set()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=notices, transient=True, disable=not notices.is_terminal) as progress:
        bar = progress.add_task(arguments.agent, total=total)

        def report(transcript: Transcript) -> None:
            progress.advance(bar)
            _write_postmortem(transcript, arguments.out)
            if transcript.error and transcript.error not in errors:
                errors.add(transcript.error)
                notices.print(f"{transcript.label} seed {transcript.seed}: {transcript.error}", style="red")

        def report_reuse(count: int) -> None:
            if count:
                notices.print(f"Reused {count} of {total} episodes, which {arguments.out} already held.")

        try:
            transcripts = evaluate(
                runner,
                setups,
                arguments.out,
                concurrency,
                report,
                spread,
                settings,
                report_reuse,
                arguments.repeats,
            )
        except WorkersFailed as error:
            raise Refusal(f"{error}\nThe same command takes the run up again.") from error
        except DirectoryTaken as error:
            raise Refusal(str(error)) from error

    Console(markup=False, highlight=False).print(run_table(transcripts))
    if summary := no_action_summary(transcripts):
        print(summary)
    notices.print(f"Transcripts: {arguments.out / EPISODES_FILE}")
    if errors:
        notices.print("Episodes with an error have no score. The same command plays them again.", style="red")
    return 1 if errors else 0


def _transport(arguments: argparse.Namespace) -> Transport:
    if not arguments.twin:
        return transport_at(arguments.url, arguments.session)
    if arguments.ray:
        raise Refusal("--twin plays on this machine, so it does not go with --ray")
    transport = transport_at(arguments.url, arguments.session) if arguments.url else on_twin()
    if transport.backend != "twin":
        raise Refusal(f"{arguments.url} serves the simulator; start it with `oncall-env serve --twin`")
    return transport


def _concurrency(arguments: argparse.Namespace, transport: Transport) -> int:
    waits = (arguments.agent not in BUILT_IN or arguments.url or arguments.twin) and not arguments.session
    wanted: int = (arguments.concurrency or (_CONCURRENCY if waits else 1)) * (arguments.workers or 1)
    if transport.backend != "twin":
        return wanted
    # Guests that boot on one core hold each other up.
    return min(wanted, TwinSettings().twin_guests, arguments.concurrency or 2 * usual_workers())


def _those_on_twin(setups: list[Setup], notices: Console) -> list[Setup]:
    obstacles = {setup: obstacle(setup) for setup in setups}
    for why, count in Counter(filter(None, obstacles.values())).items():
        notices.print(f"Left out {count} of {len(setups)} episodes, because {why}.")
    if all(obstacles.values()):
        raise Refusal("the twin can play none of these episodes")
    return [setup for setup in setups if not obstacles[setup]]


def _task_ids(text: str, split: Split, dials: Dials | None) -> list[str]:
    tasks = (
        catalogue(split, dials)
        if text.lower() == "all"
        else [find_task(name, split) for name in text.split(",")]
    )
    return list(dict.fromkeys(task.task_id for task in tasks))


def _setups(arguments: argparse.Namespace) -> list[Setup]:
    if arguments.repeats > _MOST_REPEATS:
        raise Refusal(f"a run takes at most {_MOST_REPEATS:,} repeats")
    given = {name: value for name in (*_DEFAULTS, "specs") if (value := getattr(arguments, name)) is not None}
    if arguments.suite:
        if given:
            raise Refusal(f"--suite fixes the episodes, so it does not go with --{next(iter(given))}")
        return SUITES[arguments.suite]()
    chosen = argparse.Namespace(**_DEFAULTS | given)
    incidents = (
        [Setup(spec=spec) for spec in read_specs(chosen.specs, chosen.split)] if arguments.specs else []
    )
    if arguments.tasks is not None or not incidents:
        incidents += [
            Setup(task_id=task_id) for task_id in _task_ids(chosen.tasks, chosen.split, chosen.dial)
        ]
    world = chosen_world(chosen)
    for each in incidents:
        check_setup(each.model_copy(update=world))
    return [
        Setup(task_id=each.task_id, spec=each.spec, seed=seed, **world)
        for each in incidents
        for seed in chosen.seeds
    ]


def _write_postmortem(transcript: Transcript, directory: Path) -> None:
    if transcript.postmortem:
        repeat = f".{transcript.repeat}" if transcript.repeat else ""
        path = directory / "postmortems" / f"{transcript.label}-{transcript.seed}{repeat}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(transcript.postmortem, encoding="utf-8")
