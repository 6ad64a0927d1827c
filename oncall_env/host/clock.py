"""Simulated time, in whole seconds since the epoch."""

from dataclasses import dataclass


@dataclass(slots=True)
class Clock:
    """A host's time, which may be behind the true time."""

    now: int  # as the host believes
    lag: int = 0  # how far that is behind

    @property
    def true_time(self) -> int:
        return self.now + self.lag

    def set_right(self) -> None:
        self.now, self.lag = self.true_time, 0
