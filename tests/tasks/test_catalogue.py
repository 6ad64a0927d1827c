from collections import Counter
from pathlib import Path

import pytest

from oncall_env.common.rng import Streams
from oncall_env.faults.fault import mix_members
from oncall_env.faults.pages import Page
from oncall_env.tasks.catalogue import HeldOut, UnknownTask, catalogue, draw_scenario, find_task, healthy_host
from oncall_env.tasks.listing import markdown_catalogue
from tests.playing import finish, run, start


def test_the_ten_tasks_have_their_aliases_in_order():
    assert [(task.aliases, task.task_id) for task in catalogue()[3:7]] == [
        (("T04",), "false_alarm"), (("T05",), "disk_full"), (("T06",), "memory_hog"), (("T07",), "cascade"),
    ]  # fmt: skip
    assert find_task("t07") is find_task(" CASCADE ")


def test_an_unknown_task_is_answered_with_near_matches():
    with pytest.raises(UnknownTask, match="Did you mean disk_full"):
        find_task("diskfull")


def drawn(split, difficulty=2, mix="host"):
    mix = find_task(mix)
    return Counter(draw_scenario(mix, Streams(seed, split), difficulty).task_id for seed in range(4000))


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(("mix", "tier"), [("host", "host"), ("deep_host", "deep")])
def test_the_mix_draws_every_fault_of_its_split_and_false_alarms_in_fifteen_percent(mix, tier, split):
    counts = drawn(split, mix=mix)
    own = {task.task_id for task in catalogue(split) if (task.kind, task.tier) == ("host", tier)}
    assert set(counts) == {*own, "false_alarm"}
    assert counts["false_alarm"] / 4000 == pytest.approx(0.15, abs=0.015)


@pytest.mark.parametrize(("difficulty", "of_settings", "of_hogs"), [(0, 0.28, 0.07), (2, 0.4, 0.13)])
def test_the_mix_weighs_settings_faults_and_those_that_take_an_owners_word(difficulty, of_settings, of_hogs):
    counts = drawn("train", difficulty)
    real = counts.total() - counts["false_alarm"]
    settings = counts["refused_setting"] + counts["mismatched_setting"] + counts["unfit_limit"]
    hogs = counts["memory_hog"] + counts["cron_hog"] + counts["cascade"]
    assert (settings / real, hogs / real) == pytest.approx((of_settings, of_hogs), abs=0.025)


def test_five_faults_and_three_deep_ones_are_held_out_and_none_of_the_first_ten():
    held_out = [task for task in catalogue() if task.held_out]
    assert [(task.tier, task.aliases) for task in held_out] == [("host", ())] * 5 + [("deep", ())] * 3
    assert len([task for task in catalogue("train") if task.kind == "host"]) > 30
    for split in ("train", "validation"):
        with pytest.raises(HeldOut, match="only in the split test"):
            start(held_out[0].task_id, split=split)


def test_at_difficulty_3_the_mix_joins_faults_and_keeps_some_combinations_for_test():
    in_training, in_test = set(drawn("train", 3)), set(drawn("test", 3))
    assert {name.count("+") for name in in_training - {"false_alarm"}} == {1, 2}
    assert not any(find_task(name).held_out for name in in_training)
    known = {fault for name in in_training for fault in name.split("+")}
    new_pairings = [name for name in in_test if find_task(name).held_out and set(name.split("+")) <= known]
    assert len(new_pairings) > 10


@pytest.mark.parametrize("page", Page)
def test_every_page_has_three_causes_in_training(page):
    assert len([s for s in mix_members("host", "train", false_alarms=False) if page in s.pages]) >= 3


@pytest.mark.parametrize("difficulty", [2, 3])
def test_the_task_and_seed_in_a_grade_give_the_same_incident(difficulty):
    mixed = start("host", seed=None, difficulty=difficulty)
    output = run(mixed, "ps aux; df").output
    grade = finish(mixed).grade
    assert run(start(grade.task_id, grade.seed, difficulty=difficulty), "ps aux; df").output == output


def test_the_catalogue_in_the_docs_is_the_registrys():
    assert (Path(__file__).parents[2] / "docs/catalogue.md").read_text() == markdown_catalogue()


def test_the_same_seed_gives_another_world_in_each_split():
    assert len({healthy_host(7, split).seed for split in ("train", "validation", "test")}) == 3
