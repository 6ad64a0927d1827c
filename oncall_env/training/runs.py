"""One stage of training in its directory, which can be killed at any moment and taken up again."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from accelerate.utils import wait_for_everyone
from transformers import Trainer, TrainerCallback, TrainerState

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.transports import IN_WORKERS, Transport
from oncall_env.training import CannotTrain
from oncall_env.training.dialogue import ChatTemplate
from oncall_env.training.hardware import Accelerator
from oncall_env.training.recipe import Recipe
from oncall_env.training.rollouts import Player
from oncall_env.training.sampling import ModelSampler, Sampler, sampler_for
from oncall_env.training.summary import write_before_and_after, write_plots

METRICS_FILE = "metrics.jsonl"
_BEFORE, _AFTER, _RECIPE = "before.jsonl", "after.jsonl", "recipe.json"

logger = logging.getLogger(__name__)

Config = TypeVar("Config")


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    directory: Path
    hardware: Accelerator
    resume: bool = False
    transport: Transport = IN_WORKERS
    role: str | None = None  # of a team, whose adapter is trained

    def config(self, kind: type[Config], ours: dict[str, Any], recipes: dict[str, Any]) -> Config:
        """The trainer's settings: what suits the hardware, then the recipe's, then what a run relies on."""
        on_gpu = bool(self.hardware.gpu)
        usual = {
            "use_cpu": not on_gpu,
            "bf16": self.hardware.has_bfloat16,
            "fp16": on_gpu and not self.hardware.has_bfloat16,
            "gradient_checkpointing": on_gpu,
            "pad_to_multiple_of": None,
            "logging_steps": 1,
            "save_total_limit": 2,  # a kill may tear the newest
            "report_to": "none",
            "seed": self.recipe.seed,
        }
        ours = {"output_dir": str(self.directory), **ours}
        if taken := sorted(ours.keys() & recipes.keys()):
            raise CannotTrain(f"a recipe cannot set {', '.join(taken)} for {kind.__name__}")
        try:
            return kind(**usual | recipes | ours)
        except (TypeError, ValueError) as error:
            raise CannotTrain(f"the recipe's settings do not suit {kind.__name__}: {error}") from error

    def checkpoint(self) -> Path | None:
        """The newest that is whole. The trainer writes its state last."""
        steps = {}
        for state in self.directory.glob("checkpoint-*/trainer_state.json"):
            with suppress(ValueError):
                steps[state.parent] = json.loads(state.read_text())["global_step"]
        if steps and not self.resume:
            raise CannotTrain(f"{self.directory} holds a run: add --resume, or choose another directory")
        return max(steps, key=steps.__getitem__, default=None)

    def first_model(self, stage: str) -> str | None:
        """What the run that is being taken up started from."""
        if not self.checkpoint():
            return None
        earlier = Recipe.model_validate_json((self.directory / _RECIPE).read_bytes())
        if _held_by_checkpoints(earlier, stage) != _held_by_checkpoints(self.recipe, stage):
            raise CannotTrain(
                "a run cannot be resumed with another learning_rate or lora: "
                "start a new one, with its checkpoint as --model"
            )
        if changed := [
            key for key, value in self.recipe if key != "model" and value != getattr(earlier, key)
        ]:
            logger.warning("The recipe has changed since this run began, in: %s.", ", ".join(changed))
        return earlier.model

    def train(self, trainer: Trainer, model_name: str) -> None:
        checkpoint = self.checkpoint()
        if trainer.is_world_process_zero():
            recipe = self.recipe.model_copy(update={"model": model_name})
            (self.directory / _RECIPE).write_text(recipe.model_dump_json(indent=2), encoding="utf-8")
        trainer.add_callback(_MetricsFile(self.directory / METRICS_FILE))
        if checkpoint is None:
            self._play_the_example(trainer, _BEFORE)
        trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        trainer.save_model()
        self._play_the_example(trainer, _AFTER)
        if trainer.is_world_process_zero():
            write_plots(trainer.state.log_history, self.directory)
            if not self.role:
                write_before_and_after(self.directory / _BEFORE, self.directory / _AFTER)
        wait_for_everyone()

    def player(self, tokenizer: Any) -> Player:
        return Player(f"local:{self.directory}", ChatTemplate(tokenizer), self.recipe.limits, self.transport)

    def sampler(self, model: Any, temperature: float) -> Sampler:
        reply_tokens = self.recipe.limits.reply_tokens
        if self.recipe.unsloth:  # its generation has a cache of its own kind
            return ModelSampler(model, reply_tokens, temperature, keeps_cache=False)
        return sampler_for(model, reply_tokens, temperature)

    def _play_the_example(self, trainer: Trainer, name: str) -> None:
        if self.role or not trainer.is_world_process_zero():  # a role cannot play alone
            return
        recipe, model = self.recipe, trainer.model.eval()
        setup = Setup(task_id=recipe.tasks[0], seed=0, split="validation", difficulty=recipe.difficulties[0])
        [rollout] = self.player(trainer.processing_class).play([setup], self.sampler(model, 0))
        (self.directory / name).write_bytes(rollout.transcript.line())


def _held_by_checkpoints(recipe: Recipe, stage: str) -> tuple[object, object]:
    return recipe.lora, getattr(recipe, stage).trainer.get("learning_rate")


class _MetricsFile(TrainerCallback):
    """Written whole each time, so steps that a kill took back leave no line."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def on_log(self, args: object, state: TrainerState, control: object, **_: object) -> None:
        if state.is_world_process_zero:
            lines = [f"{json.dumps(step)}\n" for step in state.log_history if "loss" in step]
            draft = self._path.with_suffix(".tmp")
            draft.write_text("".join(lines))
            draft.replace(self._path)
