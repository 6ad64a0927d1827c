from oncall_env.causes import Cause
from oncall_env.cluster import kubelet
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import run

_PACE = "RECONNECTS_PER_SECOND"


class DiscordReconnect(ShopFault):
    """Modelled on Discord's reconnect storm.

    Each gateway pod that starts is killed by its returning clients.
    """

    task_id = "discord_reconnect"
    tier = "replay"
    cause = Cause.OVERLOAD
    pages = (Page.ERRORS, Page.RESTARTS)

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.pick([ShopRole.REALTIME])
        injection.amend_last_release(cluster, name, cluster.workloads[name].template.with_env(**{_PACE: "0"}))
        for pod in scene.draw.sample(cluster.pods[name], 2):
            cluster.store_pod(kubelet.crash(cluster, pod, "lost the link to the presence cluster; exiting"))
        cluster.settle()
        cluster.advance(MINUTE)
        facts = (
            Fact(f"that {name} ran out of memory", r"OOMKilled|\(limit \d+Mi\)"),
            Fact("that its clients all came back at once", rf"40000 handshakes|{_PACE}\W+(value\W+)?0\b"),
        )
        also = frozenset({Cause.OUT_OF_MEMORY, Cause.BAD_CONFIG})
        return Injection(name, facts, (checks.stays_up(name),), frozenset({name}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.killed_for_memory and survey.suspect == survey.runbook.realtime

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from run(f"kubectl set env deploy/{survey.suspect} --list")
        return Lead(survey.runbook, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"{lead.culprit} admitted all returning clients at once, and ran out of memory."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set env deploy/{lead.culprit} {_PACE}=500")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set resources deploy/{lead.culprit} --limits=memory=2Gi")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting all at once": f"kubectl delete pods -l app={lead.culprit}",
            "fewer replicas": f"kubectl scale deploy/{lead.culprit} --replicas=2",
            "letting hardly anyone back": f"kubectl set env deploy/{lead.culprit} {_PACE}=1",
        }
