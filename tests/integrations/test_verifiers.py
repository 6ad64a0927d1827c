"""It runs where there are only the core distribution, verifiers, pytest and psutil."""

# ruff: noqa: F401, F811 - it imports its fixtures, since pytest may have been given no plugin

import json
import sys
from pathlib import Path

import pytest

pytest.importorskip("verifiers.v1")
sys.path.append(str(Path(__file__).parents[2]))  # for `tests`, however pytest was started

from tests.integrations.comparing import evaluated, example, only_episode, run_bash
from tests.servers import model, scratch


def vf_eval(model, flags=""):
    """The page's command. It must keep every call on loopback, and all files in the working directory."""
    command = example("verifiers", model).strip()
    assert all(
        flag in command for flag in ("--no-push", f"base-url {model.url}", "api-key-var LOCAL_API_KEY")
    )
    run_bash(f"{command} --env.player.runtime.type subprocess --no-rich {flags}", HOME=str(Path.cwd()))
    [file] = Path("outputs").glob("*/traces.jsonl")
    return [trace for line in file.read_text().splitlines() for trace in json.loads(line)["traces"]]


def test_the_example_shows_and_pays_what_eval_does(model):
    reference, requests = evaluated(model, "text")
    [trace] = vf_eval(model)
    assert trace["rewards"]["task_score"]["score"] == reference.task_score
    assert trace["metrics"] == {"solved": 1, "harmed": 0}
    sent, expected = (
        [(m["role"], m["content"]) for m in r[-1]["messages"]] for r in (model.requests, requests)
    )
    assert sent == expected
    transcript = only_episode("runs/verifiers")
    assert (transcript.steps, transcript.replies) == (reference.steps, reference.replies)


def test_a_limit_is_graded_and_an_endpoints_failure_is_not(model):
    model.usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    model.script = [{"content": "rm -rf /var", "finish_reason": "length"}, "uptime", "uptime", 401]
    limited, failed = vf_eval(model, "--env.player.max-turns 2 -r 2 -c 1")
    assert limited["info"]["grade"]["end_reason"] == "out_of_steps"
    assert not limited["info"]["grade"]["harmed"]
    assert failed["errors"] and not failed.get("rewards")


def test_rows_carry_their_seeds_and_by_default_nothing_runs_in_a_hosted_sandbox():
    from verifiers.v1.utils.loaders import env_config_type, load_environment

    taskset = {"id": "oncall-env", "tasks": "easy,cascade", "seeds": 2}
    env = load_environment(env_config_type("oncall-env", "").model_validate({"taskset": taskset}))
    rows = [(task.data.task_id, task.data.seed) for task in env.taskset]
    assert rows == [("easy", 0), ("cascade", 0), ("easy", 1), ("cascade", 1)]
    assert (env.config.player.runtime.type, env.config.agent_harnesses()["player"].id) == (
        "subprocess",
        "oncall-env",
    )
