"""Where episodes are played: in this process, in its workers, or on a server."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from oncall_env.common.protocol import Action, BackendName, Note, Observation, Setup
from oncall_env.common.version import VERSION
from oncall_env.env.episode import Episode
from oncall_env.env.workers.supervised import AnyEpisode, start_supervised


class Playable(Protocol):
    """As much of an episode as an agent's driver needs."""

    @property
    def observation(self) -> Observation: ...

    @property
    def sim_seconds(self) -> float: ...

    def step(self, action: Action) -> Observation: ...

    def announce(self, note: Note) -> None:
        """Pass a note on to whoever follows the episode."""

    def local_copy(self) -> AnyEpisode:
        """The same episode on this machine, as far as it has got."""

    def close(self) -> None: ...


class LocalEpisode:
    def __init__(self, start: Callable[[Setup], AnyEpisode], setup: Setup) -> None:
        self._episode = start(setup)

    @property
    def observation(self) -> Observation:
        return self._episode.observation

    @property
    def sim_seconds(self) -> float:
        return self._episode.sim_seconds

    def step(self, action: Action) -> Observation:
        return self._episode.step(action)

    def announce(self, note: Note) -> None:
        """Nobody else can follow it."""

    def local_copy(self) -> AnyEpisode:
        return self._episode

    def close(self) -> None:
        self._episode.close()


def _nothing_to_close() -> None:
    pass


@dataclass(frozen=True)
class Transport:
    version: str
    start: Callable[[Setup], Playable]
    close: Callable[[], None] = _nothing_to_close
    backend: BackendName = "simulator"


IN_WORKERS = Transport(VERSION, partial(LocalEpisode, start_supervised))
IN_PROCESS = Transport(VERSION, partial(LocalEpisode, Episode))  # only for agents of our own


def on_twin() -> Transport:
    """Raises TwinUnavailable where this machine cannot run a guest."""
    from oncall_env.env.twin_episode import TwinEpisode
    from oncall_env.twin.guest.image import built_image

    built_image()
    return Transport(VERSION, partial(LocalEpisode, TwinEpisode), backend="twin")
