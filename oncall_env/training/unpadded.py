"""Sampling on a CPU, where padding a batch and copying its cache cost more than the model itself."""

from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import torch
from transformers import AttentionInterface, PreTrainedModel

from oncall_env.training.dialogue import Dialogue, SampledReply

_ATTENTION = "unpadded"
_WORTH_A_PASS = 32  # tokens; fewer are read together with the other dialogues'


def suits(model: PreTrainedModel) -> bool:
    """Other architectures may have windows or caps on their attention, which this one lacks."""
    return bool(model.device.type == "cpu" and model.config.model_type == "llama")


@dataclass
class _Cache:
    """The keys and values of the tokens that the model has read of one dialogue."""

    ids: list[int] = field(default_factory=list)
    layers: dict[int, torch.Tensor] = field(default_factory=dict)

    def extended(self, layer: int, new: torch.Tensor) -> torch.Tensor:
        """Both are (key or value, head, token, channel)."""
        start, end = len(self.ids), len(self.ids) + new.shape[2]
        held = self.layers.get(layer, new[:, :, :0])
        if held.shape[2] < end:
            self.layers[layer] = new.new_empty((2, new.shape[1], 2 * end, new.shape[3]))
            self.layers[layer][:, :, :start] = held[:, :, :start]
        self.layers[layer][:, :, start:end] = new
        return self.layers[layer][:, :, :end]

    def copy_of_first(self, count: int) -> "_Cache":
        return _Cache(self.ids[:count], {n: held[:, :, :count].clone() for n, held in self.layers.items()})

    def shared_with(self, ids: list[int]) -> int:
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(self.ids, ids, strict=False)))


class _Piece(NamedTuple):
    cache: _Cache
    ids: list[int]  # that come next


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    scaling: float,
    pieces: list[_Piece],
    **_: object,
) -> tuple[torch.Tensor, None]:
    """The pieces lie end to end in one row, and each attends to its own cache."""
    lengths, outputs = [len(piece.ids) for piece in pieces], []
    parts = zip(pieces, query[0].split(lengths, 1), torch.cat([key, value]).split(lengths, 2), strict=True)
    for (cache, ids), queries, new in parts:
        keys, values = cache.extended(module.layer_idx, new)
        causal = None
        if len(ids) > 1:
            causal = queries.new_full((len(ids), keys.shape[1]), -torch.inf).triu(len(cache.ids) + 1)
            causal = causal.repeat(module.num_key_value_groups, 1)
        # Heads that share their keys go as one, so that the cache is read once.
        grouped = queries.reshape(1, len(keys), -1, queries.shape[2])
        output = torch.nn.functional.scaled_dot_product_attention(
            grouped, keys[None], values[None], causal, scale=scaling
        )
        outputs.append(output.reshape(queries.shape))
    return torch.cat(outputs, 1).transpose(0, 1)[None], None


AttentionInterface.register(_ATTENTION, _attend)


class UnpaddedSampler:
    """For one batch of episodes. What several have in common, as a group's members do, is read once."""

    def __init__(self, model: PreTrainedModel, reply_tokens: int, temperature: float) -> None:
        self._model, self._reply_tokens, self._temperature = model, reply_tokens, temperature
        self._caches: dict[Dialogue, _Cache] = {}

    def __call__(self, dialogues: list[Dialogue]) -> list[SampledReply]:
        usual = self._model.config._attn_implementation
        self._model.set_attn_implementation(_ATTENTION)
        try:
            with torch.no_grad():
                return self._replies(dialogues)
        finally:
            self._model.set_attn_implementation(usual)

    def _replies(self, dialogues: list[Dialogue]) -> list[SampledReply]:
        self._caches = {each: self._caches.get(each, _Cache()) for each in dialogues}
        replies = {each: SampledReply([]) for each in dialogues}
        waiting = {each: self._caught_up(each) for each in dialogues}
        while waiting:
            tokens = self._chosen(self._read(list(waiting.values())))
            for dialogue, token in zip(list(waiting), tokens, strict=True):
                replies[dialogue].ids.append(token)
                waiting[dialogue] = _Piece(self._caches[dialogue], [token])
                if token == dialogue.template.end_of_turn or len(replies[dialogue].ids) == self._reply_tokens:
                    del waiting[dialogue]
        return list(replies.values())

    def _caught_up(self, dialogue: Dialogue) -> _Piece:
        """What is left to read, which is at least the last token."""
        cache, known = self._caches[dialogue], dialogue.ids[:-1]
        nearest = max(self._caches.values(), key=lambda other: other.shared_with(known))
        if (shared := nearest.shared_with(known)) > len(cache.ids) + _WORTH_A_PASS:
            cache = self._caches[dialogue] = nearest.copy_of_first(shared)
        if len(known) > len(cache.ids) + _WORTH_A_PASS:
            self._read([_Piece(cache, known[len(cache.ids) :])])
        return _Piece(cache, dialogue.ids[len(cache.ids) :])

    def _read(self, pieces: list[_Piece]) -> torch.Tensor:
        """The logits that follow each piece."""
        positions = [len(cache.ids) + offset for cache, ids in pieces for offset in range(len(ids))]
        output = self._model(
            input_ids=torch.tensor([[token for piece in pieces for token in piece.ids]]),
            position_ids=torch.tensor([positions]),
            logits_to_keep=torch.tensor(list(accumulate(len(piece.ids) for piece in pieces))) - 1,
            use_cache=False,
            pieces=pieces,
        )
        for cache, ids in pieces:
            cache.ids += ids
        return output.logits[0]

    def _chosen(self, logits: torch.Tensor) -> list[int]:
        if not self._temperature:
            return list(logits.argmax(-1).tolist())
        return list(torch.multinomial((logits.float() / self._temperature).softmax(-1), 1)[:, 0].tolist())
