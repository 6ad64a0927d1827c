import json
from dataclasses import replace

import pytest

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Finish, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.runs import DirectoryTaken, evaluate
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.evaluation.transports import Transport

SETUPS = [Setup(task_id="disk_full", seed=seed) for seed in range(4)]


class Quitter:
    def __init__(self):
        self.episodes = 0

    def __call__(self, observation):
        self.episodes += 1
        yield Finish(verdict="escalate", summary="désolé")


def test_a_line_holds_format_1(tmp_path):
    evaluate(Runner("expert", expert), SETUPS[:1], tmp_path)
    line = json.loads((tmp_path / "episodes.jsonl").read_bytes())
    assert " ".join(line) == (
        "format version backend agent task_id seed split difficulty spec task_description steps task_score "
        "grade sim_seconds error tokens notes"
    )
    assert list(line["steps"][0]) == ["action", "output", "exit_code", "reward"]
    assert (line["format"], line["error"], line["steps"][-1]["action"]["action_type"]) == (1, None, "finish")
    assert sum(step["reward"] for step in line["steps"]) == pytest.approx(line["task_score"])
    assert line["sim_seconds"] > 0


def test_concurrency_does_not_change_the_file(tmp_path):
    for concurrency in 1, 4:
        evaluate(Runner("expert", expert), SETUPS, tmp_path / str(concurrency), concurrency)
    assert (tmp_path / "1/episodes.jsonl").read_bytes() == (tmp_path / "4/episodes.jsonl").read_bytes()


def test_a_torn_last_line_is_played_again_and_nothing_else_is(tmp_path):
    runner, path = Runner("quitter", Quitter()), tmp_path / "episodes.jsonl"
    evaluate(runner, SETUPS, tmp_path)
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex("é".encode()) + 1])
    evaluate(runner, SETUPS, tmp_path)
    assert path.read_bytes() == whole
    assert runner.agent.episodes == len(SETUPS) + 1


def test_a_run_can_grow(tmp_path):
    runner = Runner("quitter", Quitter())
    evaluate(runner, SETUPS[2:], tmp_path)
    assert [transcript.setup for transcript in evaluate(runner, SETUPS, tmp_path)] == SETUPS
    assert runner.agent.episodes == len(SETUPS)


def test_repeats_are_numbered_and_the_first_is_the_line_of_a_run_without_them(tmp_path):
    runner, path = Runner("quitter", Quitter()), tmp_path / "episodes.jsonl"
    evaluate(runner, SETUPS, tmp_path)
    once = path.read_bytes().splitlines()
    played = evaluate(runner, SETUPS, tmp_path, concurrency=4, repeats=3)
    assert [(each.seed, each.repeat) for each in played] == [(s, r) for s in range(4) for r in range(3)]
    assert read_transcripts(path) == played
    assert path.read_bytes().splitlines()[::3] == once
    assert runner.agent.episodes == 12


def test_only_the_missing_repeats_are_played_again_and_none_is_dropped(tmp_path):
    runner, path = Runner("quitter", Quitter()), tmp_path / "episodes.jsonl"
    evaluate(runner, SETUPS[:2], tmp_path, repeats=3)
    whole = path.read_bytes()
    path.write_bytes(b"".join(whole.splitlines(keepends=True)[index] for index in (5, 0, 2)))
    evaluate(runner, SETUPS[:2], tmp_path, repeats=3)
    assert (path.read_bytes(), runner.agent.episodes) == (whole, 6 + 3)
    with pytest.raises(DirectoryTaken, match="with --repeats 3"):
        evaluate(runner, SETUPS[:2], tmp_path, repeats=2)
    assert path.read_bytes() == whole


def test_an_episode_with_an_error_is_played_again(tmp_path):
    def stops_early(observation):
        yield RunCommand(command="uptime")

    [failed] = evaluate(Runner("agent", stops_early), SETUPS[:1], tmp_path)
    assert (failed.task_score, len(failed.steps)) == (None, 1)
    assert "without a verdict" in failed.error
    [scored] = evaluate(Runner("agent", Quitter()), SETUPS[:1], tmp_path)
    assert scored.error is None
    assert (tmp_path / "episodes.jsonl").read_bytes() == scored.line()


@pytest.mark.parametrize(
    ("runner_changes", "setup_changes"),
    [
        ({"agent_name": "other"}, {}),
        ({"transport": Transport("9.9.9", Episode)}, {}),
        ({}, {"split": "test"}),
        ({}, {"difficulty": 0}),
        ({}, {"task_id": "cascade"}),
    ],
)
def test_another_run_is_kept_out_of_the_directory(tmp_path, runner_changes, setup_changes):
    runner = Runner("quitter", Quitter())
    [first] = evaluate(runner, SETUPS[:1], tmp_path)
    with pytest.raises(DirectoryTaken, match="another run"):
        evaluate(replace(runner, **runner_changes), [SETUPS[0].model_copy(update=setup_changes)], tmp_path)
    assert (tmp_path / "episodes.jsonl").read_bytes() == first.line()


def test_two_runs_cannot_write_at_once(tmp_path):
    runner = Runner("quitter", Quitter())
    with pytest.raises(DirectoryTaken, match="is writing"):
        evaluate(runner, SETUPS, tmp_path, report=lambda _: evaluate(runner, SETUPS, tmp_path))
