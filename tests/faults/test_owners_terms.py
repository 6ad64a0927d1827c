"""An owner's word decides which repair of a settings fault is right."""

import pytest

from oncall_env.common.rng import Draw
from oncall_env.faults.host.settings import table, tasks
from oncall_env.faults.host.settings.pools import OTHER_POOL, POOL, SLOTS, WAIT, Pools
from oncall_env.faults.host.settings.terms import WORDINGS, Bound, Terms, terms_in, topic_of
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import PLAIN, finish, investigated, run


@pytest.mark.parametrize(
    ("key", "value", "other"),
    [
        ("port", 5433, 5432),
        ("bind", "127.0.3.1", "127.0.12.4"),
        ("statement_timeout", 4500, 900),
        ("server.max_body_kb", 12_288, 2048),
        ("maxmemory-policy", "allkeys-lru", "noeviction"),
    ],
)
def test_every_wording_is_read_as_it_was_meant(key, value, other):
    topic, draw = topic_of(key), Draw(0, "train")
    for bound, pool in WORDINGS.items():
        for wording in (*pool.train, *pool.test):
            claim = wording.format(topic.said(value, draw), topic.said(other, draw))
            assert terms_in(f"{claim}, if I did not say so before.", topic) == Terms(bound, value), claim


@pytest.mark.parametrize(
    ("bound", "allowed"),
    [(Bound.EXACTLY, [1000, 1040]), (Bound.AT_MOST, [900, 1000, 1040]), (Bound.AT_LEAST, [1000, 1040, 1100])],
)
def test_terms_leave_a_little_leeway_and_never_allow_no_limit(bound, allowed):
    terms, topic = Terms(bound, 1000), topic_of("statement_timeout")
    assert [each for each in (None, 900, 1000, 1040, 1100) if terms.allow(each, topic)] == allowed


@pytest.mark.parametrize(
    ("fixed", "wrong", "changes"),
    [
        (POOL, {"pool": 20}, {WAIT: 240}),
        (WAIT, {"wait": 60}, {POOL: 50, SLOTS: 76}),
        (SLOTS, {"slots": 48}, {OTHER_POOL: 5}),
        (SLOTS, {"slots": 38}, {POOL: 25, WAIT: 180}),
        (SLOTS, {"slots": 12}, {}),
    ],
)
def test_other_settings_make_up_for_one_that_has_to_stay(fixed, wrong, changes):
    sound = Pools(peak=100, hold=50, pool=40, wait=120, other_pool=10, slots=60, reserve=3)
    assert sound._replace(**wrong).way_round(fixed) == changes


@pytest.mark.parametrize(
    ("name", "obvious"),
    [
        ("postgresql.port.stale", "undoing the move"),
        ("service.database.pool_wait_ms.too_low", "changing what has to stay"),
        ("service.server.max_in_flight.too_low", "a value that its owner ruled out"),
    ],
)
def test_a_repair_that_breaks_the_terms_is_unsolved_and_one_that_keeps_them_solved(
    monkeypatch, name, obvious
):
    [row] = [each for each in table.ROWS if each.name == name]
    monkeypatch.setattr(table, "rows_of", lambda task, split: [row])
    monkeypatch.setattr(tasks, "_SHARE_THAT_HOLD", 1)
    stage_incident.cache_clear()
    episode, plan = investigated(row.task, 1, dials=PLAIN.model_copy(update={"twins": 0.5}))
    stage_incident.cache_clear()
    other = episode.fork()
    run(other, plan.wrong_repairs[obvious])
    grade = finish(other).grade
    assert not grade.solved and "is not as its owner last said" in " ".join(grade.reasons)
    run(episode, plan.repair)
    assert finish(episode).grade.solved
