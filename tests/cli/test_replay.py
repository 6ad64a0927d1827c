import json

import pytest

from oncall_env.agents.expert import expert
from oncall_env.cli import main
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.runner import Runner


@pytest.fixture
def episode():
    return json.loads(Runner("expert", expert).run(Setup(task_id="disk_full", seed=1)).line())


@pytest.fixture
def replay(tmp_path, capsys):
    def replay(*episodes):
        path = tmp_path / "episodes.jsonl"
        path.write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
        return main(["replay", str(path)]), "".join(capsys.readouterr())

    return replay


def test_an_honest_transcript_passes(replay, episode):
    assert replay(episode) == (0, "1 of 1 episodes scored the same.\n")


def test_a_changed_score_fails_and_names_the_episode(replay, episode):
    status, report = replay(episode, episode | {"task_score": 0.123})
    assert status == 1
    assert f"disk_full seed 1: recorded score 0.123, replayed {episode['task_score']}" in report


def test_actions_that_stop_short_of_the_end_fail(replay, episode):
    status, report = replay(episode | {"steps": episode["steps"][:-1]})
    assert status == 1
    assert "without a verdict" in report


def test_a_changed_output_is_pointed_out(replay, episode):
    episode["steps"][1]["output"] = "edited"
    status, report = replay(episode)
    assert status == 0
    assert "step 2 is the first to differ" in report


def test_another_version_is_mentioned(replay, episode):
    status, report = replay(episode | {"version": "0.0.1"})
    assert status == 0
    assert "version 0.0.1" in report


def test_episodes_without_a_score_are_skipped_and_prove_nothing(replay, episode):
    failed = episode | {"task_score": None, "grade": None, "error": "EndpointError"}
    assert replay(episode, failed) == (
        0,
        "Skipped for having no score: 1.\n1 of 1 episodes scored the same.\n",
    )
    assert replay(failed)[0] == 2


def test_a_missing_file_is_one_line(tmp_path, capsys):
    assert main(["replay", str(tmp_path / "absent.jsonl")]) == 2
    assert capsys.readouterr().err.count("\n") == 1
