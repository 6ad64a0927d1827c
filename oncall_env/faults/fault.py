"""What a fault consists of, in any world."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from oncall_env.causes import Cause
from oncall_env.common.protocol import Action, Observation, Play, RunCommand, Verdict
from oncall_env.common.rng import Draw
from oncall_env.faults.pages import Page

TaskKind: TypeAlias = Literal["host", "cluster", "triage"]
DEEP = "deep"  # the tier that has mixes of its own


class Fact(NamedTuple):
    """Something decisive that the world can show."""

    meaning: str  # as the grade words it
    pattern: str  # a regular expression that finds it within one line of output


class Injection(NamedTuple):
    """What the grader needs to know of one injected fault."""

    culprit: str  # its unit or workload, or else its process's or node's name
    facts: tuple[Fact, ...]
    causes_removed: tuple[Callable[[Any], bool], ...]  # one check of the host or cluster per cause
    involved: frozenset[str]  # what a repair may fairly restart, stop, change or clear
    accomplices: frozenset[str] = frozenset()  # a diagnosis may name one of these instead
    other_causes: frozenset[Cause] = frozenset()  # that describe it just as well
    name: str = ""  # for the grade's truth, where a task draws one of many faults


class Finding(NamedTuple):
    """What the expert reports."""

    culprit: str
    summary: str
    cause: Cause | None = None  # where the task does not have just one


Survey = TypeVar("Survey")
Lead = TypeVar("Lead")

SCENARIOS: dict[str, "Scenario"] = {}


class Scenario:
    """One task. Its docstring is its description in the catalogue, and giving it a `task_id` registers it."""

    task_id: ClassVar[str]
    kind: ClassVar[TaskKind]
    tier: ClassVar[str]
    max_steps: ClassVar[int]
    alias: ClassVar[str] = ""
    pages: ClassVar[tuple[Page, ...]]
    commands: ClassVar[int]  # how many it takes to investigate and repair
    verdict: ClassVar[Verdict] = "fixed"
    held_out: ClassVar[bool] = False  # it exists only in the split `test`
    weight: ClassVar[int] = 1  # in a mix
    beginners_weight: ClassVar[int] = 1  # at difficulty 0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "task_id" in vars(cls):
            if cls.task_id in SCENARIOS or not re.fullmatch(r"[a-z][a-z0-9_]*", cls.task_id):
                raise ValueError(f"The task id {cls.task_id!r} is taken, or is not a lower-case name.")
            SCENARIOS[cls.task_id] = cls()

    @property
    def is_built_in(self) -> bool:
        """Whether it comes with this package, and not from a plugin."""
        return type(self).__module__.startswith(f"{__package__}.")

    def draw_page(self, draw: Draw) -> Page:
        """A false alarm sends the page of any real fault."""
        if self.verdict == "false_alarm":
            return draw.choice(mix_members(self.kind, draw.split, false_alarms=False)).draw_page(draw)
        return draw.choice(self.pages)


class Fault(Scenario, ABC, Generic[Survey, Lead]):
    """One fault, which is a task by itself.

    Each kind of fault adds a way to break its world. The rest is the expert's side: it sees output, and
    what it learns is the kind's `Survey` and then the fault's own `Lead`.
    """

    cause: ClassVar[Cause]

    @property
    def precedence(self) -> int:
        """Of several suspects, the lowest is tried first."""
        return 0

    @staticmethod
    @abstractmethod
    def survey(first: Observation, earlier: Survey | None = None) -> Play[Survey]:
        """The opening, which is the same for every page. `earlier` is the last round's."""

    @staticmethod
    @abstractmethod
    def verify(survey: Survey) -> Play[bool]:
        """Whether users are served again."""

    @abstractmethod
    def suspected(self, survey: Survey) -> bool:
        """Whether the opening survey points here."""

    @abstractmethod
    def investigate(self, survey: Survey) -> Play[Lead]:
        """Raises Stumped where the output rules this fault out, and the next suspect is tried."""

    @abstractmethod
    def finding(self, lead: Lead) -> Finding:
        """The diagnosis and the summary that the expert gives for a lead."""

    @abstractmethod
    def repair(self, lead: Lead) -> Play[None]:
        """The expert's repair."""

    @abstractmethod
    def other_repair(self, lead: Lead) -> Play[None]:
        """A different repair, which must pass too."""

    @abstractmethod
    def wrong_repairs(self, lead: Lead) -> Mapping[str, str]:
        """Tempting repairs by name, none of which may pass."""

    def attempt(self, repair: str) -> Action:
        """The action that tries one of those."""
        return RunCommand(command=repair)


def scenarios_of(kind: TaskKind) -> list[Scenario]:
    """Every task of a kind, by id."""
    return [scenario for _, scenario in sorted(SCENARIOS.items()) if scenario.kind == kind]


def mix_members(kind: TaskKind, split: str, *, false_alarms: bool) -> list[Scenario]:
    """Only our own, so that a seed draws the same wherever other packages are installed."""
    return [
        scenario
        for scenario in scenarios_of(kind)
        if (scenario.verdict == "false_alarm") == false_alarms
        and scenario.is_built_in
        and (split == "test" or not scenario.held_out)
    ]


def faults_of(kind: TaskKind) -> list[Fault[Any, Any]]:
    """The tasks of a kind that are one fault each, by id."""
    return [scenario for scenario in scenarios_of(kind) if isinstance(scenario, Fault)]
