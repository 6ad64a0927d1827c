import pytest

from oncall_env.common.protocol import Finish, RunCommand
from oncall_env.env.environment import InternalError, NoEpisode, OncallEnvironment
from oncall_env.env.episode import Episode, EpisodeOver
from oncall_env.env.models import OncallAction


@pytest.fixture
def environment():
    environment = OncallEnvironment()
    yield environment
    environment.close()


def test_an_action_may_be_typed_plain_or_a_dict(environment):
    environment.reset(seed=1)
    actions = [OncallAction(command="echo hi"), RunCommand(command="echo hi"), {"command": "echo hi"}]
    assert [environment.step(action).output for action in actions] == ["hi\n"] * 3


def test_the_last_step_pays_the_score(environment):
    environment.reset(seed=1)
    end = environment.step(Finish(verdict="escalate"))
    assert end.done
    assert end.reward == end.task_score
    with pytest.raises(EpisodeOver):
        environment.step({"command": "ls"})


def test_a_closed_environment_neither_steps_nor_resets(environment):
    environment.reset()
    environment.close()
    with pytest.raises(NoEpisode, match="expired"):
        environment.step({"command": "ls"})
    with pytest.raises(NoEpisode, match="expired"):
        environment.reset()


def test_our_own_fault_is_logged_hidden_and_never_graded(environment, monkeypatch, caplog):
    def crash(episode, action):
        raise KeyError("disk_full")

    environment.reset(seed=1)
    with monkeypatch.context() as patch, pytest.raises(InternalError) as failure:
        patch.setattr(Episode, "step", crash)
        environment.step({"command": "ls"})
    assert "disk_full" not in str(failure.value)
    assert "disk_full" in caplog.text
    with pytest.raises(NoEpisode):
        environment.step(Finish(verdict="fixed"))
