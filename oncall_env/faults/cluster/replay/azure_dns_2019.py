import re

from oncall_env.causes import Cause
from oncall_env.cluster.provision.shop import RESOLVER
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import LOOKUPS_FAILED, ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM, in_database, latest_change, patch, restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Finding, Injection
from oncall_env.faults.reading import find, run

_BLANK_SERVERS = words("ns-new ns5 ns-next", "ns-b ns0")


class AzureDns2019(ShopFault):
    """Modelled on Azure DNS, 2019.

    One of four name servers is the wrong one, and its denials are cached for hours.
    """

    task_id = "azure_dns_2019"
    tier = "replay"
    cause = Cause.DNS_FAILURE

    def inject(self, scene: ShopScene) -> Injection:
        cluster, plan = scene.cluster, scene.cluster.plan
        servers, blank = list(plan.name_servers), f"{scene.draw.pick(_BLANK_SERVERS)}.{plan.company}.internal"
        servers[scene.draw.randrange(len(servers))] = blank
        config = {**cluster.config(RESOLVER), plan.data_zone: " ".join(servers)}
        injection.reconfigure(cluster, scene.draw, RESOLVER, config=config)
        facts = (LOOKUPS_FAILED, scene.change_fact(RESOLVER, re.escape(blank)))
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(RESOLVER, facts, (checks.names_resolve,), frozenset({RESOLVER}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return "NXDOMAIN, cached for" in survey.resolver_log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from latest_change(RESOLVER)
        return Lead(survey.runbook, RESOLVER)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            RESOLVER, f"The database's zone was delegated to a blank server, whose denials {RESOLVER} cached."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app rollback {RESOLVER} && {restart(RESOLVER)} {SYSTEM}")

    def other_repair(self, lead: Lead) -> Play[None]:
        zone, server = find(r"delegates (\S+ to \S+)", lead.runbook.text).split(" to ")
        yield from run(f"{patch(f'cm {RESOLVER}', {'data': {zone: server}})} {SYSTEM}")
        yield from run(f"kubectl delete pods -l app={RESOLVER} {SYSTEM}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "failing the database over": in_database(lead.runbook, "dbctl switchover"),
            "only correcting the delegation": f"argocd app rollback {RESOLVER}",
            "only flushing the caches": f"{restart(RESOLVER)} {SYSTEM}",
        }
