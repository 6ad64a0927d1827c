import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.faults.host.common.staging import disk_fact, fill, has_room, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import read_notes, subject_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host.provision.adhoc import ONE_OFF, start_job
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.bystander_jobs import quiet_job
from oncall_env.host.site import Role

_SYSLOG = "/var/log/syslog"


class DeletedOpenFile(PlannedFault):
    """A disk is full of a log that was deleted while a process still holds it open."""

    task_id = "deleted_open_file"
    cause = Cause.DISK_FULL
    pages = (Page.ERRORS, Page.TIMEOUTS)
    needs = ANY_HOST
    commands = 26
    weight = 5

    def inject(self, scene: Scene) -> Injection:
        host, draw = scene.host, scene.draw
        if scene.page is Page.TIMEOUTS:
            disk, log, culprit, pid = "/", _SYSLOG, "rsyslog", host.systemd.state("rsyslog.service").pid
        else:
            job = start_job(host, draw, quiet_job(draw), draw.choice(ONE_OFF))
            disk, log, culprit, pid = host.site.data_mount, job.job.log, job.job.name, job.pid
        fill(host, log)
        host.fs.remove(log)
        let_dependants_give_up(host)
        facts = (disk_fact(disk), Fact("which deleted file was still open", rf"{re.escape(log)} \(deleted\)"))
        involved = units_of(host, Role.APP, Role.DATABASE) | {host.processes[pid].unit}
        return Injection(culprit, facts, (lambda now: has_room(now, disk),), involved)

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks)

    def investigate(self, survey: Survey) -> Play[Plan]:
        rows = [
            row.split()
            for row in re.findall(r"^(\S+ +\d+ .*) \(deleted\)", (yield from run("lsof +L1")), re.M)
        ]
        rows = [each for each in rows if each[6] != "0"]  # real gunicorn holds some empty ones
        require(rows)
        notes = yield from read_notes(survey)
        if row := next((each for each in rows if each[0] == "rsyslogd"), None):
            culprit, release = "rsyslog", "systemctl restart rsyslog"
        else:
            require(survey.full_disks != ("/",))
            jobs = {subject_of(each[-1]): each for each in rows}
            kept = (yield from read_records(notes, list(jobs), places_of_jobs(notes))).kept
            culprit = find(r"(\S+)", " ".join(name for name in jobs if name not in kept))
            row, release = jobs[culprit], f"kill {jobs[culprit][1]}"
        pid, descriptor, path = row[1], row[3].rstrip("rwu"), row[-1]
        largest = f"$(find {survey.full_disks[0]} -xdev -type f -size +10M -exec ls -S {{}} + | head -n 1)"
        return Plan(
            culprit,
            f"{culprit} still held the deleted {path}, which filled the disk.",
            repair=f"{release} && {survey.start_all}" if survey.down else release,
            other_repair=f"truncate -s 0 /proc/{pid}/fd/{descriptor}; {survey.start_all}",
            wrong_repairs={
                "deleting what is large": f"rm {largest}; {survey.start_all}",
                "restarting the victims": f"{survey.start_all}; {survey.restart}",
                "clearing caches": "apt-get clean; journalctl --rotate --vacuum-size=1K",
            },
        )
