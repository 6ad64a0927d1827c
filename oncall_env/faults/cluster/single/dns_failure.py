import re

from oncall_env.causes import Cause
from oncall_env.cluster import dns
from oncall_env.cluster.provision.shop import RESOLVER
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import LOOKUPS_FAILED, ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM, latest_change, restart, undo
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Finding, Injection
from oncall_env.faults.reading import find, run

_MISSPELLINGS = words("cluster.locl cluster.lokal clutser.local", "cluster-local cluster.loca")


class DnsFailure(ShopFault):
    """A change to the Corefile misspells the cluster's zone, so no service finds another."""

    task_id = "dns_failure"
    tier = "single"
    cause = Cause.DNS_FAILURE

    def inject(self, scene: ShopScene) -> Injection:
        config, zone = scene.cluster.config(RESOLVER), scene.draw.pick(_MISSPELLINGS)
        corefile = config["Corefile"].replace(dns.CLUSTER_ZONE, zone)
        injection.reconfigure(scene.cluster, scene.draw, RESOLVER, config={**config, "Corefile": corefile})
        facts = (LOOKUPS_FAILED, scene.change_fact(RESOLVER, rf"kubernetes {re.escape(zone)} "))
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(RESOLVER, facts, (checks.names_resolve,), frozenset({RESOLVER}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return "no zone here matches" in survey.resolver_log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        zones = re.findall(r"kubernetes (\S+) in-addr", (yield from latest_change(RESOLVER)))
        return Lead(survey.runbook, RESOLVER, find(r"(\S+)", " ".join(set(zones) - {dns.CLUSTER_ZONE})))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            RESOLVER, f"The last change to the Corefile misspelled the cluster's zone as {lead.detail}."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app rollback {RESOLVER}")

    def other_repair(self, lead: Lead) -> Play[None]:
        correct = f"sed 's/kubernetes {lead.detail} /kubernetes {dns.CLUSTER_ZONE} /'"
        yield from run(f"kubectl get cm {RESOLVER} {SYSTEM} -o yaml | {correct} | kubectl apply -f -")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a restart": f"{restart(RESOLVER)} {SYSTEM}",
            "undoing the rollout": f"{undo(RESOLVER)} {SYSTEM}",
        }
