import pytest

from tests.integrations.comparing import evaluated, example, only_episode, run_bash


def test_an_endpoint(model):
    reference, _ = evaluated(model, "tools")
    run_bash(example("An endpoint", model))
    assert only_episode("runs/mine").steps == reference.steps


def test_a_loop_of_ones_own_sends_and_records_what_eval_does(model, capsys):
    reference, requests = evaluated(model, "tools")
    capsys.readouterr()
    exec(example("Your own loop", model), {})
    assert float(capsys.readouterr().out) == reference.task_score
    assert model.requests == [request | {"model": "my-model"} for request in requests]
    own = {"agent", "settings"}
    assert only_episode("runs/loop").model_dump(exclude=own) == reference.model_dump(exclude=own)


def test_skyrl(model):
    skyrl_gym = pytest.importorskip("skyrl_gym")
    reference, requests = evaluated(model, "text")
    exec(example("SkyRL"), {})
    env = skyrl_gym.make("oncall", env_config={}, extras={"task_id": "disk_full", "seed": 0})
    assert env.init([])[0] == requests[0]["messages"]
    turns = [env.step(reply.text) for reply in reference.replies]
    env.close()
    assert (turns[-1]["done"], sum(turn["reward"] for turn in turns)) == (True, reference.task_score)
