from oncall_env.causes import Cause
from oncall_env.cluster.programs import Build
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ReleaseFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import latest_change, restart
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.pages import Page


class SlowLeak(ReleaseFault):
    """A release leaks memory. Its pods die together every so often, and look well in between."""

    task_id = "slow_leak"
    tier = "cascade"
    cause = Cause.MEMORY_LEAK
    pages = (Page.ERRORS, Page.RESTARTS)

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.pick()
        lifetime = scene.draw.randrange(6 * MINUTE, 10 * MINUTE)
        room = cluster.workloads[name].template.resources.memory_limit - cluster.programs[name].memory
        injection.ship(cluster, scene.draw, Build(name, leak=room / lifetime))
        cluster.advance(2 * (lifetime + MINUTE))
        facts = (
            Fact(f"that {name} ran out of memory", r"OOMKilled|\(limit \d+Mi\)"),
            scene.release_fact(name),
        )
        removed, also = (
            (checks.runs_a_sound_build(name),),
            frozenset({Cause.BAD_RELEASE, Cause.OUT_OF_MEMORY}),
        )
        return Injection(name, facts, removed, frozenset({name}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.killed_for_memory and not survey.dies_young

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        yield from query(f'deriv(container_memory_working_set_bytes{{container="{survey.suspect}"}}[1m])')
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"Since its latest release, {lead.culprit} grows until it is killed.")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "a higher limit": f"kubectl set resources deploy/{lead.culprit} --limits=memory=16Gi",
            "a restart": restart(lead.culprit),
        }
