"""An episode as a tree, so that policies which open alike pay for the opening once."""

from collections.abc import Iterable
from typing import TypeVar

from oncall_env.common.protocol import Action, Finish, Play, RunCommand, Verdict
from oncall_env.env.episode import Episode

T = TypeVar("T")


class Position:
    """An episode after some actions. It never changes: an action leads to another position."""

    def __init__(self, episode: Episode, actions: tuple[Action, ...] = (), outputs: tuple[str, ...] = ()):
        self.actions = actions
        self.outputs = outputs  # of each action
        self.seen = episode.observation
        self._episode = episode
        self._next: dict[Action, Position] = {}

    def after(self, action: Action) -> "Position":
        """Past the end, an action changes nothing."""
        if self.seen.done:
            return self
        if action not in self._next:
            # The original moves on, because a fork has to start its shell again.
            episode, self._episode = self._episode, self._episode.fork()
            output = episode.step(action).output
            self._next[action] = Position(episode, (*self.actions, action), (*self.outputs, output))
        return self._next[action]

    def after_each(self, actions: Iterable[Action]) -> "Position":
        position = self
        for action in actions:
            position = position.after(action)
        return position

    def run(self, command: str) -> "Position":
        return self.after(RunCommand(command=command))

    def finish(self, verdict: Verdict, summary: str = "Done.") -> "Position":
        return self.after(Finish(verdict=verdict, summary=summary))

    def follow(self, play: Play[T]) -> tuple["Position", T]:
        """Where a stretch of play leads, and what it returns."""
        position = self
        try:
            action = next(play)
            while True:
                position = position.after(action)
                action = play.send(position.seen)
        except StopIteration as stop:
            return position, stop.value
