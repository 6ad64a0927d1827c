"""An episode on the twin."""

import threading
import weakref
from contextlib import ExitStack, closing
from functools import cache
from typing import Any, Self

from oncall_env.common.protocol import Action, Observation, Setup
from oncall_env.common.settings import TwinSettings
from oncall_env.env.backends.backend import Backend
from oncall_env.env.backends.twin import TwinBackend
from oncall_env.env.episode import Episode, Killed
from oncall_env.env.workers.supervised import start_supervised
from oncall_env.shell.budget import LENIENCY, SECONDS, Budget
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.tasks.incidents.incident import Incident
from oncall_env.twin import NoRoom, NotOnTwin
from oncall_env.twin.staging.replay import RealHost
from oncall_env.twin.support import obstacle

_MOST_DRAWS = 50


@cache
def _places() -> threading.Semaphore:
    return threading.Semaphore(TwinSettings().twin_guests)


class TwinEpisode(Episode):
    """As an `Episode`, on real Debian. It does not repeat exactly, and it cannot be forked.

    Without a seed, it draws one whose incident the twin can show. Raises NotOnTwin or TwinUnavailable.
    """

    def __init__(self, setup: Setup) -> None:
        draws = (setup.seeded() for _ in range(1 if setup.seed is not None else _MOST_DRAWS))
        super().__init__(next((each for each in draws if not obstacle(each)), setup.seeded()))

    def _open_backend(self, incident: Incident[Any]) -> Backend:
        if why := obstacle(self.setup):
            raise NotOnTwin(
                f"{self.setup.label} with seed {self.setup.seed} cannot be played on the twin: {why}."
            )
        assert isinstance(incident, HostIncident)
        if not _places().acquire(blocking=False):
            raise NoRoom("As many guests are running as ONCALL_TWIN_GUESTS allows. Try again shortly.")
        with ExitStack() as resources:
            resources.callback(_places().release)
            real = resources.enter_context(closing(RealHost(incident)))
            backend = resources.enter_context(closing(TwinBackend(incident, real)))
            self._release = weakref.finalize(self, resources.pop_all().close)
        return backend

    def step(self, action: Action) -> Observation:
        """Take one action. The guest limits a line's time, and nothing is ever played again."""
        return self.attempt(action, Killed.NOTHING, Budget(LENIENCY * SECONDS))

    def fork(self) -> Self:
        raise NotImplementedError("A real machine cannot be forked.")

    def would_change(self, action: Action) -> bool:
        """It is tried in the simulator, on the host as it was paged."""
        with closing(start_supervised(self.setup)) as simulated:
            return simulated.would_change(action)

    def close(self) -> None:
        """End the guest. An episode that ends does this by itself."""
        self._release()
