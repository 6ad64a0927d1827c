"""Train a model: on solved episodes (sft), or on its own (grpo)."""

import argparse
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from oncall_env.agents.team.roles import ROLE_NAMES
from oncall_env.cli.choices import transport_at
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.tasks.specs import read_specs
from oncall_env.training.origin import RunOrigin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stages = parser.add_subparsers(dest="stage", required=True)
    sft = stages.add_parser("sft", help="imitate solved episodes", allow_abbrev=False)
    grpo = stages.add_parser("grpo", help="learn from the scores of its own episodes", allow_abbrev=False)
    for stage in (sft, grpo):
        stage.add_argument(
            "--recipe", required=True, metavar="NAME|FILE", help="smoke, cpu, single-gpu, mi300x or a file"
        )
        stage.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the model goes")
        stage.add_argument(
            "--specs", type=Path, metavar="DIR", help="designed incidents, beside the recipe's tasks"
        )
        stage.add_argument("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    sft.add_argument("--model", help="to start from; default: the recipe's")
    sft.add_argument(
        "--episodes", nargs="+", type=Path, metavar="FILE", help="episodes.jsonl files; default: the expert's"
    )
    sft.add_argument("--role", choices=ROLE_NAMES, help="train an adapter for this role of the team")
    grpo.add_argument("--model", help="to start from; default: the recipe's, after SFT in DIR/sft")
    grpo.add_argument("--url", help="a server to play on; default: play in this process")
    parser.set_defaults(url=None, episodes=None, role=None)


def run(arguments: argparse.Namespace) -> int:
    _train(arguments)
    print(f"The model is in {arguments.out}.", file=sys.stderr)
    return 0


def _origin(arguments: argparse.Namespace) -> RunOrigin:
    """With whole paths, since a run may be resumed from elsewhere."""
    model = arguments.model
    asked = RunOrigin(
        stage=arguments.stage,
        model=str(Path(model).resolve()) if model and Path(model).is_dir() else model,
        episodes=arguments.episodes and [path.resolve() for path in arguments.episodes],
        role=arguments.role,
    )
    return asked.resumed_in(arguments.out) if arguments.resume else asked


def _train(arguments: argparse.Namespace) -> None:
    from oncall_env.training.recipe import TINY_MODEL, Lora, load_recipe

    recipe, transport, origin = load_recipe(arguments.recipe), transport_at(arguments.url), _origin(arguments)
    if arguments.specs:
        recipe = recipe.model_copy(update={"specs": [*recipe.specs, *read_specs(arguments.specs, "train")]})
    if origin.role:
        # A detour would be learnt as the role's own.
        changes = {"lora": recipe.lora or Lora(), "sft": recipe.sft.model_copy(update={"detours": 0})}
        recipe = recipe.model_copy(update=changes)
    given = [each for path in origin.episodes or () for each in read_transcripts(path, skip_torn_end=True)]

    from oncall_env.training.hardware import check, find_hardware

    hardware = find_hardware()
    print(f"Device: {hardware}", file=sys.stderr)
    check(hardware, recipe, origin.stage)
    if recipe.unsloth:
        import_module("unsloth")  # it patches TRL, and so must come first

    from oncall_env.training.demonstrations import expert_episodes
    from oncall_env.training.grpo import grpo_config, train_grpo
    from oncall_env.training.loading import save_tiny_model
    from oncall_env.training.runs import Run
    from oncall_env.training.sft import train_sft

    run = Run(recipe, arguments.out, hardware, arguments.resume, transport, origin.role)
    model = run.first_model(origin.stage) or origin.model
    origin.save_in(run.directory)
    if origin.role and (model or recipe.model) == TINY_MODEL:
        model = save_tiny_model(recipe, run.directory / "base")
    if arguments.stage == "sft":
        train_sft(run, model or recipe.model, given if origin.episodes else expert_episodes(recipe))
        return
    warm_start = replace(run, directory=run.directory / "sft")
    grpo_config(run)  # so that a mistake in it does not cost a warm start
    if not model:
        train_sft(warm_start, recipe.model, expert_episodes(recipe))
    train_grpo(run, model or str(warm_start.directory))
