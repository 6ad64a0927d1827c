"""Episodes behind OpenEnv's `Environment` interface."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args
from uuid import uuid4

from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import TypeAdapter

from oncall_env.common.protocol import Action, Setup, Split
from oncall_env.common.version import VERSION
from oncall_env.env.episode import Episode, EpisodeOver
from oncall_env.env.models import (
    AnyAction,
    OncallAction,
    OncallObservation,
    OncallReset,
    OncallState,
    errors_without_input,
    plain_action,
)
from oncall_env.env.workers.supervised import AnyEpisode
from oncall_env.tasks.catalogue import HeldOut, UnknownTask
from oncall_env.tasks.listing import task_entries
from oncall_env.tasks.specs import BadSpec
from oncall_env.twin import NoRoom, NotOnTwin, TwinUnavailable

NAME = "oncall_env"
DESCRIPTION = "Pages an agent, gives it a shell on a simulated host or cluster, and pays it for the outcome."

_SPLITS: TypeAdapter[Split] = TypeAdapter(Split)

logger = logging.getLogger(__name__)


class NoEpisode(Exception):
    """There is no episode to act on: none was started, or its session has ended."""


class InternalError(Exception):
    """A fault in the environment's own code. The episode has no score."""


@contextmanager
def _hiding_internal_errors() -> Iterator[None]:
    # An exception's text goes to the client, and ours could give the fault away.
    try:
        yield
    except (BadSpec, EpisodeOver, HeldOut, NotOnTwin, TwinUnavailable, UnknownTask):
        raise
    except Exception as error:
        logger.exception("An episode failed")
        raise InternalError("The environment failed; its log says why. Reset to go on.") from error


class OncallEnvironment(Environment[OncallAction, OncallObservation, OncallState]):
    """Plays one episode at a time, for one caller at a time.

    `start` makes an episode from a setup. The default plays it in this process.
    """

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, start: Callable[[Setup], AnyEpisode] = Episode) -> None:
        super().__init__()
        self._start = start
        self._episode: AnyEpisode | None = None
        self._episode_id: str | None = None
        self._closed = False

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> OncallObservation:
        """Start an episode. Also takes `task_id`, `split`, `difficulty`, `dials` and `spec`."""
        self._refuse_when_closed()
        with errors_without_input():
            request = OncallReset.model_validate({**kwargs, "seed": seed, "episode_id": episode_id})
        with _hiding_internal_errors():
            episode = self._open(Setup(**request.model_dump(exclude={"episode_id"})))
        self._drop_episode()
        self._episode = episode
        self._episode_id = str(uuid4()) if request.episode_id is None else request.episode_id
        return OncallObservation.of(episode.observation)

    def _open(self, setup: Setup) -> AnyEpisode:
        """The last episode outlives a reset that is refused, unless its own guest is what leaves no room."""
        try:
            return self._start(setup)
        except NoRoom:
            if not self.playing:
                raise
        self._drop_episode()
        return self._start(setup)

    def step(self, action: AnyAction, timeout_s: float | None = None, **kwargs: Any) -> OncallObservation:
        """Take one action. `timeout_s` has no effect: the shell keeps its own limits."""
        return self._step(self.episode, plain_action(action))

    def _step(self, episode: AnyEpisode, action: Action) -> OncallObservation:
        try:
            with _hiding_internal_errors():
                return OncallObservation.of(episode.step(action))
        except InternalError:
            self._drop_episode()  # its world may be half changed, so it must never be graded
            raise

    @property
    def episode(self) -> AnyEpisode:
        """The episode that the last reset started. Raises NoEpisode."""
        self._refuse_when_closed()
        if self._episode is None:
            raise NoEpisode(
                "There is no episode: none was started, or it expired or was lost. Reset to start one."
            )
        return self._episode

    @property
    def playing(self) -> bool:
        """Whether an episode has started and not ended."""
        return self._episode is not None and not self._episode.done

    @property
    def state(self) -> OncallState:
        """The episode's id, steps and reward so far."""
        if self._episode is None:
            return OncallState()
        return OncallState(
            episode_id=self._episode_id,
            step_count=self._episode.step_count,
            task_id=self._episode.setup.task_id,
            done=self._episode.done,
            total_reward=self._episode.observation.total_reward,
        )

    def close(self) -> None:
        """End the episode, and refuse any further call."""
        self._closed = True
        self._drop_episode()

    def _drop_episode(self) -> None:
        if self._episode is not None:
            self._episode.close()
        self._episode = None

    def _refuse_when_closed(self) -> None:
        # OpenEnv closes an idle session's environment, but leaves its socket open.
        if self._closed:
            raise NoEpisode("This session has expired or was closed. Connect again.")

    def get_metadata(self) -> EnvironmentMetadata:
        """The environment's name, description and version."""
        return EnvironmentMetadata(name=NAME, description=DESCRIPTION, version=VERSION)

    # OpenEnv's task API

    def list_splits(self) -> list[str]:
        """The names of the splits."""
        return list(get_args(Split))

    def list_tasks(self, split: str) -> list[dict[str, Any]]:
        """The tasks of a split, as `GET /tasks` gives them."""
        return task_entries(_SPLITS.validate_python(split))

    def num_tasks(self, split: str) -> int:
        """How many tasks a split has."""
        return len(self.list_tasks(split))

    def get_task(self, split: str, index: int) -> dict[str, Any]:
        """One entry of `list_tasks`. Raises IndexError."""
        if index < 0:
            raise IndexError(index)
        return self.list_tasks(split)[index]

    def get_task_range(
        self, split: str, start: int | None = None, stop: int | None = None
    ) -> list[dict[str, Any]]:
        """A slice of `list_tasks`."""
        return self.list_tasks(split)[start:stop]
