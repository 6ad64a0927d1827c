from oncall_env.causes import Cause
from oncall_env.cluster.provision import shop_config
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Pool
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import latest_change, patch
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run

_RUNAWAY_PATTERNS = Pool(
    (r"(?:script|eval)?.*.*=.*", r"(?i)(?:\w+\s*)+=\s*alert", r"(?:\d+|\w+)*.*.*:.*"),
    (r"^(?:[a-z]+/?)*.*.*;.*",),
)


class Cloudflare2019(ShopFault):
    """Modelled on Cloudflare, 2019.

    A new firewall rule only logs, but its pattern eats all the edge's CPU.
    """

    task_id = "cloudflare_2019"
    tier = "replay"
    cause = Cause.BAD_CONFIG
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        draw, edge = scene.draw, scene.pick([ShopRole.EDGE])
        rules, runaway = shop_config.rules_of(edge), shop_config.rule_name(draw)
        added = {
            runaway: f"log {draw.pick(_RUNAWAY_PATTERNS)}",
            shop_config.rule_name(draw): f"block {draw.choice(shop_config.HARMLESS_RULES)}",
        }
        injection.reconfigure(scene.cluster, draw, edge, config={**scene.cluster.config(rules), **added})
        facts = (
            Fact(f"that {edge} was out of CPU", rf"pcre_exec|all workers are busy|^{edge}-\S+ +\d+m"),
            Fact("which rule was new", runaway),
        )
        removed, also = (
            (checks.can_carry_its_usual_load(edge),),
            frozenset({Cause.CPU_THROTTLING, Cause.BAD_RELEASE}),
        )
        return Injection(edge, facts, removed, frozenset({edge, rules}), frozenset({rules}), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.suspect == survey.runbook.edge and survey.overloaded

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        profile = yield from run(f"kubectl exec deploy/{survey.suspect} -- edgectl profile")
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect, find(r"\A[\s\S]*?(rule-\d+)", profile))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"The new {lead.detail} backtracks, and took all the CPU of {lead.culprit}."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(patch(f"cm {lead.culprit}-rules", {"data": {lead.detail: None}}))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app rollback {lead.culprit}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "turning the firewall off for good": f"kubectl set env deploy/{lead.culprit} WAF_ENABLED=false",
            "more capacity": f"kubectl scale deploy/{lead.culprit} --replicas=30",
            "deleting all the rules": f"kubectl delete cm {lead.culprit}-rules",
        }
