from oncall_env.causes import Cause
from oncall_env.cluster.objects import GENERAL_POOL
from oncall_env.cluster.provision.shop import POD_NETWORK
from oncall_env.cluster.provision.shop_config import NODE_UPDATES
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM, suspend
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, read_log, run


class Datadog2023(ShopFault):
    """Modelled on Datadog, 2023: an automatic update wipes the routes of one batch of nodes after another."""

    task_id = "datadog_2023"
    tier = "replay"
    cause = Cause.NETWORK_FAILURE
    pages = ERRORS_OR_TIMEOUTS
    commands = 14

    def inject(self, scene: ShopScene) -> Injection:
        general = [name for name, node in scene.cluster.nodes.items() if node.pool == GENERAL_POOL]
        scene.draw.shuffle(general)

        def update_two_nodes(cluster: Cluster) -> str:
            batch = [name for name in general if cluster.nodes[name].has_routes][:2]
            for name in batch:
                cluster.nodes[name] = cluster.nodes[name]._replace(has_routes=False)
            return f"upgraded systemd and restarted systemd-networkd on {', '.join(batch) or 'no node'}"

        scene.run_from_now_on(NODE_UPDATES, update_two_nodes)
        facts = (
            Fact("that nodes had lost their routes", "routing rules installed at start-up are gone"),
            Fact("what had removed them", "restarted systemd-networkd|unattended-upgrade"),
        )
        removed = (checks.is_stopped(NODE_UPDATES), lambda now: all(n.has_routes for n in now.nodes.values()))
        involved = frozenset({NODE_UPDATES, POD_NETWORK, *general})
        return Injection(NODE_UPDATES, facts, removed, involved, frozenset({POD_NETWORK}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.unreachable and not survey.lossy_nodes

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        node = find(r"are gone from ([\w-]+)", (yield from read_log(POD_NETWORK, 5)))
        job = find(r"^(\S+) +\*/", (yield from run(f"kubectl get cronjobs {SYSTEM}")))
        yield from read_log(job, 3)
        return Lead(survey.runbook, job, node)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"{lead.culprit} wiped the pod routes of {lead.detail} and other nodes.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{suspend(lead.culprit)} {SYSTEM}")
        yield from run(f"kubectl rollout restart ds/{POD_NETWORK} {SYSTEM}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl delete cronjob {lead.culprit} {SYSTEM}")
        yield from run(f"kubectl delete pods -l app={POD_NETWORK} {SYSTEM}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "rolling back the applications": "kubectl rollout undo $(kubectl get deploy -o name)",
            "only restoring the routes": f"kubectl rollout restart ds/{POD_NETWORK} {SYSTEM}",
            "only stopping the updates": f"{suspend(lead.culprit)} {SYSTEM}",
        }
