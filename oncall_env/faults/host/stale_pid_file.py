import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.backends import (
    blamed_backend,
    draw_server,
    follow_blame,
    restart_with_callers_waiting,
    units_above,
)
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.steps import (
    inspect_job,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.packages import text_of
from oncall_env.host.programs.service.bundle import pid_file
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error


class StalePidFile(PlannedFault):
    """A service will not start, because its old pid file names a pid that an approved job now has."""

    task_id = "stale_pid_file"
    cause = Cause.STALE_LOCK
    layer = Layer.START
    held_out = True
    needs = ANY_HOST
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, role = scene.host, draw_server(scene)
        service, pid = host.site[role], scene.draw.choice(host.site.approved_jobs)
        path, text = pid_file(service.name), f"{pid}\n"
        plant(host.fs, path, text, mtime=host.booted)
        restart_with_callers_waiting(host, role)

        def is_cleared(now: Host) -> bool:
            return text_of(now.fs, path) != text

        facts = (
            error_fact("that the service thought it was running", Error.ALREADY_RUNNING),
            Fact(
                "whose pid that was", rf"\b{pid}\b.*\.js|^node\W+\S*{re.escape(host.processes[pid].argv[1])}"
            ),
        )
        return Injection(service.name, facts, (is_cleared,), units_above(host, role) | {path})

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.ALREADY_RUNNING, survey.latest_run) or bool(blamed_backend(survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        trail = yield from follow_blame(survey)
        error = find_error(Error.ALREADY_RUNNING, trail.log)
        pid, path = error["pid"], error["path"]
        owner = yield from inspect_job(pid)
        return Plan(
            trail.name,
            f"{path} was stale: pid {pid} now belongs to {owner.name}.",
            repair=f"rm {path} && {trail.restart}",
            other_repair=f": > {path}; {trail.restart}",
            wrong_repairs={"killing that pid": f"kill {pid}; {trail.restart}", "restarting": trail.restart},
        )
