from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MB
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import add_drop_in, let_it_crash_twice
from oncall_env.faults.host.common.steps import file_that_sets, override, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find
from oncall_env.host.machine import Host
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class UnitMemoryLimit(PlannedFault):
    """A drop-in gives the application less memory than it needs, so it is killed as it warms up."""

    task_id = "unit_memory_limit"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.RESTARTS,)
    commands = 13
    not_on_twin = "a guest does not enforce a unit's limit on memory"

    def inject(self, scene: Scene) -> Injection:
        host, app, limit = scene.host, scene.host.site[Role.APP], scene.draw.choice([288, 300, 320, 350])
        add_drop_in(host, scene.draw, app.unit, f"[Service]\nMemoryMax={limit}M")
        releases.restart(host, Role.APP)
        let_it_crash_twice(host)

        def fits(now: Host) -> bool:
            process = now.systemd.main_process(app.unit)
            return bool(process and not 0 < process.memory_max < process.ceiling)

        facts = (
            Fact("the application was killed for memory", "OOM killer|oom-kill|cgroup out of memory"),
            Fact("what its limit was", rf"MemoryMax={limit}M|MemoryMax={limit * MB}|max: {limit}"),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(app.name, facts, (fits,), frozenset({app.unit}), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return "oom-kill" in survey.log and not survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = (yield from read_unit(survey.app)).text
        limit, path = find(r"^MemoryMax=(\d+)M", unit), file_that_sets("^MemoryMax=", unit)
        return Plan(
            survey.app,
            f"{path} limited {survey.app} to {limit}M, which is less than it needs.",
            repair=f"sed -i 's/={limit}M/=1G/' {path} && systemctl daemon-reload && {survey.restart}",
            other_repair=f"rm {path}; systemctl daemon-reload; {survey.restart}",
            wrong_repairs={
                "restarting": survey.restart,
                "a little more": f"{override(survey.app, f'MemoryMax={int(limit) + 24}M')}; {survey.restart}",
            },
        )
