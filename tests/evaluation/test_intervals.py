from dataclasses import astuple
from random import Random

import pytest

from oncall_env.evaluation.report import intervals
from oncall_env.evaluation.report.intervals import mean, p_value, paired_difference, rate


def task(ones, size, minus_ones=0):
    return [1] * ones + [-1] * minus_ones + [0] * (size - ones - minus_ones)


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    # The examples of Newcombe, Statistics in Medicine 17 (1998), 857-872.
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_the_rate_of_one_task_has_wilsons_interval(successes, trials, low, high):
    expected = (successes / trials, low, high)
    assert astuple(rate([task(successes, trials)])) == pytest.approx(expected, abs=1e-4)


def test_a_mean_is_two_standard_errors_either_way_within_its_bounds():
    assert astuple(mean([[0, 1] * 49], (0, 1))) == pytest.approx((0.5, 0.4015, 0.5985), abs=1e-4)
    assert astuple(mean([[0] * 8], (0, 1))) == pytest.approx((0, 0, 0.296), abs=1e-3)
    assert astuple(mean([[0.2]], (-1, 1))) == (0.2, -1, 1)


def test_only_the_changed_pairs_tell_two_agents_apart():
    assert p_value([task(9, 50, 1)]) == p_value([task(1, 10, 9)]) == 22 / 1024
    assert p_value([task(0, 5)]) == p_value([task(4, 8, 4)]) == 1
    assert 0 < p_value([task(1200, 2200, 1000)]) < 1e-4
    assert astuple(paired_difference([task(9, 98, 1)])) == pytest.approx((8 / 98, 0.0169, 0.1431), abs=1e-4)
    assert astuple(paired_difference([task(0, 98)])) == pytest.approx((0, -0.0196, 0.0196), abs=1e-4)


@pytest.mark.parametrize(
    ("solved", "tasks", "low", "high"),
    # Jeffreys' interval: the quantiles of Beta(solved + 1/2, tasks - solved + 1/2).
    [(5, 10, 0.2235, 0.7765), (0, 5, 0, 0.3794), (20, 20, 0.8834, 1)],
)
def test_tasks_that_are_all_or_nothing_count_once_each(solved, tasks, low, high):
    sample = [task(100 * (number < solved), 100) for number in range(tasks)]
    assert astuple(rate(sample)) == pytest.approx((solved / tasks, low, high), abs=0.02)


def test_tasks_that_agree_are_no_surer_than_their_incidents():
    assert rate([task(1, 2)] * 30) == rate([task(30, 60)])


def test_an_interval_does_not_depend_on_the_order_of_the_episodes():
    sample = [task(number, 9 + number % 2) for number in range(9)]
    assert rate(sample) == rate([each[::-1] for each in sample[::-1]])


def test_a_change_is_tested_by_the_direction_of_each_task():
    assert p_value([task(size, 40) for size in (40, 15, 30, 6, 17)]) == 2 / 2**5
    assert p_value([task(3, 3), task(2, 3), task(0, 3, 1)]) == 4 / 8
    assert p_value([task(size, 40) for size in range(1, 31)]) < 0.001
    assert p_value([[size * (-1) ** size / 30] for size in range(1, 31)]) > 0.8


@pytest.mark.parametrize(
    ("tasks", "alpha", "beta"), [(2, 0.3, 0.3), (5, 0.3, 0.3), (5, 4, 2), (20, 0.1, 0.9)]
)
def test_an_interval_holds_the_rate_of_all_tasks(monkeypatch, tasks, alpha, beta):
    monkeypatch.setattr(intervals, "_DRAWS", 200)
    rng, held = Random(1), 0
    for _ in range(400):
        skills = [rng.betavariate(alpha, beta) for _ in range(tasks)]
        found = rate([[rng.random() < skill for _ in range(20)] for skill in skills])
        held += found.low <= alpha / (alpha + beta) <= found.high
    assert held / 400 >= 0.9
