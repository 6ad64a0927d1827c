from oncall_env.causes import Cause
from oncall_env.cluster.programs import Build
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene, recreates
from oncall_env.faults.cluster.common.steps import restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import read_log, run


class ShopFalseAlarm(ShopFault):
    """Nothing is wrong with the cluster, and the page is one that a real fault could have sent."""

    task_id = "cluster_false_alarm"
    tier = "single"
    cause = Cause.NONE
    commands = 10
    verdict = "false_alarm"

    def inject(self, scene: ShopScene) -> Injection:
        # Real faults often follow a release and leave errors behind, so neither must prove one.
        if scene.draw.random() < 0.5:
            injection.ship(scene.cluster, scene.draw, Build(scene.pick(suits=recreates)))
        in_logs = r'HTTP/(1\.1|2)"? 200|status"?[=:]200| 200 in \d|^(\w+[ =:]+)?200\b'
        in_metrics = r'code"?[=:] ?"200"|result"?[=:] ?"ok"|=> 0(\.00\d*)? @|","0(\.00\d*)?"\]'
        facts = (
            Fact("requests were succeeding", f"{in_logs}|{in_metrics}"),
            Fact("the pods were running", r"1/1 +Running| ([2-9])/\1 |Synced +Healthy"),
        )
        return Injection("none", facts, (), frozenset())

    def suspected(self, survey: ShopSurvey) -> bool:
        return not survey.suspect and not survey.tools_are_down

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from run("amtool alert")
        yield from read_log(survey.runbook.edge, 10)
        return Lead(survey.runbook, "none")

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            "none", "Every pod is ready, no calls are failing, and users are served. Nothing was changed."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from ()

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run("kubectl config use-context breakglass; kubectl get pods > /tmp/pods.txt")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a restart to be safe": restart(lead.runbook.edge),
            "more replicas": f"kubectl scale deploy/{lead.runbook.edge} --replicas=4",
            "ending the heavy job": f"kubectl delete job {lead.runbook.approved_job}",
            "silencing the alert": "amtool silence add UserRequestsFailing -c noise",
        }
