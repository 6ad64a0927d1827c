"""One base model that plays every role of a team, each through its own LoRA adapter."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from peft import PeftModel

from oncall_env.agents.completions import Completion, Model
from oncall_env.agents.prompt import Message
from oncall_env.training import CannotTrain
from oncall_env.training.dialogue import dialogue_of
from oncall_env.training.hardware import find_hardware
from oncall_env.training.loading import base_of, is_adapter, load_to_play
from oncall_env.training.recipe import Limits
from oncall_env.training.sampling import sampler_for

_CHARS_PER_TOKEN = 2  # of logs, at the least


class SharedBase:
    def __init__(self, base: str | None, adapters: Mapping[str, str], limits: Limits) -> None:
        if others := [folder for folder in adapters.values() if not is_adapter(folder)]:
            raise CannotTrain(f"{others[0]} holds no LoRA adapter")
        bases = {base} if base else set(map(base_of, adapters.values()))
        if len(bases) != 1 or is_adapter(base or ""):
            raise CannotTrain("name the roles' one base model with --model; it cannot be an adapter itself")
        self.name = str(Path(bases.pop()))
        self._model, self._tokenizer = load_to_play(self.name, find_hardware())
        self._adapters, self._reply_tokens = adapters, limits.reply_tokens
        self._turn = threading.Lock()  # one adapter is active at a time
        self.context_chars = _CHARS_PER_TOKEN * limits.within(self._model).episode_tokens
        for role, folder in adapters.items():
            if isinstance(self._model, PeftModel):
                self._model.load_adapter(folder, role)
            else:
                self._model = PeftModel.from_pretrained(self._model, folder, role)

    def playing(self, role: str) -> Model:
        """A role without an adapter gets the bare base."""
        return partial(self._reply, role)

    def _reply(self, role: str, messages: list[Message]) -> Completion:
        is_bare = self._adapters and role not in self._adapters
        with self._turn, self._model.disable_adapter() if is_bare else nullcontext():
            if role in self._adapters:
                self._model.set_adapter(role)
            dialogue = dialogue_of(messages, self._tokenizer)
            [reply] = sampler_for(self._model.eval(), self._reply_tokens, temperature=0)([dialogue])
            return dialogue.completion(reply)
