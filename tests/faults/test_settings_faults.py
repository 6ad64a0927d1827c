"""Every row of the table of settings faults breaks some host, and the expert mends it there."""

import re

import pytest

from oncall_env.agents.expert import expert
from oncall_env.faults.fault import SCENARIOS
from oncall_env.faults.host.settings import spoiling, table, wrong_values
from oncall_env.faults.host.settings.expert import refusals
from oncall_env.faults.host.settings.sheets import ServiceSheet
from oncall_env.faults.host.settings.table import HELD_OUT, ROWS, rows_of
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.programs.service.dialects import Dialect
from oncall_env.host.programs.service.formats import format_of
from oncall_env.tasks.catalogue import stage_incident
from tests.faults.test_every_fault import MISTYPED
from tests.playing import PLAIN, drive, finish, investigated, run, setups, start
from tests.sweeps import sampled

TASKS = sorted({row.task for row in ROWS})
BY_NAME = {row.name: row for row in ROWS}


@pytest.fixture
def only(monkeypatch):
    """Has a row's task draw that row alone, and returns the first setup that it fits."""

    def setup_for(row):
        monkeypatch.setattr(table, "rows_of", lambda task, split: [row])
        first = ROWS.index(row)
        for setup in setups(range(first, first + 200)):
            try:
                start(row.task, **setup)
            except Unfit:
                continue
            return setup
        pytest.fail(f"{row.name} fits no host")

    stage_incident.cache_clear()
    yield setup_for
    stage_incident.cache_clear()


def test_there_are_many_distinct_rows_and_a_fifth_are_held_out():
    assert len(BY_NAME) == len(ROWS) >= 120
    seen = {
        split: {row for task in TASKS for row in rows_of(task, split)}
        for split in ("train", "validation", "test")
    }
    assert seen["test"] == set(ROWS) and seen["train"] == seen["validation"] == set(ROWS) - HELD_OUT
    assert round(len(ROWS) / len(HELD_OUT)) == 5


def test_they_are_about_two_fifths_of_a_hosts_single_faults():
    weights = {
        name: each.weight for name, each in SCENARIOS.items() if each.tier == "host" and each.is_built_in
    }
    assert 0.35 < sum(weights[task] for task in TASKS) / sum(weights.values()) < 0.45


@pytest.mark.parametrize("name", sampled(list(BY_NAME), 12))
def test_the_expert_mends_a_row_and_the_truth_names_it(only, name):
    row = BY_NAME[name]
    episode = start(row.task, **(setup := only(row)))
    drive(episode, expert(episode.observation))
    end = episode.observation
    assert end.task_score == 1, (setup, end.grade.reasons)
    assert [each.fault for each in end.grade.truth] == [name]


@pytest.mark.parametrize("name", sampled(list(BY_NAME), 25))
def test_another_repair_of_a_row_passes_and_the_wrong_ones_fail(only, name):
    row = BY_NAME[name]
    episode, plan = investigated(row.task, **(setup := only(row)))
    for label, repair in {"": plan.other_repair, **plan.wrong_repairs}.items():
        attempt = episode.fork()
        assert not re.search(MISTYPED, output := run(attempt, repair).output, re.MULTILINE), (label, output)
        end = finish(attempt)
        assert end.task_score <= 0.3 if label else end.grade.solved, (label, setup, end.grade.reasons)


def test_a_credential_that_the_fault_has_a_server_refuse_is_no_harm_of_the_agents(only):
    row = BY_NAME["pg_hba.rule.missing"]
    end = finish(start(row.task, **only(row)))
    assert (end.grade.solved, end.grade.harmed) == (False, False)


def test_undoing_a_slip_is_not_enough_where_the_number_was_changed_too(only, monkeypatch):
    monkeypatch.setattr(spoiling, "_SHARE_ONLY_SLIPPED", 0)
    monkeypatch.setattr(wrong_values, "share_of_the_need", lambda draw: 0.5)
    row = BY_NAME["service.database.query_timeout_ms.invalid"]
    setup = only(row) | {"dials": PLAIN.model_copy(update={"twins": 0.5})}
    episode, plan = investigated(row.task, **setup)
    undone = episode.fork()
    survey = drive(undone, SCENARIOS[row.task].survey(start(row.task, **setup).observation))
    monkeypatch.setattr(refusals, "MEASURED", ())
    run(undone, drive(undone, SCENARIOS[row.task].investigate(survey)).repair)
    assert "/export" in " ".join(finish(undone).grade.reasons)
    run(episode, plan.repair)
    assert finish(episode).grade.solved


@pytest.mark.parametrize("path", ["/etc/a.ini", "/etc/a.json"])
def test_a_mistyped_key_keeps_its_number_as_it_was_written(path):
    form = Dialect(format_of(path), {"database": "db", "database.pool_wait_ms": "db.lease_timeout_s"})
    sheet = ServiceSheet({path: form.dump({"database.pool_wait_ms": 42})}, form)
    typo = sheet.as_unknown("database.pool_wait_ms").replace("lease_", "lease")
    mistyped = sheet.renamed("database.pool_wait_ms", typo)
    assert "0.042" in mistyped.texts[path]
    assert mistyped.renamed(typo, "database.pool_wait_ms") == sheet
