from oncall_env.causes import Cause
from oncall_env.cluster import scheduler
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.provision.shop_config import MESH_ROLLOUT
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import enlarge_the_database, suspend, warm_the_cache
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, read_log, run


class Slack2022(ShopFault):
    """Modelled on Slack, 2022.

    A rollout keeps emptying the cache, and the database is too busy to refill it.
    """

    task_id = "slack_2022"
    tier = "replay"
    cause = Cause.OVERLOAD
    pages = ERRORS_OR_TIMEOUTS
    commands = 18

    def inject(self, scene: ShopScene) -> Injection:
        shards, db = scene.shop[ShopRole.CACHE], scene.shop[ShopRole.DATABASE]

        def recycle_two_shards(cluster: Cluster) -> str:
            oldest = sorted(cluster.pods.get(shards, ()), key=lambda pod: pod.created)[:2]
            for pod in oldest:
                scheduler.remove_pod(cluster, pod)
            names = ", ".join(pod.name for pod in oldest)
            return f"recycled {names} for their new sidecar; more batches are to come"

        scene.run_from_now_on(MESH_ROLLOUT, recycle_two_shards)
        facts = (
            Fact("that the cache was cold", r"hit ratio [0-6]?\d%|cache_hit_ratio"),
            Fact("what kept emptying it", f"for their new sidecar|job {MESH_ROLLOUT}-|upgrade-sidecars"),
        )
        removed = (checks.is_stopped(MESH_ROLLOUT), checks.is_warm(shards))
        involved = frozenset({MESH_ROLLOUT, *scene.on_the_way_to_the_cache()})
        return Injection(MESH_ROLLOUT, facts, removed, involved, frozenset({shards, db}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.suspect == survey.runbook.database and survey.overloaded

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from query("cache_hit_ratio")
        events = yield from run("kubectl get events")
        job = find(rf"Created job (\S+)-\d+\n.*Stopping container {survey.runbook.cache}$", events)
        yield from read_log(job, 3)
        return Lead(survey.runbook, job)

    def finding(self, lead: Lead) -> Finding:
        summary = (
            f"{lead.culprit} kept emptying {lead.runbook.cache}, and the misses overloaded the database."
        )
        return Finding(lead.culprit, summary)

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(suspend(lead.culprit))
        yield from warm_the_cache(lead.runbook)

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{suspend(lead.culprit)} && {enlarge_the_database(lead.runbook)}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting the cache": f"kubectl delete pods -l app={lead.runbook.cache}",
            "only pausing the rollout": suspend(lead.culprit),
            "only a larger database": enlarge_the_database(lead.runbook),
        }
