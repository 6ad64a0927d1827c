"""A fault of the shop, and a combination of several."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import undo
from oncall_env.faults.cluster.common.survey import Runbook, ShopSurvey, check_health, take_survey
from oncall_env.faults.fault import Fault, Injection, Scenario
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import run

ERRORS_OR_TIMEOUTS = (Page.ERRORS, Page.TIMEOUTS)


class Lead(NamedTuple):
    """What the expert has learned."""

    runbook: Runbook
    culprit: str
    detail: str = ""  # whatever else the repair needs


class ShopFault(Fault[ShopSurvey, Lead]):
    """A fault of the shop that runs in the cluster."""

    kind = "cluster"
    max_steps = 40
    pages: ClassVar[tuple[Page, ...]] = (Page.ERRORS,)
    commands = 12
    survey = staticmethod(take_survey)
    verify = staticmethod(check_health)

    @property
    def parts(self) -> "tuple[ShopFault, ...]":
        """The faults that strike, which here is just this one."""
        return (self,)

    @abstractmethod
    def inject(self, scene: ShopScene) -> Injection:
        """Break the cluster. Minutes pass afterwards, before the page."""


class ReleaseFault(ShopFault):
    """One that came with the culprit's latest release."""

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(undo(lead.culprit))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app rollback {lead.culprit}")


class Combination(Scenario):
    """Independent faults at once. The expert hands each to that fault's own."""

    kind = "cluster"
    tier = "multi"
    max_steps = ShopFault.max_steps
    pages = (Page.ERRORS,)
    commands = 22
    faults: ClassVar[tuple[type[ShopFault], ...]]

    @property
    def parts(self) -> tuple[ShopFault, ...]:
        return tuple(fault() for fault in self.faults)
