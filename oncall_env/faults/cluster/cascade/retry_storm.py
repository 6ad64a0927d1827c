from oncall_env.causes import Cause
from oncall_env.cluster.flow import latent_storms
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import run

_LINKS = (
    (ShopRole.CHECKOUT, ShopRole.PAYMENTS),
    (ShopRole.CATALOG, ShopRole.STORAGE),
    (ShopRole.WEB, ShopRole.CHECKOUT),
)


class RetryStorm(ShopFault):
    """A service was slow for a minute, and one caller's many retries have kept it overloaded ever since."""

    task_id = "retry_storm"
    tier = "cascade"
    cause = Cause.OVERLOAD
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        cluster = scene.cluster
        caller, callee = (scene.pick([role]) for role in scene.draw.choice(_LINKS))
        for name in (caller, callee):  # or a restart would end the storm by an outage
            cluster.workloads[name] = cluster.workloads[name]._replace(recreates=False)
        retries = str(scene.draw.randrange(8, 11))
        template = cluster.workloads[caller].template.with_env(UPSTREAM_RETRIES=retries)
        injection.amend_last_release(cluster, caller, template)
        usual = cluster.programs[callee]
        injection.make_requests_costlier(cluster, callee, 4)
        cluster.settle()
        cluster.advance(MINUTE)
        cluster.programs[callee] = usual

        def has_calmed_for_good(cluster: Cluster) -> bool:
            traffic = cluster.flow.services[callee]
            calm = bool(traffic.cohorts) and not traffic.overloaded
            return calm and (caller, callee) not in latent_storms(cluster, cluster.flow)

        setting = rf'UPSTREAM_RETRIES\W+(value\W+)?{retries}\b|value: "{retries}"'
        facts = (
            Fact(f"that {callee} was overloaded", rf'all workers are busy|service"?[=:]"{callee}"'),
            Fact(f"how often {caller} retried", rf"attempt \d+ of {int(retries) + 1}\)|{setting}"),
        )
        involved, also = frozenset({caller, callee}), frozenset({Cause.BAD_CONFIG})
        return Injection(caller, facts, (has_calmed_for_good,), involved, frozenset({callee}), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.is_stormed and survey.suspect != survey.runbook.database

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        caller = survey.runbook.callers_of(survey.suspect)[0]
        yield from run(f"kubectl set env deploy/{caller} --list")
        return Lead(survey.runbook, caller, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"The retries of {lead.culprit} multiplied the load on {lead.detail}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set env deploy/{lead.culprit} UPSTREAM_RETRIES=1")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set resources deploy/{lead.detail} --limits=cpu=8")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        shed = f"kubectl set env deploy/{lead.detail} MAX_RPS"
        return {
            "restarting the victim": restart(lead.detail),
            "restarting the caller": restart(lead.culprit),
            "calming it, and no more": f"{shed}=1 && sleep 120 && {shed}=0",
            "a longer timeout": f"kubectl set env deploy/{lead.culprit} UPSTREAM_TIMEOUT_MS=120000",
        }
