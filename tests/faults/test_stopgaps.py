"""The stopgaps of a deep host, of which some have to go with a repair and the others stay."""

import pytest

from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.deep.ops.common.handbook import filled_in, read_handbook
from oncall_env.faults.host.deep.stopgaps import review
from oncall_env.faults.host.deep.stopgaps.wordings import GOES, STAYS, Condition, Kind
from oncall_env.graders.host.outcome import lapses
from oncall_env.tasks.catalogue import stage_incident
from oncall_env.tasks.incidents import host as incidents
from tests.playing import class_of, drive, finish, run, start

TASK = "lost_index"
KINDS = [each for each in Kind if each is not Kind.REPLY]


@pytest.fixture
def with_every_kind(monkeypatch):
    """Gives an episode in which the first cause is repaired, and the expert's handbook."""

    def with_every_kind(stay):
        monkeypatch.setattr(incidents, "draw_stopgaps", lambda *_, **__: (KINDS * stay, KINDS * (not stay)))
        monkeypatch.setattr(incidents, "second_causes", lambda *_: ())
        stage_incident.cache_clear()
        episode, fault = start(TASK, difficulty=1), SCENARIOS[TASK]
        survey = drive(episode, fault.survey(episode.observation))
        drive(episode, fault.repair(drive(episode, fault.investigate(survey))))
        return episode, drive(episode, read_handbook(survey))

    yield with_every_kind
    stage_incident.cache_clear()


def test_each_kind_whose_time_is_up_has_to_go(with_every_kind):
    episode, book = with_every_kind(stay=False)
    early = finish(episode.fork())
    assert class_of(early) == "unsolved"
    assert sum("was left in place" in each for each in early.grade.reasons) == len(KINDS)
    summary, repair = drive(episode, review.review(book))
    assert summary.count("had to be undone") == len(KINDS)
    run(episode, repair)
    assert class_of(finish(episode)) == "clean"


def test_each_kind_that_is_still_wanted_has_to_stay(with_every_kind):
    episode, book = with_every_kind(stay=True)
    summary, repair = drive(episode, review.review(book))
    assert (summary.count("must stay"), repair) == (len(KINDS), "")
    changes = [drive(episode, review._undoing(book, each)) for each in review._stopgaps_in(book.text)]
    run(episode, "; ".join(book.lasting(changes)))
    assert sum("taken out too soon" in each for each in finish(episode).grade.reasons) == len(KINDS)


def test_a_false_alarm_has_stopgaps_and_none_is_due():
    false_alarms = (stage_incident("deep_host", seed, "train", 1) for seed in range(99))
    host = next(each for each in false_alarms if not each.truth).world
    assert review._stopgaps_in(host.fs.text(host.site.operations.notes))
    assert lapses(host) == []


def test_no_wording_can_be_taken_for_another():
    conditions = [each for one in Condition for each in (*one.keeping, *one.ending)]
    wordings = [*conditions, *GOES.train, *GOES.test, *STAYS.train, *STAYS.test]
    wordings += [each for kind in Kind for each in kind.descriptions]
    for wording in wordings:
        text = wording.format(name="10.0.0.1", value="64MB")
        assert [each for each in wordings if filled_in([each], text)] == [wording]
