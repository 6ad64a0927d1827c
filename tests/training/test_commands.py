"""Whole runs, as people start them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from datasets import Dataset

from oncall_env.cli import main
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.training.recipe import load_recipe

SCRIPTS = Path(__file__).parents[2] / "train"
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
BRIEF = """
model = {model!r}
tasks = ["false_alarm"]
difficulties = [0]
limits = {{ turns = 2, reply_tokens = 4, episode_tokens = 2560 }}
lora = {{ rank = 2 }}
sft = {{ episodes = 2, trainer = {{ max_steps = 2, per_device_train_batch_size = 1 }} }}
grpo = {{ steps = 12, trainer = {{ num_generations = 2, per_device_train_batch_size = 2, save_steps = 2 }} }}
"""


def three_seeds_of(task_id):
    return ["--tasks", task_id, "--seeds", "0-2", "--difficulty", "0"]


def metrics(directory):
    return [json.loads(line) for line in (directory / "metrics.jsonl").read_text().splitlines()]


def assert_plotted(directory):
    for plot in ("reward.png", "reward_by_task.png", "sft/loss.png"):
        assert (directory / plot).read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def brief(tiny_directory, tmp_path):
    (tmp_path / "brief.toml").write_text(BRIEF.format(model=str(tiny_directory)))
    return ["--recipe", str(tmp_path / "brief.toml")]


@pytest.mark.long
def test_the_smoke_recipe_learns_and_leaves_all_that_the_docs_promise(tmp_path):
    out = tmp_path / "smoke"
    command = [sys.executable, SCRIPTS / "grpo.py", "--recipe", "smoke", "--out", out]
    result = subprocess.run(command, capture_output=True, text=True, env=ONE_THREAD)
    assert result.returncode == 0, result.stderr
    assert "Device: " in result.stderr
    warm_start, steps = metrics(out / "sft"), metrics(out)
    assert warm_start[-1]["loss"] < warm_start[0]["loss"] / 5
    assert [step["step"] for step in steps] == [1, 2, 3]
    assert all({"reward", "frac_reward_zero_std", "score/easy"} <= step.keys() for step in steps)
    assert any(step["grad_norm"] > 0 for step in steps)
    assert_plotted(out)
    assert "> read_log" in (out / "sft/before_and_after.md").read_text().partition("## After")[2]

    played = tmp_path / "played"
    agent = ["--agent", "local", "--model", str(out), "--recipe", "smoke"]
    assert main(["eval", *agent, *three_seeds_of("easy"), "--out", str(played)]) == 0
    transcripts = read_transcripts(played / "episodes.jsonl")
    assert [each.agent for each in transcripts] == [f"local:{out}"] * 3
    assert {each.steps[0].action.action_type for each in transcripts} == {"read_log"}
    assert main(["replay", str(played / "episodes.jsonl")]) == 0


def test_a_killed_run_is_taken_up_from_its_last_whole_checkpoint(brief, tmp_path, server_url, capsys):
    out = tmp_path / "out"
    arguments = [*brief, "--out", str(out), "--url", server_url]
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": ONE_THREAD}
    with subprocess.Popen([sys.executable, SCRIPTS / "grpo.py", *arguments], **quietly) as process:
        while process.poll() is None and not list(out.glob("checkpoint-[46]")):
            time.sleep(0.01)
        process.kill()
    earlier = metrics(out)
    assert 2 < len(earlier) < 12
    (out / "checkpoint-99").mkdir()
    (out / "checkpoint-99/trainer_state.json").write_text('{"global_')

    assert main(["train", "grpo", *arguments]) == 2
    assert "add --resume" in capsys.readouterr().err
    for _ in ("to its end", "past its end"):
        assert main(["train", "grpo", *arguments, "--resume"]) == 0
        assert [step["step"] for step in metrics(out)] == list(range(1, 13))
        assert metrics(out)[:2] == earlier[:2]
    assert json.loads((out / "recipe.json").read_text())["model"] == str(out / "sft")
    assert {step["out_of_steps"] for step in metrics(out)} == {1}
    assert_plotted(out)
    assert "## After" in (out / "sft/before_and_after.md").read_text()
    agent = ["--agent", "local", "--model", str(out), *brief]
    assert main(["eval", *agent, *three_seeds_of("false_alarm"), "--out", str(tmp_path / "played")]) == 0


def test_a_local_models_repeats_differ_only_at_a_temperature(brief, tiny_directory, scratch, monkeypatch):
    def replies(out):
        agent = ["--agent", "local", "--model", str(tiny_directory), *brief]
        assert main(["eval", *agent, "--tasks", "easy", "--seeds", "0", "--repeats", "3", "--out", out]) == 0
        played = read_transcripts(scratch / out / "episodes.jsonl")
        assert [each.repeat for each in played] == [0, 1, 2]
        return played[0].agent, len({tuple(reply.text for reply in each.replies) for each in played})

    assert replies("greedy") == (f"local:{tiny_directory}", 1)
    monkeypatch.setenv("ONCALL_TEMPERATURE", "1")
    assert replies("sampled") == (f"local:{tiny_directory}@1", 3)


def test_sft_takes_the_solved_episodes_of_any_file(brief, tmp_path, capsys):
    main(["eval", "--agent", "expert", *three_seeds_of("false_alarm"), "--out", str(tmp_path)])
    file, out = tmp_path / "episodes.jsonl", tmp_path / "out"
    file.write_text(file.read_text().replace('"solved":true', '"solved":false', 1))
    assert main(["train", "sft", *brief, "--episodes", str(file), "--out", str(out)]) == 0
    chats = Dataset.from_parquet(str(out / "dataset/train.parquet"), cache_dir=tmp_path / "cache")
    assert list(chats["seed"]) == [1, 2]
    assert [message["role"] for message in chats[0]["messages"][:3]] == ["system", "user", "assistant"]

    file.write_text(file.read_text().replace('"solved":true', '"solved":false'))
    assert main(["train", "sft", *brief, "--episodes", str(file), "--out", str(tmp_path / "other")]) == 2
    assert "none of the episodes was solved" in capsys.readouterr().err


def test_a_resume_takes_up_the_run_that_was_started_and_no_other(brief, tmp_path, capsys):
    main(["eval", "--agent", "expert", *three_seeds_of("false_alarm"), "--out", str(tmp_path)])
    file, out, recipe = tmp_path / "episodes.jsonl", tmp_path / "out", Path(brief[1])
    file.write_text(file.read_text().replace('"end_reason":"finished"', '"end_reason":"out_of_steps"', 1))
    assert main(["train", "sft", *brief, "--episodes", str(file), "--out", str(out)]) == 0

    resume = [*brief, "--out", str(out), "--resume"]
    recipe.write_text(recipe.read_text().replace("max_steps = 2", "max_steps = 3"))
    assert main(["train", "sft", *resume]) == 0
    chats = Dataset.from_parquet(str(out / "dataset/train.parquet"), cache_dir=tmp_path / "cache")
    assert (list(chats["seed"]), len(metrics(out))) == ([1, 2], 3)
    assert load_recipe(str(out / "recipe.json")) == load_recipe(str(recipe))

    recipe.write_text(recipe.read_text().replace("max_steps = 3", "learning_rate = 1"))
    for arguments, message in [
        (["grpo"], "holds a run of sft"),
        (["sft", "--model", "other"], "began with another --model"),
        (["sft"], "another learning_rate"),
    ]:
        assert main(["train", *arguments, *resume]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", [".", "missing"])
@pytest.mark.parametrize("command", [["eval", "--agent", "local"], ["train", "grpo", "--recipe", "smoke"]])
def test_a_directory_without_a_model_is_refused(command, name, tmp_path, capsys):
    assert main([*command, "--model", str(tmp_path / name), "--out", str(tmp_path / "out")]) == 2
    assert "holds no model" in capsys.readouterr().err
