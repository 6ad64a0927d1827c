from oncall_env.causes import Cause
from oncall_env.cluster import operations
from oncall_env.cluster.features import cache
from oncall_env.cluster.objects import SYSTEM_NAMESPACE, NetworkPolicy
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import LOOKUPS_FAILED, ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM, enlarge_the_database, warm_the_cache
from oncall_env.faults.cluster.common.survey import ShopSurvey, query, value_of
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run

_POLICY_NAMES = words("backbone-audit egress-baseline capacity-check", "link-maintenance core-lockdown")
_OUT_OF_BAND = "kubectl --context breakglass"


class Facebook2021(ShopFault):
    """Modelled on Facebook, 2021.

    A network change cuts off DNS and the tools with it, and the caches go cold.
    """

    task_id = "facebook_2021"
    tier = "replay"
    cause = Cause.NETWORK_FAILURE
    commands = 16

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.draw.pick(_POLICY_NAMES)
        operations.put(cluster, NetworkPolicy(name, SYSTEM_NAMESPACE, RESOLVER, "Egress", (), cluster.now))
        shards = scene.shop[ShopRole.CACHE]
        cluster.pods[shards] = tuple(pod.holding(**{cache.WARMTH: 0}) for pod in cluster.pods[shards])
        no_names = LOOKUPS_FAILED._replace(pattern=f"{LOOKUPS_FAILED.pattern}|withdrawing this resolver")
        facts = (no_names, Fact(f"what had cut off {RESOLVER}", name))
        removed = (checks.names_resolve, checks.is_warm(shards))
        involved = frozenset({name, RESOLVER, *scene.on_the_way_to_the_cache()})
        also = frozenset({Cause.DNS_FAILURE, Cause.BAD_CONFIG})
        return Injection(RESOLVER, facts, removed, involved, frozenset({name}), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.tools_are_down

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from run(f"{_OUT_OF_BAND} logs deploy/{RESOLVER} {SYSTEM} --tail 3")
        policies = yield from run(f"{_OUT_OF_BAND} get networkpolicy -A")
        policy = find(rf"^kube-system +(\S+) +app={RESOLVER} ", policies)
        yield from run(f"{_OUT_OF_BAND} describe networkpolicy {policy} {SYSTEM}")
        return Lead(survey.runbook, RESOLVER, policy)

    def finding(self, lead: Lead) -> Finding:
        return Finding(RESOLVER, f"The new policy {lead.detail} cut {RESOLVER} off, and with it every name.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(self._revert(lead))
        if value_of((yield from query("cache_hit_ratio"))) < 0.5:
            yield from warm_the_cache(lead.runbook)

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{self._revert(lead)} && {enlarge_the_database(lead.runbook)}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting the resolvers": f"{_OUT_OF_BAND} rollout restart deploy/{RESOLVER} {SYSTEM}",
            "letting all traffic back at once": self._revert(lead),
            "deleting every policy there": (
                f"{_OUT_OF_BAND} delete networkpolicy --all {SYSTEM} && {enlarge_the_database(lead.runbook)}"
            ),
        }

    def _revert(self, lead: Lead) -> str:
        return f"{_OUT_OF_BAND} delete networkpolicy {lead.detail} {SYSTEM}"
