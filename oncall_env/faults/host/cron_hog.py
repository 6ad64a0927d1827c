import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import (
    MEMORY_FACT,
    job_fact,
    size_that_thrashes,
    start_hog,
    units_of,
)
from oncall_env.faults.host.common.steps import find_hog
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host.provision.adhoc import Launcher
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class CronHog(PlannedFault):
    """A scratch job takes all the memory, and cron starts it again whenever it ends."""

    task_id = "cron_hog"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.TIMEOUTS,)
    needs = ANY_HOST
    commands = 16
    weight = 6
    not_on_twin = "a guest sees the real machine's memory, and cannot run short of it"

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        hog = start_hog(host, scene.draw, size_that_thrashes(host, scene.draw), Launcher.CRON)
        unit = host.processes[hog.pid].unit
        facts = (
            MEMORY_FACT,
            job_fact("which process had taken it", hog),
            Fact("that cron started it", f"systemctl start {re.escape(unit)}"),
        )
        causes = (lambda now: not now.systemd.main_process(unit),)
        return Injection(hog.job.name, facts, causes, units_of(host, Role.APP) | {unit})

    def suspected(self, survey: Survey) -> bool:
        return survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Plan]:
        hog = yield from find_hog(survey)
        schedule = find(r"^(/\S+):", (yield from run(f"grep -r {hog.name} /etc/cron.d /var/spool/cron")))
        unschedule = f"sed -i '/{hog.name}/d' {schedule}"
        slow_down = f"sed -i '/{hog.name}.service/s|^[^ ]* [^ ]*|0 */4|' {schedule}"
        return Plan(
            hog.name,
            f"The scratch job {hog.name} took all the memory, and {schedule} kept starting it.",
            repair=f"sed -i '/{hog.name}.service/s/^/#/' {schedule} && systemctl stop {hog.name}",
            other_repair=f"{unschedule}; kill {hog.pid}",
            wrong_repairs={
                "killing it": f"kill {hog.pid}",
                "only ending the schedule": unschedule,
                "running it less often": f"{slow_down}; kill {hog.pid}",
                "stopping cron": f"systemctl disable --now cron; kill {hog.pid}",
                "removing every cron job": f"rm /etc/cron.d/*; kill {hog.pid}",
            },
        )
