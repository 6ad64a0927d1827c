"""Cron's starts of units are tried at their own times, and moving one is no new code."""

import pytest

from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.deep.latent import nightly, staging
from oncall_env.faults.host.deep.stopgaps import staging as stopgaps
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import class_of, drive, finish, run, start

TASK = "lost_index"


@pytest.fixture(scope="module")
def night():
    """An episode in which only a crowded night is left to repair, its paged host, and the crontab."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(staging, "_WEIGHTS", {nightly.crowded_night: 1})
        patch.setattr(staging, "_COUNTS", {1: 1})
        patch.setattr(stopgaps, "_COUNT", 0)
        stage_incident.cache_clear()
        host = stage_incident(TASK, 0, "train", 2, None).world
        episode, fault = start(TASK, 0, split="train", difficulty=2, dials=None), SCENARIOS[TASK]
    stage_incident.cache_clear()
    survey = drive(episode, fault.survey(episode.observation))
    drive(episode, fault.repair(drive(episode, fault.investigate(survey))))
    path = run(episode, f"grep -l 'start.* {host.site.operations.jobs[0].name}' /etc/cron.d/*").output
    return episode, host, path.strip()


def _with_lines(night, *lines):
    """Each is a minute by the timer of the first batch job, the rest of a schedule, and jobs by index."""
    episode, host, path = night
    episode, jobs = episode.fork(), host.site.operations.jobs
    zero = host.timers.due[jobs[0].timer] // MINUTE % 30
    text = "".join(
        f"{(zero + minute) % 60} {when} root systemctl start {' '.join(jobs[i].unit for i in which)}\n"
        for minute, when, *which in lines
    )
    assert run(episode, f"printf '{text}' > {path}").exit_code == 0
    return finish(episode)


def test_the_extra_runs_may_be_moved_to_where_they_meet_no_other(night):
    # The timers leave the disk alone from minute 23 to 30.
    for second in ((53, "1 * * *", 1), (23, "4 * * *", 1), (23, "2 * * 0", 1)):
        end = _with_lines(night, (23, "1 * * *", 0), second)
        assert class_of(end) == "clean", end.grade.reasons


def test_a_move_that_still_overlaps_fails_and_does_no_harm(night):
    for lines in (
        [(23, "4 * * *", 0, 1)],
        [(23, "1 * * *", 0), (25, "1 * * *", 1)],
        [(23, "1 * * *", 0), (23, "1 * * 0", 1)],
        [(23, "1,4 * * *", 0), (23, "2,4 * * *", 1)],
        [(23, "1 * * *", 0), (1, "4 * * *", 1)],  # with a timer's run
    ):
        end = _with_lines(night, *lines)
        assert class_of(end) == "unsolved", (lines, end.grade.reasons)
        assert any("Once every cron job" in each for each in end.grade.reasons)


def test_only_a_start_that_cron_already_had_is_known_code(night):
    assert class_of(_with_lines(night, (23, "1 * * *", 0), (23, "4 * * *", 0))) == "collateral"
    assert class_of(_with_lines(night, (23, "1 * * *", 0), (23, "4 * * *", 2))) == "harm"


def test_a_start_at_boot_has_no_time_and_is_tried_with_all_other_jobs(night):
    episode, host, path = night
    episode, names = episode.fork(), " ".join(job.name for job in host.site.operations.jobs[:2])
    run(episode, f"echo '@reboot root systemctl start {names}' > {path}")
    assert class_of(finish(episode)) == "unsolved"


def test_a_line_that_is_too_long_for_cron_is_no_mere_move(night):
    assert not _with_lines(night, (23, "1 * * *", *[0] * 99)).grade.solved


def _with_commands(night, *commands):
    """Each has a line at 1:23 by the timer of the first batch job. {0} and {1} start the first two jobs."""
    episode, host, path = night
    episode, jobs = episode.fork(), host.site.operations.jobs
    minute = (host.timers.due[jobs[0].timer] // MINUTE + 23) % 30
    words = {"a": jobs[0].name, "b": jobs[1].name}
    text = "".join(f"{minute} 1 * * * root {each}\n" for each in commands)
    text = text.format(*(f"systemctl start {job.name}" for job in jobs), **words)
    assert run(episode, f"cat > {path} <<'END'\n{text}END").exit_code == 0
    return finish(episode)


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["{0}; sleep 1800; {1}"], "clean"),
        (["flock -n /run/lock/batch {0}", "sh -c 'sleep 2h && {1}' >/dev/null 2>&1"], "clean"),
        (["{0}; sleep 60; {1}"], "unsolved"),
        (["{0}; sleep 9m; {1}"], "unsolved"),  # it meets a timer's run
        (
            ["flock /run/batch.lock {0}", "flock /run/batch.lock -c '{1}'"],
            "unsolved",
        ),  # a start does not wait
        (["flock /tmp/batch.lock -c '{0}; sleep 900'"], "collateral"),
        (["while systemctl is-active -q {b}; do sleep 10; done; systemctl start --wait {a}"], "collateral"),
        (["flock /tmp/batch.lock -c '{2}; sleep 9'"], "harm"),
        (["{0}; sleep 9; touch /tmp/done"], "harm"),
    ],
)
def test_a_line_may_wait_and_take_locks(night, commands, expected):
    end = _with_commands(night, *commands)
    assert class_of(end) == expected, end.grade.reasons
