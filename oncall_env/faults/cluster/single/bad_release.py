from oncall_env.causes import Cause
from oncall_env.cluster.programs import Build
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ReleaseFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import latest_change, restart, undo
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection


class BadRelease(ReleaseFault):
    """A new release passes its probes, and fails a share of its requests."""

    task_id = "bad_release"
    tier = "single"
    cause = Cause.BAD_RELEASE

    def inject(self, scene: ShopScene) -> Injection:
        name, defect = scene.pick(), injection.defect(scene.draw, scene.draw.uniform(0.45, 0.75))
        injection.ship(scene.cluster, scene.draw, Build(name, defect))
        facts = (Fact(f"how {name} was failing", "unhandled exception"), scene.release_fact(name))
        return Injection(name, facts, (checks.runs_a_sound_build(name),), frozenset({name}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return "unhandled exception" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"The latest release of {lead.culprit} throws on many requests.")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a restart": restart(lead.culprit),
            "a restart, and then undoing it": f"{restart(lead.culprit)} && {undo(lead.culprit)}",
            "rolling back its caller": undo(lead.runbook.callers_of(lead.culprit)[0]),
        }
