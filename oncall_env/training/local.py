"""A checkpoint as an agent, in this process."""

from collections.abc import Generator
from dataclasses import dataclass

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import Transport
from oncall_env.training.dialogue import ChatTemplate
from oncall_env.training.hardware import find_hardware
from oncall_env.training.loading import load_to_play
from oncall_env.training.recipe import Limits
from oncall_env.training.rollouts import Player
from oncall_env.training.sampling import sampler_for


@dataclass(frozen=True)
class LocalRunner:
    """At a temperature of 0, the model always takes its likeliest token."""

    model_name: str
    limits: Limits
    transport: Transport
    temperature: float = 0

    @property
    def agent_name(self) -> str:
        return f"local:{self.model_name}" + (f"@{self.temperature:g}" if self.temperature else "")

    def run_all(self, setups: list[Setup], batch_size: int) -> Generator[Transcript, None, None]:
        if not setups:
            return
        model, tokenizer = load_to_play(self.model_name, find_hardware())
        limits = self.limits.within(model)
        player = Player(self.agent_name, ChatTemplate(tokenizer), limits, self.transport)
        for start in range(0, len(setups), batch_size):
            sampler = sampler_for(model, limits.reply_tokens, self.temperature)
            yield from (each.transcript for each in player.play(setups[start : start + batch_size], sampler))
