"""What owners say can always be read rightly, and not by any one word."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.protocol import Dials
from oncall_env.common.rng import Streams
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.host.programs.jobs import Job
from oncall_env.host.provision import statements
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import SPLITS, drive, start


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("seed", range(2))
def test_each_jobs_and_files_standing_can_be_found(seed, split):
    host = stage_incident("cron_hog", seed, split, 3, dials=Dials(twins=1)).world
    site, notes = host.site, host.fs.text(host.site.handover)
    jobs = {each.program.name: each.pid for each in host.processes if isinstance(each.program, Job)}
    files = [*site.precious[-3:], *(service.log for service in site.own.values())]
    places = [*places_of_jobs(notes), *(f"{path.rpartition('/')[0]}/README*" for path in files)]
    episode = start("cron_hog", seed, split=split, difficulty=3, dials=Dials(twins=1))
    kept = drive(episode, read_records(notes, [*jobs, *files], places)).kept
    assert kept == {*site.precious[-3:], *(name for name, pid in jobs.items() if pid in site.approved_jobs)}


@pytest.mark.parametrize("split", SPLITS)
def test_every_wording_is_read_as_it_was_meant(split):
    host = stage_incident("false_alarm", 0, split, 1, dials=Dials(twins=1)).world.fork()
    draw, shell = Streams(0, split).named("test"), open_shell(host)
    terminal = SimpleNamespace(step=lambda action: shell.run(action.command))
    meant = {f"/subject-{number:03}": draw.random() < 0.5 for number in range(150)}
    for subject, keep in meant.items():
        statements.declare(host, draw, subject, draw.choice(list(statements.Kind)), keep=keep)
    notes, subjects = host.fs.text(host.site.handover), list(meant)
    kept = (drive(terminal, read_records(notes, subjects[n::10])).kept for n in range(10))
    assert set().union(*kept) == {subject for subject, keep in meant.items() if keep}


def remarks(kind):
    pool = statements.REMARKS[kind]
    return [*pool.train, *pool.test]


def test_each_remark_has_one_meaning_and_is_safe_in_a_unit_or_a_crontab():
    every = [remark for kind in statements.Kind for pair in remarks(kind) for remark in pair]
    assert len(every) == len(set(every))
    assert [
        each
        for each in every
        if not re.fullmatch(r"([\w ,.;:!?'()-]* )?{}([ ,.;:!?][\w ,.;:!?'()-]*)?", each)
    ] == []


def test_no_word_settles_a_remark():
    kept, spared = (
        Counter(word for remark in side for word in set(re.findall(r"[a-z']+", remark.lower())))
        for side in zip(*remarks(statements.Kind.JOB), strict=True)
    )
    common = {word: count for word, count in (kept + spared).items() if count > 45}
    assert len(common) > 20
    assert [word for word, count in common.items() if not 0.25 < kept[word] / count < 0.75] == []
