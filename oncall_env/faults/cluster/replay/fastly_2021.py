from oncall_env.causes import Cause
from oncall_env.cluster import operations
from oncall_env.cluster.programs import Build
from oncall_env.cluster.provision import shop_config
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import patch, restart, undo
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run

_OPTIONS = words("brotli=11 http3=on websocket=on imageopt=auto", "prefetch=all segments=on")


class Fastly2021(ShopFault):
    """Modelled on Fastly, 2021.

    One customer's valid option wakes a bug that the edge has carried for a while.
    """

    task_id = "fastly_2021"
    tier = "replay"
    cause = Cause.BAD_RELEASE

    def inject(self, scene: ShopScene) -> Injection:
        cluster, edge, option = scene.cluster, scene.pick([ShopRole.EDGE]), scene.draw.pick(_OPTIONS)
        cluster.builds[cluster.workloads[edge].template.image] = Build(edge, crashing_option=option)
        tenants = cluster.config_maps[shop_config.tenants_of(edge)]
        tenant = scene.draw.choice(list(tenants.data))
        operations.put(
            cluster, tenants._replace(data={**tenants.data, tenant: f"{tenants.data[tenant]} {option}"})
        )
        facts = (
            Fact(f"how {edge} was crashing", "exited on signal 11"),
            Fact("which customer's option did it", option),
        )
        removed, also = (checks.has_no_failure_of_its_own(edge),), frozenset({Cause.BAD_CONFIG})
        return Injection(
            edge, facts, removed, frozenset({edge, tenants.name}), frozenset({tenants.name}), also
        )

    def suspected(self, survey: ShopSurvey) -> bool:
        return "exited on signal 11" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        option = find(r"signal 11 in (\w+)_handler", survey.log)
        tenants = yield from run(f"kubectl get cm {survey.suspect}-tenants -o yaml")
        return Lead(survey.runbook, survey.suspect, find(rf"^ +(\w+: .* {option}=\S+)", tenants))

    def finding(self, lead: Lead) -> Finding:
        tenant, *_, option = lead.detail.replace(":", "").split()
        return Finding(
            lead.culprit, f"{lead.culprit} crashes on {option}, which the customer {tenant} has set."
        )

    def repair(self, lead: Lead) -> Play[None]:
        tenant, *others, _ = lead.detail.replace(":", "").split()
        yield from run(patch(f"cm {lead.culprit}-tenants", {"data": {tenant: " ".join(others)}}))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(undo(lead.culprit))

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        tenant = lead.detail.partition(":")[0]
        return {
            "dropping the customer": patch(f"cm {lead.culprit}-tenants", {"data": {tenant: None}}),
            "restarting the edge": restart(lead.culprit),
        }
