from oncall_env.causes import Cause
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import run


class PacketLoss(ShopFault):
    """One node drops packets, so calls to any pod on it time out now and then."""

    task_id = "packet_loss"
    tier = "single"
    cause = Cause.NETWORK_FAILURE
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        node = scene.pick_node()
        injection.drop_packets(scene.cluster, node, scene.draw.uniform(0.45, 0.7))

        def serves_nothing(cluster: Cluster) -> bool:
            return not any(
                pod.node == node for name in cluster.plan.order for pod in cluster.pods.get(name, ())
            )

        facts = (
            Fact(
                "that connections were timing out",
                r"connect_timeout|ETIMEDOUT|i/o timeout|[Cc]onnect\w* time",
            ),
            Fact("which node was losing packets", rf'retransmission on {node}|node"?[=:]"{node}"'),
        )
        residents = {pod.workload for pod in scene.cluster.all_pods() if pod.node == node}
        also = frozenset({Cause.CONNECTION_TIMEOUT})
        return Injection(node, facts, (serves_nothing,), frozenset({node, *residents}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return bool(survey.lossy_nodes)

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        node = survey.lossy_nodes[0]
        yield from run(f"kubectl get pods --field-selector spec.nodeName={node}")
        return Lead(survey.runbook, node)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"The node {lead.culprit} drops packets, and must be kept out of service."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl drain {lead.culprit} --ignore-daemonsets")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl cordon {lead.culprit}")
        yield from run(f"kubectl delete pods --field-selector spec.nodeName={lead.culprit}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "only a cordon": f"kubectl cordon {lead.culprit}",
            "deleting its pods": f"kubectl delete pods --field-selector spec.nodeName={lead.culprit}",
            "more retries": f"kubectl set env deploy/{lead.runbook.edge} UPSTREAM_RETRIES=5",
        }
