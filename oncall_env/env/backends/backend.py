"""What an episode needs of its world and its grader."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from oncall_env.causes import Cause
from oncall_env.common.protocol import Finish, Grade
from oncall_env.env.vitals import Vitals
from oncall_env.shell.call import Result

STEP_SECONDS = 15


def refusal(message: str) -> Result:
    return Result(f"{message}\n", 2, 0, [])


def notice(sentences: Sequence[str]) -> Result:
    return Result("".join(f"{sentence}\n" for sentence in sentences), 0, 0, [])


class Backend(ABC):
    opening: str  # the first observation's output
    services: list[str]
    culprits: str  # what a diagnosis may name, in words
    earned = 0.0  # before the end
    is_over = False  # without `finish`
    runs_jobs = True  # false for a step in which one ran away

    @property
    @abstractmethod
    def sim_seconds(self) -> int:
        """Simulated time since the page."""

    @abstractmethod
    def vitals(self) -> Vitals: ...

    @abstractmethod
    def run(self, command: str, *, killed: bool = False) -> Result: ...

    @abstractmethod
    def log_names(self) -> list[str]: ...

    @abstractmethod
    def latest_lines(self, name: str, count: int) -> list[str]: ...

    @abstractmethod
    def matching_lines(self, keyword: str) -> list[str]: ...

    @abstractmethod
    def culprit_called(self, name: str) -> str | None:
        """What a name in a diagnosis stands for."""

    def is_a_file(self, name: str) -> bool:
        """Whether a diagnosis names one, which `diagnose` is then given as it was written."""
        return False

    @abstractmethod
    def diagnose(self, diagnosis: tuple[str, Cause], explanation: str) -> None: ...

    @abstractmethod
    def suggest_fix(self, text: str) -> Result: ...

    @abstractmethod
    def end_step(self, result: Result, output: str) -> None:
        """`output` is what the agent receives of the result. Time passes."""

    @abstractmethod
    def grade(self, finish: Finish | None) -> tuple[float, Grade]: ...

    def changes(self) -> object:
        """A value that differs whenever the agent has changed the world."""
        return None

    def fork(self) -> Self:
        return copy.copy(self)

    def close(self) -> None:  # noqa: B027  (only a backend with a shell has anything to free)
        pass
