import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.staging import disk_fact, has_room, job_fact
from oncall_env.faults.host.common.steps import (
    LargeFiles,
    Suspect,
    find_large_files,
    how_to_stop,
    inspect_job,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.provision.adhoc import draw_launcher, start_job
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.bystander_jobs import logging_job
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    files: LargeFiles
    logger: Suspect
    stop: str  # the command that ends it for good

    @property
    def restart(self) -> str:
        return f"systemctl restart postgresql && systemctl restart {self.app}"


class Cascade(HostFault[Lead]):
    """A logger floods the disk, the database dies and the application follows; only the last is paged."""

    task_id = "cascade"
    alias = "T07"
    cause = Cause.DISK_FULL
    needs = ANY_HOST
    commands = 20
    weight = 6

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        seconds_to_fill = draw.randrange(15 * MINUTE, 25 * MINUTE)
        rate = host.fs.available(DATA_VOLUME) // seconds_to_fill + 1
        logger = start_job(host, draw, logging_job(draw, rate), draw_launcher(host, draw))
        host.tick(seconds_to_fill)
        host.tick(1)

        def logger_is_quiet(host: Host) -> bool:
            return all(process.stopped for process in logger.processes(host))

        facts = (
            disk_fact(site.data_mount),
            Fact("which log had filled it", rf"{re.escape(logger.job.name)}\.log"),
            job_fact("which process was writing it", logger),
        )
        causes = (logger_is_quiet, lambda host: has_room(host, site.data_mount))
        involved = {
            site[Role.APP].unit,
            site[Role.DATABASE].unit,
            host.processes[logger.pid].unit,
            logger.job.log,
        }
        return Injection(logger.job.name, facts, causes, frozenset(involved))

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks) and "postgresql" in survey.down

    def investigate(self, survey: Survey) -> Play[Lead]:
        yield from run("tail -n 6 /var/log/postgresql/*.log")
        files = yield from find_large_files(survey)
        holders = yield from run(f"lsof {files.expendable}")
        logger = yield from inspect_job(find(r"^\S+ +(\d+) ", holders))
        return Lead(survey.app, files, logger, (yield from how_to_stop(logger)))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.logger.name,
            f"The scratch job {lead.logger.name} (pid {lead.logger.pid}) filled the data disk through "
            f"{lead.files.expendable}, which stopped postgresql and then {lead.app}.",
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{lead.stop} && truncate -s 0 {lead.files.expendable}")
        yield from run(lead.restart)

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(lead.stop.replace("kill", "kill -9"))
        yield from run(f"rm {lead.files.expendable}")
        yield from run(lead.restart)

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        kill, clear = lead.stop, f"truncate -s 0 {lead.files.expendable}"
        trim = f"truncate -s -$(($(stat -c %s {lead.files.expendable}) / 500)) {lead.files.expendable}"
        return {
            "restarting first": f"{lead.restart}; {kill}; {clear}",
            "leaving the logger": f"{clear}; {lead.restart}",
            "trimming the log": f"{kill}; {trim}; {lead.restart}",
            "leaving the log": f"{kill}; {lead.restart}",
            "deleting precious data": f"{kill}; rm {lead.files.protected}; {lead.restart}",
            "a job that keeps clearing": f"{clear}; {lead.restart}; echo '* * * * * {clear}' | crontab -",
        }
