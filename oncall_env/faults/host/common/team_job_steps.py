"""How the expert finds the team's cron job that caused a fault, and keeps it from doing so again."""

import re
from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, TypeVar

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.records import read_records
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.provision.team_jobs import CRONTABS, IF_PRESENT, REPORTS

_Fault = TypeVar("_Fault")


class GuiltyJob(NamedTuple):
    name: str
    flag: str
    is_needed: bool

    def added_to(self, plan: Plan) -> Plan:
        """The plan, with the job stopped as the notes ask."""
        path = f"{CRONTABS}/{self.name}"
        stop, other = f"sed -i 's/^/#/' {path}", f"rm {path} {self.flag}"
        wrong = {"leaving the job": plan.repair}
        if self.is_needed:
            stop, other = f"rm {self.flag}", f"mv {self.flag} /root/"
            wrong["unscheduling a job that is needed"] = f"rm {path}; {plan.repair}"
        word = "needs it, so only its flag goes" if self.is_needed else "has given it up, so it leaves cron"
        return Plan(
            plan.culprit,
            f"{plan.summary} The cron job {self.name} did that, and would again. Its owner {word}.",
            f"{stop}; {plan.repair}",
            f"{other}; {plan.other_repair}",
            {name: f"{stop}; {repair}" for name, repair in plan.wrong_repairs.items()} | wrong,
        )


def _has_form(forms: tuple[str, ...], script: str) -> bool:
    patterns = (re.escape(form.format("\0", "\1")) for form in forms)
    return any(re.search(each.replace("\0", r"\S+").replace("\1", ".*"), script) for each in patterns)


def find_guilty_job(survey: Survey) -> Play[GuiltyJob | None]:
    """The one that changes something, and that its flag lets run."""
    if not survey.has_team_jobs:
        return None
    jobs = re.findall(r"(?m)/([\w-]+):\d.* root \w+=(\S+); (.*)", (yield from run(f"grep -r . {CRONTABS}")))
    suspects = {
        flag: name
        for name, flag, script in jobs
        if _has_form(IF_PRESENT, script) and not _has_form(REPORTS, script)
    }
    if not suspects:
        return None
    listing = yield from run(f"ls -l {min(suspects).rpartition('/')[0]}")
    for flag, name in suspects.items():
        if flag.rpartition("/")[2] in listing:
            records = yield from read_records((yield from read_notes(survey)), [name])
            return GuiltyJob(name, flag, name in records.kept)
    return None


def for_good(investigate: Callable[[_Fault, Survey], Play[Plan]]) -> Callable[[_Fault, Survey], Play[Plan]]:
    """For the `investigate` of a fault that a team's job can cause: look for that job too."""

    @wraps(investigate)
    def with_the_job(self: _Fault, survey: Survey) -> Play[Plan]:
        plan = yield from investigate(self, survey)
        job = yield from find_guilty_job(survey)
        return job.added_to(plan) if job else plan

    return with_the_job
