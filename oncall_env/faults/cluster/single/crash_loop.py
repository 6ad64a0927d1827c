from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene, recreates
from oncall_env.faults.cluster.common.steps import latest_change, restart, undo
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run


class CrashLoop(ShopFault):
    """A mistyped setting keeps a service's new pods from starting, and its old ones are gone."""

    task_id = "crash_loop"
    tier = "single"
    cause = Cause.BAD_CONFIG
    pages = (Page.ERRORS, Page.RESTARTS)

    def inject(self, scene: ShopScene) -> Injection:
        name = scene.pick(suits=recreates)
        variable, _ = injection.mistype_a_setting(scene.cluster, scene.draw, name)
        facts = (
            Fact(f"why {name} could not start", f"{variable} must be"),
            scene.setting_fact(name, variable),
        )
        also = frozenset({Cause.BAD_RELEASE})
        return Injection(name, facts, (checks.stays_up(name),), frozenset({name}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.crash is not None and "invalid configuration" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect, find(r"invalid configuration: (\w+)", survey.log))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"The last change gave {lead.culprit} a {lead.detail} that it cannot read."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(undo(lead.culprit))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set env deploy/{lead.culprit} {lead.detail}-")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a restart": restart(lead.culprit),
            "syncing what git holds": f"argocd app sync {lead.culprit}",
            "deleting the patient": f"kubectl delete deploy {lead.culprit}",
        }
