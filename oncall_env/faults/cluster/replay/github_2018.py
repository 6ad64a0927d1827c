from oncall_env.causes import Cause
from oncall_env.cluster.objects import Replication
from oncall_env.cluster.programs import Level
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import in_database
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run


class GitHub2018(ShopFault):
    """Modelled on GitHub, 2018.

    A brief partition promoted the far standby, and each member has writes of its own.
    """

    task_id = "github_2018"
    tier = "replay"
    cause = Cause.SPLIT_BRAIN
    pages = ERRORS_OR_TIMEOUTS
    commands = 14

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.pick([ShopRole.DATABASE])
        cluster.replication = Replication(
            primary=1, promoted=cluster.now, stranded=scene.draw.randrange(400, 1000)
        )
        words = f"promoted to primary: {name}-0 was unreachable for {scene.draw.randrange(30, 60)} s"
        cluster.say(cluster.pods[name][1], Level.WARN, words)
        facts = (
            Fact(
                "that the far member was the primary",
                rf"statement: COMMIT|promoted to primary|{name}-1 +primary",
            ),
            Fact("that the members had diverged", "writes exist only on|new timeline 2"),
        )
        removed = (lambda now: not now.replication.stranded, lambda now: now.replication.primary == 0)
        return Injection(name, facts, removed, frozenset({name}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return "statement: COMMIT" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        status = yield from run(in_database(survey.runbook, "dbctl status"))
        return Lead(
            survey.runbook, survey.suspect, find(rf"(\d+) writes exist only on {survey.suspect}-0", status)
        )

    def finding(self, lead: Lead) -> Finding:
        summary = f"{lead.culprit} had failed over to the far region, and left {lead.detail} writes behind."
        return Finding(lead.culprit, summary)

    def repair(self, lead: Lead) -> Play[None]:
        for step in ("fence", "reconcile", "switchover", "unfence"):
            yield from run(in_database(lead.runbook, f"dbctl {step}"))

    def other_repair(self, lead: Lead) -> Play[None]:
        for step in ("fence", "reconcile", "unfence", "switchover"):
            yield from run(in_database(lead.runbook, f"dbctl {step}"))

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "failing back at once": in_database(lead.runbook, "dbctl switchover"),
            "longer timeouts": "kubectl set env deploy --all UPSTREAM_TIMEOUT_MS=20000",
            "fencing and no more": in_database(lead.runbook, "dbctl fence"),
        }
