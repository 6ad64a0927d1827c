"""Every runaway is answered, and leaves an episode that can be played on and graded."""

import pytest

from benchmarks.runaways import CASES
from tests.playing import finish, run, start
from tests.sweeps import sampled


@pytest.mark.parametrize("case", sampled(CASES, 6), ids=lambda case: f"{case[0]}: {case[1]}")
def test_the_episode_survives(case):
    task_id, _, command = case
    episode = start(task_id, seed=1)
    assert run(episode, command).model_dump_json()
    assert run(episode, "echo alive").output == "alive\n"
    assert 0 <= finish(episode).task_score <= 1
