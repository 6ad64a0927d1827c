import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import DAY
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.errors import find_error, has_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.bystanders import session_file, session_name
from oncall_env.host.provision.etckeeper.edits import draw_trace, recorded
from oncall_env.host.provision.innocent_twins import cron
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.provision.surroundings import PRUNING_JOB
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


class InodesExhausted(PlannedFault):
    """Old sessions have used up the data volume's inodes, since the job that prunes them was turned off."""

    task_id = "inodes_exhausted"
    cause = Cause.DISK_FULL
    held_out = True
    needs = ANY_HOST
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, draw, site, fs = scene.host, scene.draw, scene.host.site, scene.host.fs
        text = re.sub(r"(?m)^\d.*\n", lambda line: cron.commented_out(draw, line[0]), fs.text(PRUNING_JOB))
        with recorded(host, age=(off_for := cron.draw_time_off(draw)), trace=draw_trace(host, draw)):
            plant(fs, PRUNING_JOB, text)
        while fs.inodes_used[DATA_VOLUME] < fs.volumes[DATA_VOLUME].inode_limit:
            path = f"{site.sessions}/{session_name(draw)}"
            plant(fs, path, session_file(host, path, host.clock.now - draw.randrange(3 * DAY, off_for)))

        def has_inodes(now: Host) -> bool:
            return now.fs.inodes_used[DATA_VOLUME] < now.fs.volumes[DATA_VOLUME].inode_limit

        facts = (
            Fact("the volume had no inodes left", rf" 0 +100% +{re.escape(site.data_mount)}$"),
            Fact("that the pruning job was off", r"#20 2 \* \* \* .*-mtime \+1"),
        )
        accomplices = frozenset({"cron", posixpath.basename(PRUNING_JOB), "sessions", site.sessions_folder})
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(
            site[Role.APP].name,
            facts,
            (has_inodes,),
            units_of(host, Role.APP),
            accomplices,
            other_causes=also,
        )

    def suspected(self, survey: Survey) -> bool:
        return "session store" in survey.latest_run and has_error(Error.DISK_FULL, survey.latest_run)

    def investigate(self, survey: Survey) -> Play[Plan]:
        folder = posixpath.dirname(find_error(Error.DISK_FULL, survey.latest_run)["path"])
        find(r"(100%)", (yield from run(f"df -i {folder}")))
        yield from read_notes(survey)
        job = find(r"^(\S+):#.*-mtime \+1", (yield from run(f"grep -r {folder} /etc/cron.d")))
        enable, prune = f"sed -i '/-mtime +1/s/^#//' {job}", f"find {folder} -type f -mtime +1 -delete"
        return Plan(
            survey.app,
            f"Old sessions had used up the inodes, because the job in {job} was commented out.",
            repair=f"{enable} && {prune}",
            other_repair=f"{prune}; echo '0 3 * * * find {folder} -type f -mmin +2880 -delete' | crontab -",
            wrong_repairs={
                "pruning once": prune,
                "pruning a few": f"{enable}; rm $(find {folder} -type f -mtime +2 | head -n 9)",
                "deleting live sessions too": f"{enable}; rm {folder}/*",
            },
        )
