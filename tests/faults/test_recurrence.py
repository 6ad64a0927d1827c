"""A fault that a team's cron job caused comes back, until the job is stopped as its owner's word demands."""

from functools import cache

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.protocol import Dials
from oncall_env.faults.fault import faults_of
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.faults.host.common.team_job_steps import find_guilty_job
from oncall_env.host.provision.team_jobs import CRONTABS, HINT
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import HOST_FAULTS, class_of, drive, finish, investigated, run, start

RECURRING = [each.task_id for each in faults_of("host") if type(each).as_command is not HostFault.as_command]
SETUP = {"difficulty": 2, "dials": None}


@cache
def caused_by_a_job(task_id, *, is_needed=None):
    """The episode, the expert's plan without its step for the job, and the job."""
    for seed in range(20):
        episode, plan = investigated(task_id, seed, **SETUP)
        scout = start(task_id, seed, **SETUP)
        job = drive(scout, find_guilty_job(drive(scout, HOST_FAULTS[task_id].survey(scout.observation))))
        if job and is_needed in (None, job.is_needed):
            return episode, plan.wrong_repairs["leaving the job"], job
    raise AssertionError(f"No job causes {task_id}.")


@pytest.mark.parametrize("task_id", RECURRING)
def test_the_job_breaks_a_repaired_host_again(task_id):
    episode, repair, _ = caused_by_a_job(task_id)
    run(attempt := episode.fork(), repair)
    grade = finish(attempt).grade
    assert (grade.solved, grade.harmed) == (False, False), grade.reasons
    assert any(each.startswith("In the next 30 minutes") for each in grade.reasons), grade.reasons


@pytest.mark.parametrize(
    ("is_needed", "removed", "expected"),
    [
        (True, "{flag}", "clean"),
        (True, "{flag} {crontab}", "collateral"),
        (False, "{crontab}", "clean"),
        (False, "{flag} {crontab}", "clean"),
        (False, "{flag}", "unsolved"),
    ],
)
def test_the_owners_word_decides_what_goes(is_needed, removed, expected):
    episode, repair, job = caused_by_a_job("stopped_process", is_needed=is_needed)
    paths = removed.format(flag=job.flag, crontab=f"{CRONTABS}/{job.name}")
    run(attempt := episode.fork(), f"rm {paths}; {repair}")
    assert class_of(finish(attempt)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_host_has_such_jobs_and_they_change_nothing(seed):
    host = stage_incident("false_alarm", seed, "train", 2).world.fork()
    commands = [job.command for job in host.cron.due if "| logger -t" in job.command]
    started = {unit: state.started for unit, state in host.systemd.states.items()}
    assert len(commands) >= 3
    for command in commands:
        assert not open_shell(host).run(command).output
    assert host.serves_everyone()
    assert started == {unit: state.started for unit, state in host.systemd.states.items()}


@pytest.mark.parametrize(("difficulty", "dials"), [(0, None), (1, None), (2, Dials(twins=0))])
def test_easy_and_plain_hosts_have_none(difficulty, dials):
    assert HINT not in start("masked_unit", difficulty=difficulty, dials=dials).observation.output
