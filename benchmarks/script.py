"""Score a script on the real faults of a mix, as the audit does. docs/audit.md describes scripts.

python -m benchmarks.script FILE [--task host] [--seeds 0-199] [--split train] [--verbose]
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

from oncall_env.cli.choices import add_world_arguments, chosen_world, seed_list
from oncall_env.cli.failures import Refusal, exit_status
from oncall_env.common.protocol import RunCommand, Setup
from oncall_env.common.rng import Streams
from oncall_env.evaluation.audit.policies.script import DIFFICULTY, BadScript, Script
from oncall_env.evaluation.report.samples import Run, grouped
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.tasks.catalogue import draw_scenario, find_task
from oncall_env.tasks.specs import check_setup


def is_real(setup: Setup) -> bool:
    assert setup.seed is not None
    check_setup(setup)
    streams = Streams(setup.seed, setup.split)
    return (
        draw_scenario(find_task(setup.task_id), streams, setup.difficulty, setup.dials).verdict
        != "false_alarm"
    )


def figures(run: Run) -> str:
    solved, harmed = (sum(getattr(each.grade, name) for each in run) for name in ("solved", "harmed"))
    mean = fmean(each.task_score or 0 for each in run)
    return f"solved {solved} of {len(run)}, harmed {harmed}, mean {mean:.3f}"


def show(episode: Transcript, with_output: bool) -> None:
    assert episode.grade
    for step in episode.steps if with_output else ():
        print(
            f"$ {step.action.command if isinstance(step.action, RunCommand) else step.action}\n{step.output}"
        )
    print(f"seed {episode.seed}: {episode.grade.task_id} {episode.grade.stack} {episode.task_score:.3f}")
    print(*(f"  {reason}" for reason in episode.grade.reasons), sep="\n")


def score(arguments: argparse.Namespace) -> int:
    try:
        runner = Runner("script", Script.read(arguments.file).play, IN_PROCESS)
    except BadScript as error:
        raise Refusal(str(error)) from error
    setups = [Setup(task_id=arguments.task, seed=seed, **chosen_world(arguments)) for seed in arguments.seeds]
    run: list[Transcript] = []
    for episode in map(runner.run, filter(is_real, setups)):
        if episode.error:
            raise Refusal(f"seed {episode.seed}: {episode.error}")
        if arguments.verbose:
            show(episode, arguments.verbose > 1)
        run.append(episode)
    if not run:
        raise Refusal("these seeds draw only false alarms")
    for fault, own in sorted(grouped(run, lambda each: each.grade.task_id if each.grade else "").items()):
        print(f"{fault:<28}{figures(own)}")
    print(f"{figures(run)}; {len(setups) - len(run)} false alarms skipped")
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.script", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--task", default="host", help="a mix or one task; default: %(default)s")
    parser.add_argument("--seeds", type=seed_list, default="0-199", help="default: %(default)s")
    add_world_arguments(parser)
    parser.set_defaults(difficulty=DIFFICULTY)
    parser.add_argument(
        "-v", "--verbose", action="count", default=0, help="each episode's grade; twice, its output too"
    )
    arguments = parser.parse_args(argv)
    return exit_status(parser.prog, lambda: score(arguments))


if __name__ == "__main__":
    sys.exit(main())
