import json

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MB
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene, recreates
from oncall_env.faults.cluster.common.steps import latest_change, restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run


class MemoryLimit(ShopFault):
    """A service is killed for memory as it starts: its limit was cut, or its data outgrew the limit."""

    task_id = "memory_limit"
    tier = "single"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.ERRORS, Page.RESTARTS)

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name, excess = scene.cluster, scene.pick(), scene.draw.uniform(1.8, 2)
        if recreates(cluster.workloads[name]):
            limit = int(cluster.programs[name].memory / excess) // MB * MB
            cut = cluster.workloads[name].template.with_resources(memory_limit=limit, memory_request=limit)
            injection.reconfigure(cluster, scene.draw, name, cut)
        else:
            injection.outgrow_memory(cluster, name, excess)
        mebibytes = cluster.workloads[name].template.resources.memory_limit // MB
        facts = (
            Fact(f"that {name} was killed for memory", r"OOMKilled|\(limit \d+Mi\)"),
            Fact("what its limit was", rf"\b{mebibytes}Mi\b|\b{mebibytes / 1024:g}Gi\b"),
        )
        return Injection(name, facts, (checks.stays_up(name),), frozenset({name}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.killed_for_memory and survey.dies_young and survey.suspect != survey.runbook.realtime

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect, find(r"\(limit (\d+)Mi\)", survey.log))

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"{lead.culprit} needs more than its limit of {lead.detail}Mi to start.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(
            f"kubectl set resources deploy/{lead.culprit} --limits=memory={3 * int(lead.detail)}Mi"
        )

    def other_repair(self, lead: Lead) -> Play[None]:
        change = [
            {
                "op": "replace",
                "path": "/spec/template/spec/containers/0/resources/limits/memory",
                "value": "4Gi",
            }
        ]
        yield from run(f"kubectl patch deploy {lead.culprit} --type json -p '{json.dumps(change)}'")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        little_more = f"--limits=memory={int(lead.detail) * 5 // 4}Mi"
        return {
            "a restart": restart(lead.culprit),
            "more replicas": f"kubectl scale deploy/{lead.culprit} --replicas=6",
            "a little more memory": f"kubectl set resources deploy/{lead.culprit} {little_more}",
        }
