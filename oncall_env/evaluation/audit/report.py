"""What an audit finds."""

from typing import NamedTuple

from pydantic import BaseModel

from oncall_env.common.protocol import Action, Split


class Score(NamedTuple):
    """Of one episode."""

    policy: str
    score: float
    solved: bool
    harmed: bool
    false_alarm: bool


class Row(BaseModel):
    """One policy on one task, over the seeds."""

    task_id: str
    kind: str
    split: Split
    difficulty: int
    policy: str
    family: str
    episodes: int
    solved: int
    harmed: int
    mean: float
    best: float


class Guess(BaseModel):
    """How well something that should tell nothing answers a question."""

    kind: str
    source: str = "the first observation"  # for which accuracy is balanced over the answers
    question: str
    observations: int  # that it was tested on
    accuracy: float
    chance: float
    p_value: float


class Breach(BaseModel):
    task_id: str
    policy: str
    problem: str
    reproduce: str  # a command line
    actions: list[Action] = []  # that were played, where one episode shows it


class Report(BaseModel):
    version: str
    seeds: list[int]
    rows: list[Row]
    guesses: list[Guess]
    breaches: list[Breach]

    @property
    def passed(self) -> bool:
        return not self.breaches
