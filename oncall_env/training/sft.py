"""Supervised training on solved episodes."""

import logging
from collections.abc import Iterable
from typing import Any

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from oncall_env.evaluation.transcripts import Transcript
from oncall_env.training import CannotTrain
from oncall_env.training.demonstrations import as_chat, is_worth_imitating
from oncall_env.training.dialogue import dialogue_of
from oncall_env.training.loading import load_to_train
from oncall_env.training.role_demonstrations import as_role_chat
from oncall_env.training.runs import Run

IGNORED = -100  # the label of a token that has no loss

logger = logging.getLogger(__name__)


def sft_config(run: Run) -> SFTConfig:
    # The default length would silently cut off the late turns, which hold the repair.
    return run.config(SFTConfig, {"max_length": run.recipe.limits.episode_tokens}, run.recipe.sft.trainer)


def tokenised(messages: list[dict[str, Any]], tokenizer: Any) -> dict[str, list[int]]:
    dialogue = dialogue_of(messages, tokenizer)
    labels = [token if learnt else IGNORED for token, learnt in zip(dialogue.ids, dialogue.mask, strict=True)]
    return {"input_ids": dialogue.ids, "labels": labels}


def _parts_of(role: str, episodes: list[Transcript]) -> list[dict[str, Any]]:
    chats = [chat for episode in episodes if (chat := as_role_chat(episode, role))]
    if not chats:
        raise CannotTrain("no episode can be cut into roles: each must diagnose before it changes anything")
    if len(chats) < len(episodes):
        logger.warning("%d episodes cannot be cut into roles, and are left out.", len(episodes) - len(chats))
    return chats


def train_sft(run: Run, model_name: str, episodes: Iterable[Transcript]) -> None:
    config, _ = sft_config(run), run.checkpoint()  # whatever is refused, before the slow part
    if not (solved := list(filter(is_worth_imitating, episodes))):
        raise CannotTrain(
            "none of the episodes was solved within its steps, so there is nothing to learn from"
        )
    chats = _parts_of(run.role, solved) if run.role else list(map(as_chat, solved))
    if held_out := sum(chat["split"] == "test" for chat in chats):
        logger.warning("%d episodes are from the split `test`, which then measures nothing.", held_out)
    model, tokenizer = load_to_train(model_name, run.recipe, run.hardware)
    limit = run.recipe.limits.episode_tokens
    rows = [tokenised(chat["messages"], tokenizer) for chat in chats]
    rows = [row for row in rows if len(row["input_ids"]) <= limit]
    if not rows:
        raise CannotTrain(f"every episode is longer than the recipe's episode_tokens, {limit}")
    if len(rows) < len(chats):
        logger.warning(
            "%d episodes are over %d tokens long, and are left out.", len(chats) - len(rows), limit
        )

    trainer = SFTTrainer(model, config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer)
    if trainer.is_world_process_zero():
        Dataset.from_list(chats).to_parquet(run.directory / "dataset" / "train.parquet")
    run.train(trainer, model_name)
