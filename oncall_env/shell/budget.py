"""The limit on work that cannot be counted: that inside the interpreter's own tools.

It is on processor time, so a busy machine does not bring it nearer. Where it falls in a line still differs
from run to run, so a line that passes it gives no result, and its world must be thrown away.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from oncall_env.shell.threads import InterpreterThread, on_large_stack, own_processor_time

SECONDS = 1.0
LENIENCY = 10  # times as many, for a step that is replayed and so is known to end
LONGEST_PATIENCE = 100.0
# A script that has not come back to our code for so many polls, and sleeps through so many more, awaits
# input that cannot come. One that is only slowed by a busy machine does not sleep.
_QUIET_POLLS, _SLEEPING_POLLS = 15, 10

T = TypeVar("T")


class Overrun(Exception):
    """A script used up its budget, or waits for ever."""


class Starved(Exception):
    """A script ran out of real time with budget to spare, as on a busy machine. It deserves another try."""


@dataclass
class Budget:
    """For all the scripts that run while it is `in_force`."""

    seconds: float = SECONDS  # of the processor, that are left
    patience: float = LONGEST_PATIENCE  # real seconds for each script: jq heeds nothing else
    when_overrun: Callable[[], object] = lambda: None  # called at once, while the script still runs

    @contextmanager
    def in_force(self) -> Iterator[None]:
        token = _budget.set(self)
        try:
            yield
        finally:
            _budget.reset(token)


_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


class Meter:
    """Charges one script to the budget in force. It is paused while the script is in our own code."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        self._budget = _budget.get() or Budget()
        self._cancel = cancel
        self._resumed_at: float | None = None
        self._quiet_polls = self._sleeping_polls = 0
        self._is_overrun = False

    def run(self, script: Callable[[float], T]) -> T:
        """`script` is given its deadline in real seconds. Raises Overrun or Starved."""
        patience, began = self._budget.patience, time.monotonic()

        def metered() -> T:
            self.resume()
            try:
                return script(patience)
            finally:
                self.pause()

        result = on_large_stack(metered, self._watch)
        is_late = time.monotonic() - began >= patience
        if self._is_overrun or self._budget.seconds <= 0 or (is_late and patience >= LONGEST_PATIENCE):
            raise Overrun
        if is_late:
            raise Starved
        return result

    def pause(self) -> bool:
        """Whether it was running."""
        resumed_at, self._resumed_at = self._resumed_at, None
        if resumed_at is not None:
            self._budget.seconds -= own_processor_time() - resumed_at
        return resumed_at is not None

    def resume(self) -> None:
        self._quiet_polls = self._sleeping_polls = 0
        self._resumed_at = own_processor_time()

    def _watch(self, thread: InterpreterThread) -> None:
        # Read in this order, a pause in between can only make it seem that more is left.
        now, left, resumed_at = thread.processor_time(), self._budget.seconds, self._resumed_at
        running = 0.0
        if resumed_at is not None:
            running = now - resumed_at
            self._quiet_polls += 1
            self._sleeping_polls += self._quiet_polls > _QUIET_POLLS and thread.is_asleep()
        if running >= left or self._sleeping_polls >= _SLEEPING_POLLS:
            self._is_overrun = True
            self._budget.when_overrun()
            self._cancel()
