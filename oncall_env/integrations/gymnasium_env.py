"""A Gymnasium environment. Importing this registers it as `Oncall-v0`."""

import string
from pathlib import Path
from typing import Any

from oncall_env.common.extras import naming_extras
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.text_env import TextEnv

with naming_extras():
    import gymnasium
from gymnasium.vector.utils import create_shared_memory


class AnyText(gymnasium.spaces.Text):
    """Samples are short and printable, but a log or a reply may hold any text."""

    def __init__(self) -> None:
        super().__init__(max_length=200, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(*_: object, **__: object) -> None:
    """Gymnasium then says to pass `shared_memory=False`. Its buffers would cut a long text short."""
    raise gymnasium.error.CustomSpaceError("A text of any length does not fit in shared memory.")


class OncallGymEnv(gymnasium.Env[str, str]):
    """An observation is the text that a model is shown, and an action is its reply.

    `url`, `out` and `agent` are those of `TextEnv`. `setup` is what its `reset` takes.
    """

    def __init__(
        self, url: str | None = None, out: str | Path | None = None, agent: str = "custom", **setup: Any
    ) -> None:
        self._setup = Setup(**setup).model_dump(exclude_unset=True)
        self._env = TextEnv(url, out=out, agent=agent)
        self.observation_space, self.action_space = AnyText(), AnyText()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Return the page, with `system_prompt` in the info. `options` change this episode's setup.

        `seed` is the incident's seed. Later resets without one draw theirs from it.
        """
        super().reset(seed=seed)
        if seed is None:
            seed = self._setup.get("seed", int(self.np_random.integers(2**31)))
        prompt, page = self._env.reset(**self._setup | {"seed": seed} | (options or {}))
        return page["content"], {"system_prompt": prompt["content"]}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Running out of steps is truncation. The last info has `score` and `grade`."""
        turn = self._env.step(action)
        info = {"score": turn.score, "grade": turn.grade.model_dump()} if turn.grade else {}
        return turn.text, turn.reward, turn.done and not turn.truncated, turn.truncated, info

    def close(self) -> None:
        self._env.close()


gymnasium.register("Oncall-v0", entry_point=f"{__name__}:OncallGymEnv")
