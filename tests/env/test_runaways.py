"""Every runaway is answered, and leaves an episode that can be played on and graded."""

import pytest

from benchmarks.runaways import CASES
from tests.playing import finish, run, start
from tests.sweeps import long_unless


@pytest.mark.parametrize(
    ("task_id", "command"),
    [long_unless(n % 6 == 0, task, line, id=f"{task}: {name}") for n, (task, name, line) in enumerate(CASES)],
)
def test_the_episode_survives(task_id, command):
    episode = start(task_id, seed=1)
    assert run(episode, command).model_dump_json()
    assert run(episode, "echo alive").output == "alive\n"
    assert 0 <= finish(episode).task_score <= 1
