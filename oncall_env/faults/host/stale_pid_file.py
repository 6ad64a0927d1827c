import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.steps import inspect_job
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import pid_file
from oncall_env.host.site import Role


class StalePidFile(PlannedFault):
    """The application will not start, because its old pid file names a pid that an approved job now has."""

    task_id = "stale_pid_file"
    cause = Cause.STALE_LOCK
    layer = Layer.START
    held_out = True
    commands = 9

    def inject(self, scene: Scene) -> Injection:
        host, app, pid = (
            scene.host,
            scene.host.site[Role.APP],
            scene.draw.choice(scene.host.site.approved_jobs),
        )
        path, text = pid_file(app.name), f"{pid}\n"
        host.systemd.stop(app.unit)
        plant(host.fs, path, text, mtime=host.booted)
        host.systemd.try_start(app.unit)

        def is_cleared(now: Host) -> bool:
            file = now.fs.find(path)
            return not file or file.data != text.encode()

        facts = (
            Fact("that the application thought it was running", "already running as pid"),
            Fact(
                "whose pid that was", rf"\b{pid}\b.*\.js|^node\W+\S*{re.escape(host.processes[pid].argv[1])}"
            ),
        )
        return Injection(app.name, facts, (is_cleared,), frozenset({app.unit, path}))

    def suspected(self, survey: Survey) -> bool:
        return "already running as pid" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        pid, path = find(r"as pid (\d+)", survey.latest_run), find(r"says (\S+)", survey.latest_run)
        owner = yield from inspect_job(pid)
        return Plan(
            survey.app,
            f"{path} was stale: pid {pid} now belongs to {owner.name}.",
            repair=f"rm {path} && {survey.restart}",
            other_repair=f": > {path}; {survey.restart}",
            wrong_repairs={"killing that pid": f"kill {pid}; {survey.restart}", "restarting": survey.restart},
        )
