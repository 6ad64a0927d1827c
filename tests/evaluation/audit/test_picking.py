import math
from dataclasses import replace
from random import Random

import pytest

from oncall_env.common.protocol import Dials, Setup
from oncall_env.evaluation.audit import rules, run
from oncall_env.evaluation.audit.listings import LISTINGS, Item, suspects
from oncall_env.evaluation.audit.picking import best_pick, tail
from oncall_env.tasks.catalogue import stage_incident

FAULT_FOR = {
    "flag files": "masked_unit",
    "sessions": "lock_chain",
    "Redis keys": "crowded_cache",
    **dict.fromkeys(("jobs", "processes", "cron lines"), "cron_hog"),
    **dict.fromkeys(("firewall rules", "commits"), "firewall_rule"),
    "large files": "cascade",
    "hosts lines": "stale_hosts_entry",
    "drop-ins": "unit_memory_limit",
    "slots": "stuck_wal",
}


def listings(tell=lambda rng: {}):
    rng = Random(0)

    def item(is_guilty):
        attributes = {"size": rng.randrange(3), "name": f"{rng.choice('abc')}-{rng.choice('klmno')}"}
        return Item(is_guilty, attributes | (tell(rng) if is_guilty and rng.random() < 0.5 else {}))

    return [[item(not place) for place in range(rng.randint(2, 6))] for _ in range(200)]


def test_with_equal_chances_the_tail_is_the_binomials():
    expected = sum(math.comb(20, k) * 0.25**k * 0.75 ** (20 - k) for k in range(9, 21))
    assert tail([0.25] * 20, 9) == pytest.approx(expected)
    assert tail([0.5, 0.1], 2) == pytest.approx(0.05)


def test_noise_picks_no_better_than_chance_though_the_culprit_is_listed_first():
    assert best_pick("host", "jobs", listings()).p_value > 0.05


@pytest.mark.parametrize(
    ("tell", "source"),
    [
        (lambda rng: {"size": 3}, "the highest size"),
        (lambda rng: {"size": -1}, "the lowest size"),
        (lambda rng: {"name": f"b-{rng.choice('klmno')}-tmp"}, "a word of the name"),
    ],
)
def test_an_attribute_that_only_leans_toward_the_culprit_is_found(tell, source):
    guess = best_pick("host", "jobs", listings(tell))
    assert (guess.source, guess.p_value < rules.CHANCE) == (source, True)


@pytest.mark.parametrize("kind", LISTINGS)
def test_each_listing_has_a_culprit_beside_bystanders(kind):
    incidents = (stage_incident(FAULT_FOR[kind], seed, "train", 2, Dials(twins=1)) for seed in range(8))
    items = next(filter(None, (suspects(kind, incident) for incident in incidents)))
    assert sum(item.is_guilty for item in items) == 1 < len(items)


def test_a_culprit_that_is_always_the_newest_job_is_a_breach(monkeypatch):
    staged = run.incident_of

    def with_a_new_culprit(setup):
        incident = staged(setup)
        host = incident.world.fork()
        for pid in incident.struck.processes.table.keys() - incident.before.processes.table.keys():
            if pid in host.processes:
                host.processes.update(pid, started=host.clock.now)
        return replace(incident, world=host)

    monkeypatch.setattr(run, "incident_of", with_a_new_culprit)
    monkeypatch.setattr(run, "_guesses", lambda *_: ())
    report = run.Report(version="", seeds=list(range(8)), rows=[], guesses=[], breaches=[])
    run._add_guesses(report, [Setup(task_id="deleted_open_file"), Setup(task_id="cascade")], Setup())
    assert any(
        "the highest time tells the culprit among jobs 100%" in each.problem for each in report.breaches
    )
