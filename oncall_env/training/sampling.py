"""Ways to get the next reply of several dialogues at once."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from transformers import GenerationConfig, PreTrainedModel
from transformers.generation import GenerateDecoderOnlyOutput

from oncall_env.training import unpadded
from oncall_env.training.dialogue import Dialogue, SampledReply

Sampler: TypeAlias = Callable[[list[Dialogue]], list[SampledReply]]

# Unsloth installs a transformers that has the older name.
_CACHE = "cache" if "cache" in GenerateDecoderOnlyOutput.__dataclass_fields__ else "past_key_values"


class ModelSampler:
    """For one batch of episodes. It keeps their KV cache, so a turn pays only for its new tokens.

    Each turn's tokens are padded to the longest, so a row has gaps, which the attention mask hides.
    """

    def __init__(
        self, model: PreTrainedModel, reply_tokens: int, temperature: float, *, keeps_cache: bool = True
    ) -> None:
        self._model, self._keeps_cache = model, keeps_cache
        # Each is stated, or the model's own defaults would make the samples those of another policy.
        sampling = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
        self._options = {"max_new_tokens": reply_tokens, "do_sample": bool(temperature), **sampling}
        self._rows: list[Dialogue] = []
        self._cache: Any = None
        self._ids = self._mask = torch.empty(0)

    def __call__(self, dialogues: list[Dialogue]) -> list[SampledReply]:
        stop = dialogues[0].template.end_of_turn
        self._keep_rows(dialogues)
        known = self._mask.sum(dim=1).tolist()
        news = [dialogue.ids[count:] for dialogue, count in zip(dialogues, known, strict=True)]
        width = max(map(len, news))
        self._extend(
            [[stop] * (width - len(new)) + new for new in news],
            [[0] * (width - len(new)) + [1] * len(new) for new in news],
        )
        config = GenerationConfig(
            **self._options,
            repetition_penalty=1.0,
            eos_token_id=stop,
            pad_token_id=stop,
            use_cache=True,
            return_dict_in_generate=True,
        )
        cached = {} if self._cache is None else {_CACHE: self._cache}
        with torch.no_grad():
            output = self._model.generate(
                input_ids=self._ids, attention_mask=self._mask, generation_config=config, **cached
            )
        self._cache = output[_CACHE] if self._keeps_cache else None
        rows = output.sequences[:, self._ids.shape[1] :].tolist()
        lengths = [row.index(stop) + 1 if stop in row else len(row) for row in rows]
        self._extend(rows, [[1] * length + [0] * (len(rows[0]) - length) for length in lengths])
        return [SampledReply(row[:length]) for row, length in zip(rows, lengths, strict=True)]

    def _keep_rows(self, dialogues: list[Dialogue]) -> None:
        device = self._model.device
        if self._cache is None:
            self._ids = self._mask = torch.empty((len(dialogues), 0), dtype=torch.long, device=device)
        elif dialogues != self._rows:
            kept = torch.tensor([self._rows.index(dialogue) for dialogue in dialogues], device=device)
            self._cache.batch_select_indices(kept)
            self._ids, self._mask = self._ids[kept], self._mask[kept]
        self._rows = dialogues

    def _extend(self, ids: list[list[int]], mask: list[list[int]]) -> None:
        self._ids = torch.cat([self._ids, self._ids.new_tensor(ids)], dim=1)
        self._mask = torch.cat([self._mask, self._mask.new_tensor(mask)], dim=1)


def sampler_for(model: PreTrainedModel, reply_tokens: int, temperature: float) -> Sampler:
    kind = unpadded.UnpaddedSampler if unpadded.suits(model) else ModelSampler
    return kind(model, reply_tokens, temperature)


def vllm_sampler(generation: Any) -> Sampler:
    """Through the trainer's own engine, which has the current weights and caches prefixes by itself."""

    def sample(dialogues: list[Dialogue]) -> list[SampledReply]:
        prompts = [dialogue.ids for dialogue in dialogues]
        _, replies, logprobs, *_ = generation.generate(prompts=prompts, images=None, num_generations=1)
        return [
            SampledReply(list(ids), [candidates[0] for candidates in each])
            for ids, each in zip(replies, logprobs, strict=True)
        ]

    return sample
