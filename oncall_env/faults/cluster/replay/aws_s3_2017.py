from oncall_env.causes import Cause
from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import run


class AwsS32017(ShopFault):
    """Modelled on AWS S3, 2017.

    A mistyped command took out the object store, which must come back in order.
    """

    task_id = "aws_s3_2017"
    tier = "replay"
    cause = Cause.SERVICE_STOPPED
    commands = 14

    def inject(self, scene: ShopScene) -> Injection:
        index, storage, _ = (
            scene.pick([role]) for role in (ShopRole.INDEX, ShopRole.STORAGE, ShopRole.CATALOG)
        )
        operations.scale(scene.cluster, index, scene.draw.randrange(1, 3))
        operations.scale(scene.cluster, storage, 0)
        facts = (
            Fact(
                f"that {storage} had no replicas",
                rf"{storage} +0/0|{storage}\S* from \d to 0|{storage} .*OutOfSync",
            ),
            Fact(f"that {index} had too few", rf"{index} +[12]/[12]|no quorum|{index} .*OutOfSync"),
        )
        removed = tuple(checks.has_no_failure_of_its_own(name) for name in (index, storage))
        return Injection(index, facts, removed, frozenset({index, storage}), frozenset({storage}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.suspect == survey.runbook.storage and "refused" in survey.results and not survey.crash

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        index = survey.runbook.storage_index
        yield from run("kubectl get deploy,sts")
        yield from run(f"argocd app diff {index}")
        return Lead(survey.runbook, index, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"{lead.culprit} and {lead.detail} had been scaled down by hand.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app sync {lead.culprit} && kubectl rollout status sts/{lead.culprit}")
        yield from run(f"argocd app sync {lead.detail}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{self._both_at_once(lead)} && sleep 180 && {restart(lead.detail)}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting its dependant": restart(lead.runbook.callers_of(lead.detail)[0]),
            "restoring both at once": self._both_at_once(lead),
        }

    def _both_at_once(self, lead: Lead) -> str:
        return f"kubectl scale sts/{lead.culprit} deploy/{lead.detail} --replicas=4"
