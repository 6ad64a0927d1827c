"""The tools behind `/mcp`. OpenEnv has the route and the sessions, and asks an environment for its tools."""

import json
from typing import Any, Self

from oncall_env.agents.interpretation import read_call
from oncall_env.agents.prompt import NOTHING_MORE, describe_page, describe_turn
from oncall_env.common.protocol import Observation
from oncall_env.env.episode import EpisodeOver
from oncall_env.env.models import OncallObservation
from oncall_env.integrations.mcp_tools import READ_PAGE, mcp_tools, tool_result
from oncall_env.server.metrics import MeteredEnvironment


class EnvironmentWithTools(MeteredEnvironment):
    page = ""

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> OncallObservation:
        observation = super().reset(seed, episode_id, **kwargs)
        self.page = describe_page(self.episode.observation)
        return observation

    @property
    def mcp_client(self) -> "_Tools":
        return _Tools(self)


class _Tools:
    """As much of FastMCP's client as OpenEnv calls. A real one would run a server for every session."""

    def __init__(self, environment: EnvironmentWithTools) -> None:
        self._environment = environment

    def is_connected(self) -> bool:
        return True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def list_tools(self) -> list[dict[str, Any]]:
        return mcp_tools()

    async def call_tool(self, name: str, arguments: object) -> dict[str, Any]:
        """OpenEnv's client returns `data`, which is for the model. `_meta` is for whoever trains it."""
        episode = self._environment.episode
        text, seen = self._environment.page, episode.observation
        if name != READ_PAGE:
            request = read_call(str(name), json.dumps(arguments or {}))
            try:
                sent = await self._environment.step_async(request.action)
                seen = Observation.model_validate(sent.model_dump(), extra="ignore")
                text = describe_turn(seen, request.hint)
            except EpisodeOver:
                text, seen = NOTHING_MORE, episode.observation
        progress = {"done": seen.done, "total_reward": seen.total_reward, "task_score": seen.task_score}
        return tool_result(text) | {"data": text, "_meta": progress}
