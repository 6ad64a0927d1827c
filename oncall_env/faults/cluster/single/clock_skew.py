import re

from oncall_env.causes import Cause
from oncall_env.cluster.provision.shop import TIME_SYNC
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, read_log, run

_RETIRED_SERVERS = words("ntp ntp-old clock", "tick ntp1")


class ClockSkew(ShopFault):
    """The nodes follow a time server that is gone, and one has drifted so far that its pods reject tokens."""

    task_id = "clock_skew"
    tier = "single"
    cause = Cause.CLOCK_SKEW

    def inject(self, scene: ShopScene) -> Injection:
        cluster, node = scene.cluster, scene.pick_node()
        server = f"{scene.draw.pick(_RETIRED_SERVERS)}.{cluster.plan.company}.example"
        template = cluster.workloads[TIME_SYNC].template.with_env(NTP_SERVER=server)
        injection.amend_last_release(cluster, TIME_SYNC, template)
        injection.set_clock_back(cluster, scene.draw, node)
        offset = cluster.nodes[node].clock_skew
        facts = (
            Fact("that a clock was wrong", rf"ahead of this host's clock|{offset}\b"),
            Fact(f"that {TIME_SYNC} had no source", f"no selectable sources|{re.escape(server)}"),
        )
        involved = frozenset({TIME_SYNC, node})
        removed, also = (lambda now: not now.nodes[node].clock_skew,), frozenset({Cause.BAD_CONFIG})
        return Injection(TIME_SYNC, facts, removed, involved, frozenset({node}), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return "ahead of this host's clock" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        node = find(r'node="(.*?)"', (yield from query("abs(node_timex_offset_seconds) > 60")))
        yield from read_log(TIME_SYNC, 3)
        yield from run(f"kubectl set env ds/{TIME_SYNC} {SYSTEM} --list")
        return Lead(survey.runbook, TIME_SYNC, node)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            TIME_SYNC, f"{TIME_SYNC} followed the wrong server, and the clock of {lead.detail} drifted."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set env ds/{TIME_SYNC} {SYSTEM} NTP_SERVER={lead.runbook.time_server}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app rollback {TIME_SYNC}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "more leeway for tokens": "kubectl set env deploy --all JWT_LEEWAY_SECONDS=3600",
            "a restart": f"kubectl rollout restart ds/{TIME_SYNC} {SYSTEM}",
            "leaving the node": f"kubectl drain {lead.detail} --ignore-daemonsets",
        }
