"""What the server has done, for Prometheus. No label tells of an episode that is still being played."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from oncall_env.common.protocol import Action, Setup
from oncall_env.env.environment import InternalError, OncallEnvironment
from oncall_env.env.models import AnyAction, OncallObservation, plain_action
from oncall_env.env.workers.supervised import AnyEpisode, SupervisedEpisode, start_supervised
from oncall_env.tasks.catalogue import find_task

MOST_COMMAND_NAMES = 100
_NOT_FOUND = re.compile(r"^bash: (?:line \d+: )?(.*): command not found$", re.MULTILINE)
_PLAUSIBLE_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,23}")
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5)

_sessions = Gauge("oncall_sessions", "Sessions that hold an episode, over HTTP and WebSocket.")
_resets = Histogram("oncall_reset_seconds", "The time that a reset took.", buckets=_SECONDS)
_steps = Histogram("oncall_step_seconds", "The time that a step took.", ["action_type"], buckets=_SECONDS)
_outcomes = Counter("oncall_episodes", "Episodes that ended.", ["kind", "outcome"])
_errors = Counter("oncall_internal_errors", "Steps that failed through a fault of the environment's.")
_not_found = Counter(
    "oncall_commands_not_found", "Commands that agents tried and the shell lacks.", ["command"]
)
_command_names: set[str] = set()

metrics_routes = APIRouter(tags=["About"])


@metrics_routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics() -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


class MeteredEnvironment(OncallEnvironment):
    def __init__(self, start: Callable[[Setup], AnyEpisode] = start_supervised) -> None:
        super().__init__(start)
        self._is_counted = False
        self._turn = asyncio.Lock()  # /mcp takes calls for one session at once, and beside its socket

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> OncallObservation:
        with _resets.time():
            observation = super().reset(seed, episode_id, **kwargs)
        _sessions.inc(not self._is_counted)
        self._is_counted = True
        return observation

    async def step_async(
        self, action: AnyAction, timeout_s: float | None = None, **kwargs: Any
    ) -> OncallObservation:
        checked = plain_action(action)
        with _steps.labels(checked.action_type).time():
            # A step that was sent must be taken, or its worker would wait for ever.
            return await asyncio.shield(self._step_in_worker(checked))

    async def _step_in_worker(self, action: Action) -> OncallObservation:
        async with self._turn:
            episode = self.episode
            if isinstance(episode, SupervisedEpisode) and await episode.send_ahead(action):
                return self._counted_step(episode, action)
            return await run_in_threadpool(self._counted_step, episode, action)

    def _counted_step(self, episode: AnyEpisode, action: Action) -> OncallObservation:
        with _errors.count_exceptions(InternalError):
            observation = self._step(episode, action)
        for name in set(_NOT_FOUND.findall(observation.output)):
            _not_found.labels(_bounded(name)).inc()
        if grade := observation.grade:
            outcome = "harmed" if grade.harmed else "solved" if grade.solved else "unsolved"
            _outcomes.labels(find_task(grade.task_id).kind, outcome).inc()
        return observation

    def close(self) -> None:
        super().close()
        _sessions.dec(self._is_counted)
        self._is_counted = False


def _bounded(name: str) -> str:
    """Agents choose these names, and each would otherwise make a series of its own."""
    if len(_command_names) < MOST_COMMAND_NAMES and _PLAUSIBLE_NAME.fullmatch(name):
        _command_names.add(name)
    return name if name in _command_names else "(other)"
