"""A recipe: the model, the tasks and the settings of both stages, in one TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt

from oncall_env.common.protocol import Setup, Spec
from oncall_env.tasks.catalogue import find_task
from oncall_env.training import CannotTrain

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
TINY_MODEL = "tiny"

TaskId = Annotated[str, AfterValidator(lambda name: find_task(name, "train").task_id)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Limits(_Section):
    """Past any of these the model is asked no more, and the episode runs out of steps."""

    turns: PositiveInt = 40
    repeats: PositiveInt | None = None  # of one action, or of none, straight after itself
    episode_tokens: PositiveInt = 16_384
    reply_tokens: PositiveInt = 256  # a longer reply is cut off, and holds no action

    def within(self, model: Any) -> "Limits":
        """No episode may outgrow the model's context."""
        longest = getattr(model.config, "max_position_embeddings", self.episode_tokens)
        return self.model_copy(update={"episode_tokens": min(self.episode_tokens, longest)})


class Lora(_Section):
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    four_bit: bool = False  # QLoRA


class Sft(_Section):
    episodes: PositiveInt = 1000
    detours: float = Field(default=0.15, ge=0, le=1)  # the share that open with a wrong step
    log_lines: PositiveInt | None = None  # the most that the expert asks for at once
    trainer: dict[str, Any] = {}  # for TRL's SFTConfig


class Grpo(_Section):
    steps: PositiveInt = 200
    trainer: dict[str, Any] = {}  # for TRL's GRPOConfig


class Recipe(_Section):
    format: Literal[1] = 1
    model: str
    unsloth: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    tasks: list[TaskId] = Field(min_length=1)
    specs: list[Spec] = []
    difficulties: list[Annotated[int, Field(ge=0, le=3)]] = Field(min_length=1)
    limits: Limits = Limits()
    lora: Lora | None = None  # without it, every weight is trained
    sft: Sft = Sft()
    grpo: Grpo = Grpo()

    @property
    def incidents(self) -> list[Setup]:
        """Without their seeds."""
        return [
            *(Setup(task_id=task_id) for task_id in self.tasks),
            *(Setup(spec=spec) for spec in self.specs),
        ]


def load_recipe(name: str) -> Recipe:
    """A built-in recipe by its name, or else a file, which may be a run's own `recipe.json`."""
    path = BUILT_IN.get(name.lower(), Path(name))
    if not path.is_file():
        raise CannotTrain(f"{name} is neither a file nor one of the recipes {', '.join(BUILT_IN)}")
    if path.suffix.lower() == ".json":
        return Recipe.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CannotTrain(f"{path} is not TOML in UTF-8: {error}") from None
