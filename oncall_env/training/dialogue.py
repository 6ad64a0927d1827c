"""A conversation as tokens. SFT, GRPO and evaluation all build theirs here, so they cannot drift apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from transformers import PreTrainedTokenizerBase

from oncall_env.agents.completions import Completion
from oncall_env.agents.prompt import SYSTEM_PROMPT
from oncall_env.training import CannotTrain

_GAP = "\ue000"  # stands for a message while the template is taken apart


class SampledReply(NamedTuple):
    ids: list[int]  # with the token that ends a turn, unless it was cut off
    logprobs: list[float] | None = None


class ChatTemplate:
    """The tokens that a model's chat template puts around the messages."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, prompt: str = SYSTEM_PROMPT) -> None:
        self.tokenizer = tokenizer
        if not tokenizer.chat_template:
            raise CannotTrain(f"{tokenizer.name_or_path} has no chat template; choose an instruct model")
        messages = [{"role": "system", "content": prompt}]
        messages += [{"role": role, "content": _GAP} for role in ("user", "assistant", "user")]
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        self.opening, _, after_reply, self.before_reply = (
            tokenizer.encode(part, add_special_tokens=False) for part in text.split(_GAP)
        )
        self.end_of_turn, *self.before_result = after_reply

    def encode(self, text: str) -> list[int]:
        """A log line that spells out a special token stays text."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))


@dataclass(eq=False)
class Dialogue:
    """It only grows. Sampled tokens are kept as they are: their text might not tokenise the same again."""

    template: ChatTemplate
    ids: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)  # 1 where a token is the model's to learn
    logprobs: list[float] = field(default_factory=list)

    def framed(self, message: str) -> list[int]:
        """What a message would add."""
        template = self.template
        if not self.ids:
            return [*template.opening, *template.encode(message), *template.before_reply]
        ending = [] if self.ids[-1] == template.end_of_turn else [template.end_of_turn]
        return [*ending, *template.before_result, *template.encode(message), *template.before_reply]

    def completion(self, reply: SampledReply) -> Completion:
        """As an endpoint would give a reply to the dialogue so far."""
        is_whole = reply.ids[-1:] == [self.template.end_of_turn]
        return Completion(
            self.template.decode(reply.ids),
            finish_reason="stop" if is_whole else "length",
            prompt_tokens=len(self.ids),
            completion_tokens=len(reply.ids),
            tokens=len(self.ids) + len(reply.ids),
        )

    def add_message(self, message: str) -> None:
        self.say(SampledReply(self.framed(message)), learn=False)

    def say(self, reply: SampledReply, *, learn: bool = True) -> None:
        self.ids += reply.ids
        self.mask += [int(learn)] * len(reply.ids)
        self.logprobs += reply.logprobs or [0.0] * len(reply.ids)


def dialogue_of(messages: Sequence[Mapping[str, Any]], tokenizer: PreTrainedTokenizerBase) -> Dialogue:
    """The first message is the system's. Only a reply with a `weight` is to be learnt."""
    template = ChatTemplate(tokenizer, messages[0]["content"])
    dialogue = Dialogue(template)
    for message in messages[1:]:
        if message["role"] == "user":
            dialogue.add_message(message["content"])
        else:
            reply = SampledReply([*template.encode(message["content"]), template.end_of_turn])
            dialogue.say(reply, learn=bool(message.get("weight")))
    return dialogue
