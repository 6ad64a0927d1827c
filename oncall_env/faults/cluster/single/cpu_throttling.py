from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import run


class CpuThrottling(ShopFault):
    """A service needs more CPU than its limit allows: the limit was cut, or its requests grew costlier."""

    task_id = "cpu_throttling"
    tier = "single"
    cause = Cause.CPU_THROTTLING
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name, factor = scene.cluster, scene.pick(), scene.draw.uniform(4.2, 4.8)
        if scene.draw.random() < 0.5:
            injection.make_requests_costlier(cluster, name, factor)
        else:
            template = cluster.workloads[name].template
            limit = int(round(template.resources.cpu_limit / factor, -1))
            cut = template.with_resources(cpu_limit=limit, cpu_request=limit // 2)
            injection.reconfigure(cluster, scene.draw, name, cut)
        usage = rf'^{name}-\S+ +\d+m|container_cpu|(container|pod)"?[=:]"{name}\b'
        facts = (
            Fact(f"that {name} was saturated", rf'all workers are busy|service"?[=:]"{name}"'),
            Fact("how much CPU it was using", usage),
        )
        removed, also = (checks.can_carry_its_usual_load(name),), frozenset({Cause.OVERLOAD})
        return Injection(name, facts, removed, frozenset({name}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        is_application = survey.suspect not in (survey.runbook.edge, survey.runbook.database)
        return survey.overloaded and is_application and not survey.is_stormed

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from run(f"kubectl top pods -l app={survey.suspect}")
        path = "{.spec.template.spec.containers[0].resources.limits.cpu}"
        limit = (yield from run(f"kubectl get deploy {survey.suspect} -o jsonpath='{path}'")).strip()
        return Lead(survey.runbook, survey.suspect, limit[:-1] if limit.endswith("m") else f"{limit}000")

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"{lead.culprit} was held at its CPU limit of {lead.detail}m a pod.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl set resources deploy/{lead.culprit} --limits=cpu={4 * int(lead.detail)}m")

    def other_repair(self, lead: Lead) -> Play[None]:
        replicas = f"$(kubectl get deploy {lead.culprit} -o jsonpath='{{.spec.replicas}}')"
        yield from run(f"kubectl scale deploy/{lead.culprit} --replicas=$((4 * {replicas}))")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a restart": restart(lead.culprit),
            "more memory": f"kubectl set resources deploy/{lead.culprit} --limits=memory=4Gi",
            "shedding load for good": f"kubectl set env deploy/{lead.culprit} MAX_RPS=3",
        }
