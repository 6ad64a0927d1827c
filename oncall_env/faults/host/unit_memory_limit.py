import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MB
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.errors import has_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import (
    let_it_crash_twice,
)
from oncall_env.faults.host.common.steps import (
    file_that_sets,
    override,
    read_unit,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.host.common.unit_limits import set_in_unit, setting_in_unit
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error, error_pattern, runtime_of
from oncall_env.host.site import Role

_MEMORY_MAX = "MemoryMax={}M"


def _draw_limit(scene: Scene) -> tuple[str, int, str]:
    """A number of megabytes, with what its line has before and after it."""
    host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
    need, heap = host.processes[host.systemd.state(app.unit).pid].ceiling, runtime_of(app).heap_setting
    # No one factor makes every such limit large enough, and not too large.
    share = 0.85 / draw.uniform(1, 1.4) ** (6 if scene.difficulty.twins else 1)
    is_of_heap = heap and draw.random() < scene.difficulty.twins
    key, _, unit = (f"Environment={heap}" if is_of_heap else _MEMORY_MAX).partition("{}")
    return key, int(need // MB * share) // 16 * 16, unit


class UnitMemoryLimit(PlannedFault):
    """The application's unit allows it less memory or heap than it needs, so it keeps dying."""

    task_id = "unit_memory_limit"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.RESTARTS,)
    needs = ANY_HOST
    commands = 14
    weight = 2
    not_on_twin = "a guest does not enforce a unit's limit on memory"

    def as_command(self, scene: Scene) -> str:
        key, limit, unit = _draw_limit(scene)
        return setting_in_unit(scene.host.site[Role.APP].unit, key, f"{limit}{unit}")

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        key, limit, unit = _draw_limit(scene)
        set_in_unit(host, draw, app.unit, key, f"{limit}{unit}")
        releases.restart(host, Role.APP)
        let_it_crash_twice(host)

        def fits(now: Host) -> bool:
            process = now.systemd.main_process(app.unit)
            limits = (process.memory_max, process.heap_limit) if process else ()
            return bool(process and not any(0 < each < process.ceiling for each in limits))

        killed = f"OOM killer|oom-kill|cgroup out of memory|{error_pattern(Error.OUT_OF_HEAP)}"
        written = re.escape(f"{key[-4:]}{limit}{unit}")
        facts = (
            Fact("the application was killed for memory", killed),
            Fact("what its limit was", rf"{written}|(MemoryMax|MaxHeapSize)={limit * MB}|max: {limit}"),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(app.name, facts, (fits,), frozenset({app.unit}), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        ran_out = "oom-kill" in survey.log or has_error(Error.OUT_OF_HEAP, survey.log)
        return ran_out and not survey.short_of_memory

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = yield from read_unit(survey.app)
        setting = _MEMORY_MAX if "oom-kill" in survey.log else f"Environment={unit.runtime.heap_setting}"
        line = "^" + setting.format(r"(\d+)")
        limit, path = int(find(line, unit.text)), file_that_sets(line, unit.text)
        sizes = yield from run(f"journalctl -u {survey.app} -o cat | grep -o 'rss_mb[^0-9]*[0-9]*' | uniq")
        need = max(map(int, re.findall(r"\d+", sizes)), default=0)
        require(need > limit)
        lift = f"sed -i 's/{setting.format(limit)}/{setting.format(need * 2 // 128 * 128)}/' {path}"

        def overridden(megabytes: int) -> str:
            return f"{override(survey.app, setting.format(megabytes))}; {survey.restart}"

        return Plan(
            survey.app,
            f"{path} limited {survey.app} to {limit} MB, and it used {need} MB before.",
            repair=f"{lift} && systemctl daemon-reload && {survey.restart}",
            other_repair=overridden(need * 4),
            wrong_repairs={"restarting": survey.restart, "a little more": overridden(limit + 24)},
        )
