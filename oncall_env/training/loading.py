"""Loading a model: whole, or as an adapter on its base."""

from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from peft import LoraConfig, PeftConfig, PeftModel, get_peft_model, prepare_model_for_kbit_training
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BitsAndBytesConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    set_seed,
)

from oncall_env.training import CannotTrain
from oncall_env.training.hardware import Accelerator
from oncall_env.training.recipe import TINY_MODEL, Lora, Recipe
from oncall_env.training.tiny import tiny_model

Loaded = tuple[PreTrainedModel, PreTrainedTokenizerBase]


def is_adapter(name: str) -> bool:
    return Path(name, "adapter_config.json").is_file()


def base_of(name: str) -> str:
    return str(PeftConfig.from_pretrained(name).base_model_name_or_path) if is_adapter(name) else name


def _number_type(hardware: Accelerator) -> torch.dtype:
    return torch.bfloat16 if hardware.has_bfloat16 else torch.float32


def _load(name: str, hardware: Accelerator, **options: Any) -> Loaded:
    device = PartialState(cpu=not hardware.gpu).device
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise CannotTrain(f"{name} holds no model: there is no such directory")
    try:
        model = AutoModelForCausalLM.from_pretrained(base_of(name), device_map={"": device}, **options)
        return model, AutoTokenizer.from_pretrained(name)
    except ValueError as error:
        raise CannotTrain(f"{name} holds no model: {error}") from error


def load_to_play(name: str, hardware: Accelerator) -> Loaded:
    model, tokenizer = _load(name, hardware, dtype=_number_type(hardware))
    if is_adapter(name):
        model = PeftModel.from_pretrained(model, name)
    return model.eval(), tokenizer


def save_tiny_model(recipe: Recipe, directory: Path) -> str:
    """An adapter needs its base on disk. One recipe always gives the same."""
    set_seed(recipe.seed)
    for part in tiny_model(recipe):
        part.save_pretrained(directory)
    return str(directory)


def load_to_train(name: str, recipe: Recipe, hardware: Accelerator) -> Loaded:
    """An adapter goes on learning. Any other model gets a new one, if the recipe has `lora`."""
    set_seed(recipe.seed)
    if name == TINY_MODEL:
        return tiny_model(recipe)
    if Path(name).is_dir():
        name = str(Path(name).resolve())  # an adapter records where its base is
    lora = recipe.lora
    if recipe.unsloth:
        return _load_with_unsloth(name, lora or Lora(), recipe)
    # Small updates to the weights themselves would be rounded away in 16 bits.
    options = {"dtype": _number_type(hardware) if lora else torch.float32}
    if lora and lora.four_bit:
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=options["dtype"]
        )
    model, tokenizer = _load(name, hardware, **options)
    if lora and lora.four_bit:
        model = prepare_model_for_kbit_training(model)
    if is_adapter(name):
        model = PeftModel.from_pretrained(model, name, is_trainable=True)
    elif lora:
        config = LoraConfig(
            task_type="CAUSAL_LM", r=lora.rank, lora_alpha=lora.alpha, target_modules="all-linear"
        )
        model = get_peft_model(model, config)
    return model, tokenizer


def _load_with_unsloth(name: str, lora: Lora, recipe: Recipe) -> Loaded:
    from unsloth import FastLanguageModel

    model, tokenizer = FastLanguageModel.from_pretrained(
        name, max_seq_length=recipe.limits.episode_tokens, load_in_4bit=lora.four_bit
    )
    if not is_adapter(name):
        model = FastLanguageModel.get_peft_model(
            model, r=lora.rank, lora_alpha=lora.alpha, random_state=recipe.seed
        )
    return model, tokenizer
