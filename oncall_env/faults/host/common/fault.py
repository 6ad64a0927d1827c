"""A fault of one host."""

from abc import abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from oncall_env.common.difficulty import Difficulty
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import DEEP, Fault, Finding, Injection, Lead
from oncall_env.faults.host.common.survey import Survey, check_health, take_survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import run
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import PLAIN_HOST, Needs


class Scene(NamedTuple):
    """A healthy host, about to be broken."""

    host: Host
    draw: Draw
    difficulty: Difficulty
    page: Page


class Layer(IntEnum):
    """Where a fault lies on a request's way. Faults of different layers can strike together."""

    PROXY = 1
    START = 2  # of the application
    DEPENDENCY = 3


class HostFault(Fault[Survey, Lead]):
    """A fault of one host. Subclass it for a repair of several steps, and `PlannedFault` otherwise."""

    kind = tier = "host"
    max_steps = 30
    pages: ClassVar[tuple[Page, ...]] = (Page.ERRORS,)
    needs: ClassVar[Needs] = PLAIN_HOST
    layer: ClassVar[Layer | None] = None  # without one, it strikes alone
    clashes_with: ClassVar[tuple[str, ...]] = ()  # faults that would keep it from being repaired
    not_on_twin: ClassVar[str] = ""  # why a guest of the twin cannot show it, if it cannot
    survey = staticmethod(take_survey)
    verify = staticmethod(check_health)

    @property
    def precedence(self) -> int:
        """An outer fault hides the inner ones."""
        return self.layer or Layer.DEPENDENCY

    @property
    def parts(self) -> "tuple[HostFault[Any], ...]":
        """The faults that strike, which here is just this one."""
        return (self,)

    def prepare(self, scene: Scene) -> None:
        """Make the innocent changes that come first. The grader takes them for part of the healthy host."""

    def as_command(self, scene: Scene) -> str:
        """A command line that does what `inject` does with the same draws, if a cron job could."""
        return ""

    @abstractmethod
    def inject(self, scene: Scene) -> Injection:
        """Break the host, and let time pass until the symptoms show."""


class Plan(NamedTuple):
    """What an expert makes of what it has read. Each repair is one command line."""

    culprit: str
    summary: str
    repair: str
    other_repair: str
    wrong_repairs: Mapping[str, str]


class PlannedFault(HostFault[Plan]):
    """A fault whose investigation ends in a plan. It needs only `inject`, `suspected` and `investigate`."""

    def finding(self, lead: Plan) -> Finding:
        return Finding(lead.culprit, lead.summary)

    def repair(self, lead: Plan) -> Play[None]:
        if lead.repair:
            yield from run(lead.repair)

    def other_repair(self, lead: Plan) -> Play[None]:
        yield from run(lead.other_repair)

    def wrong_repairs(self, lead: Plan) -> Mapping[str, str]:
        return lead.wrong_repairs


class DeepFault(PlannedFault):
    """A fault of the tier `deep`: hard to find, or to repair without damage."""

    tier = DEEP
    max_steps = 60
