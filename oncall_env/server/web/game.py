"""An episode as the page shows it: every step and note so far, and the system's vitals after each step."""

import threading
from collections.abc import Iterator

from oncall_env.agents.context import AnyAgent
from oncall_env.common.protocol import Action, Observation, Setup
from oncall_env.evaluation.recorder import Recorder
from oncall_env.evaluation.runner import play_out
from oncall_env.evaluation.transports import IN_WORKERS


def seeded(setup: Setup) -> Setup:
    """With a seed that is short enough to read out."""
    return setup.seeded(below=10**6)


class Game:
    def __init__(self, setup: Setup) -> None:
        self.setup = seeded(setup)
        self._recorder = Recorder("visitor", IN_WORKERS, self.setup)
        self._turn = threading.Lock()  # a visitor can press two buttons at once
        self.first = self.seen = self._recorder.start()
        self.steps, self.notes = self._recorder.steps, self._recorder.notes
        self.steps_cleared = 0  # from the screen
        self.vitals = {0: self._recorder.clone.vitals()}  # by seconds since the page

    def step(self, action: Action) -> None:
        with self._turn:
            self._observe(self._recorder.step(action))

    def played_by(self, agent: AnyAgent) -> Iterator[Action]:
        """Each action is yielded once it has been taken."""
        for action, seen in play_out(agent, self.first, self._recorder):
            self._observe(seen)
            yield action

    def _observe(self, seen: Observation) -> None:
        self.seen = seen
        self.vitals = self.vitals | {self._recorder.sim_seconds: self._recorder.clone.vitals()}
