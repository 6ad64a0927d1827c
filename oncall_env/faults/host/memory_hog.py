from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.staging import MEMORY_FACT, job_fact, size_that_thrashes, start_hog
from oncall_env.faults.host.common.steps import find_hog, how_to_stop, inspect_job
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import run
from oncall_env.host import memory
from oncall_env.host.provision.adhoc import Launcher, draw_launcher
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    pid: str
    name: str
    approved_pid: str
    stop: str  # the command that ends it for good


class MemoryHog(HostFault[Lead]):
    """One process starves the rest of memory."""

    task_id = "memory_hog"
    alias = "T06"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.TIMEOUTS, Page.RESTARTS)
    needs = ANY_HOST
    commands = 17
    weight = 6
    not_on_twin = "a guest sees the real machine's memory, and cannot run short of it"

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        if scene.page is Page.TIMEOUTS:
            size = size_that_thrashes(host, draw)
        else:  # the application no longer fits, and the OOM killer picks it every time
            size = (
                memory.usage(host).available + host.processes[host.systemd.state(app.unit).pid].ceiling // 4
            )
        launcher = draw_launcher(host, draw, [each for each in Launcher if each is not Launcher.CRON])
        hog = start_hog(host, draw, size, launcher)
        facts = (MEMORY_FACT, job_fact("which process had taken it", hog))
        involved = frozenset({app.unit, host.processes[hog.pid].unit})
        return Injection(hog.job.name, facts, (lambda host: not hog.is_running(host),), involved)

    def suspected(self, survey: Survey) -> bool:
        return survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Lead]:
        hog = yield from find_hog(survey)
        return Lead(survey.app, *hog, (yield from how_to_stop((yield from inspect_job(hog.pid)))))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.name,
            f"The scratch job {lead.name} (pid {lead.pid}) had taken the memory that {lead.app} needs.",
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(lead.stop)

    def other_repair(self, lead: Lead) -> Play[None]:
        end = lead.stop if "disable" in lead.stop else f"pkill -9 -f /{lead.name}/"
        yield from run(f"{end}; systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting the victim": f"systemctl restart {lead.app}",
            "killing the approved job": f"kill {lead.approved_pid}",
            "pausing the hog": f"kill -STOP {lead.pid}",
        }
