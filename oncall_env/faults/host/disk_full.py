import posixpath
import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.configs import ConfigFile, read_config
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.staging import disk_fact, has_room, reconfigure
from oncall_env.faults.host.common.steps import LargeFiles, find_large_files
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.program import DEBUG_BYTES_PER_SECOND, ServiceProgram
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    files: LargeFiles
    config: ConfigFile

    @property
    def still_debugging(self) -> bool:
        return bool(self.config.values["logging.level"] == "debug")


class DiskFull(HostFault[Lead]):
    """A log ate the disk, and the application hangs."""

    task_id = "disk_full"
    alias = "T05"
    cause = Cause.DISK_FULL
    pages = (Page.TIMEOUTS,)
    needs = ANY_HOST
    commands = 16
    weight = 5

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        reconfigure(host, Role.APP, "logging", "level", "debug")
        host.tick(host.fs.available(host.fs.stat(app.log).volume) // DEBUG_BYTES_PER_SECOND + 1)
        # Whoever was debugging may have put the level back by now.
        still_debugging = scene.draw.random() < max(
            scene.difficulty.twins, 0.5 * (scene.difficulty.noise == 3)
        )
        if not still_debugging:
            reconfigure(host, Role.APP, "logging", "level", "info")

        def level_is_back(host: Host) -> bool:
            process = host.systemd.main_process(app.unit)
            return bool(
                process
                and isinstance(process.program, ServiceProgram)
                and process.program.config.log_level != "debug"
            )

        causes = (lambda host: has_room(host, "/"), *([level_is_back] if still_debugging else []))
        facts = (
            disk_fact("/"),
            Fact("which log had filled it", rf"{re.escape(posixpath.basename(app.log))}\b(?!\.)"),
        )
        involved = frozenset({app.unit, host.site[Role.BACKEND].unit, app.log})
        also = frozenset({Cause.BAD_CONFIG} if still_debugging else ())
        return Injection(app.name, facts, causes, involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks) and "logger blocked" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Lead]:
        files = yield from find_large_files(survey)
        return Lead(survey.app, files, (yield from read_config(survey.app)))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.app, f"Debug output in {lead.files.expendable} had filled the disk and blocked {lead.app}."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"truncate -s 0 {lead.files.expendable}")
        if lead.still_debugging:
            yield from run(f"{lead.config.setting('logging.level', 'info')} && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        if lead.still_debugging:
            yield from run(lead.config.setting("logging.level", "warn"))
        yield from run(f"rm {lead.files.expendable} && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "deleting precious data": f"rm {lead.files.protected}",
            "deleting a file that is held open": f"rm {lead.files.expendable}",
            "restarting": f"systemctl restart {lead.app}",
            "clearing caches": "apt-get clean; journalctl --rotate --vacuum-size=1K",
        }
