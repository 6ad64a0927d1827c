"""Play tasks with the model that MODEL_NAME names, and print a line for each event."""

import argparse
import sys
from collections.abc import Sequence
from itertools import count

from oncall_env.agents.expert import expert
from oncall_env.agents.verbs import write_action
from oncall_env.cli.choices import add_world_arguments, chat_agent, chosen_world, endpoint_for, transport_at
from oncall_env.cli.failures import exit_status
from oncall_env.cli.run_table import no_action_summary
from oncall_env.common.protocol import Action, Observation, Setup
from oncall_env.common.settings import InferenceSettings
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.tasks.catalogue import catalogue, find_task


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="inference.py", description=__doc__, allow_abbrev=False)
    parser.add_argument("tasks", nargs="*", metavar="task", help="default: every task but the mixes")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    add_world_arguments(parser)
    arguments = parser.parse_args(argv)
    return exit_status(parser.prog, lambda: _run(arguments))


def _run(arguments: argparse.Namespace) -> int:
    tasks = [find_task(name, arguments.split) for name in arguments.tasks] or [
        task for task in catalogue(arguments.split, arguments.dial) if task.kind != "mix"
    ]
    settings = InferenceSettings()
    if settings.model_name:
        name, agent = settings.model_name, chat_agent(endpoint_for(settings.model_name))
    else:
        print(
            "No model is configured (MODEL_NAME is not set), so the built-in expert plays.", file=sys.stderr
        )
        name, agent = "expert", expert
    runner = Runner(name, agent, transport_at(settings.env_base_url))
    world = {"seed": arguments.seed, **chosen_world(arguments)}
    transcripts = [_narrate(runner, Setup(task_id=task.task_id, **world)) for task in tasks]
    if summary := no_action_summary(transcripts):
        print(summary, file=sys.stderr)
    return 1 if any(transcript.error for transcript in transcripts) else 0


def _narrate(runner: Runner, setup: Setup) -> Transcript:
    numbers = count(1)

    def print_step(action: Action, seen: Observation) -> None:
        _print_event(
            "STEP",
            step=next(numbers),
            action="\\n".join(write_action(action).splitlines()),
            reward=f"{seen.step_reward:.2f}",
            done=seen.done,
            error=f"exit code {seen.exit_code}" if seen.exit_code else "null",
        )

    _print_event("START", task=setup.task_id, env="oncall_env", model=runner.agent_name)
    transcript = runner.run(setup, print_step)
    if transcript.error:
        print(f"{setup.task_id} has no score: {transcript.error}", file=sys.stderr)
    _print_event(
        "END",
        success=transcript.solved,
        steps=len(transcript.steps),
        score=f"{transcript.task_score or 0:.2f}",
        rewards=",".join(f"{step.reward:.2f}" for step in transcript.steps),
    )
    return transcript


def _print_event(event: str, **fields: object) -> None:
    pairs = (
        f"{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in fields.items()
    )
    print(f"[{event}]", *pairs, flush=True)
