"""An episode as tools, for the `environment_factory` of TRL's GRPOTrainer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from oncall_env.agents.tools import DESCRIPTIONS
from oncall_env.common.protocol import Grade, Setup, Verdict
from oncall_env.evaluation.text_env import TextEnv
from oncall_env.evaluation.transcripts import Transcript

_Method = TypeVar("_Method", bound=Callable[..., str])


def _tool(method: _Method) -> _Method:
    """TRL reads a tool's description from its docstring, so this writes there what `tool_schemas` says."""
    summary, meanings = DESCRIPTIONS[method.__name__]
    method.__doc__ = "\n    ".join([f"{summary}\n\nArgs:", *map(": ".join, meanings.items())])
    return method


class OncallTools:
    """Episodes as methods, with the tools and the feedback of `eval --protocol tools`.

    `url`, `out` and `agent` are those of `TextEnv`. TRL makes a tool of every public method but `reset` and
    `get_reward`, so all else is a property.
    """

    def __init__(
        self, url: str | None = None, *, out: str | Path | None = None, agent: str = "custom"
    ) -> None:
        self._env = TextEnv(url, protocol="tools", out=out, agent=agent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self, **row: object) -> str:
        """Return the page. A row needs a seed, or the members of its group would play different incidents."""
        if row.get("seed") is None:
            raise ValueError(
                "The dataset needs a column `seed`. It may have task_id, split, difficulty and dials."
            )
        return self._env.reset(**{key: row.get(key) for key in Setup.model_fields})[-1]["content"]

    def get_reward(self) -> float:
        """The score. An episode that the model left unfinished runs out of steps."""
        return self._env.truncate().score or 0.0

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""
        return self._env.done

    @property
    def truncated(self) -> bool:
        """Whether it ended by running out of steps."""
        return self._env.truncated

    @property
    def grade(self) -> Grade | None:
        """Why the episode scored what it did, once it has ended."""
        return self._env.grade

    @property
    def transcript(self) -> Transcript | None:
        """The episode so far."""
        return self._env.transcript

    @property
    def close(self) -> Callable[[], None]:
        """Call it to free the episode and any connection."""
        return partial(self._env.close)  # not a method, for those who look for tools on the instance

    @_tool
    def run_command(self, command: str) -> str:
        return self._call("run_command", command=command)

    @_tool
    def read_log(self, service_name: str, num_lines: int = 20) -> str:
        return self._call("read_log", service_name=service_name, num_lines=num_lines)

    @_tool
    def search_logs(self, keyword: str) -> str:
        return self._call("search_logs", keyword=keyword)

    @_tool
    def diagnose(self, root_cause_service: str, error_type: str, explanation: str = "") -> str:
        return self._call(
            "diagnose", root_cause_service=root_cause_service, error_type=error_type, explanation=explanation
        )

    @_tool
    def suggest_fix(self, fix_action: str) -> str:
        return self._call("suggest_fix", fix_action=fix_action)

    @_tool
    def finish(self, verdict: Verdict, summary: str = "") -> str:
        return self._call("finish", verdict=verdict, summary=summary)

    def _call(self, name: str, **arguments: object) -> str:
        return self._env.call(name, arguments)
