"""Installs the example of docs/writing-a-fault.md as a package would, and uses it."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from oncall_env.faults.fault import Scenario
from tests.playing import finish, start

PAGE = (Path(__file__).parents[2] / "docs/writing-a-fault.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def plugin():
    return block("python plugin")


@pytest.fixture
def oncall_env(plugin, tmp_path):
    ((group, points),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    ((name, module),) = points.items()
    (tmp_path / f"{module}.py").write_text(plugin)
    metadata = tmp_path / f"{name}-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}\n")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}

    def run(*arguments):
        command = [sys.executable, "-m", "oncall_env", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_the_expert_solves_it_and_the_mix_leaves_it_out(oncall_env, tmp_path):
    oncall_env(
        "eval", "--agent", "expert", "--tasks", "unknown_log_level,host", "--seeds", "0-9", "--out", "out"
    )
    episodes = [json.loads(line) for line in (tmp_path / "out/episodes.jsonl").read_text().splitlines()]
    assert [episode["task_score"] for episode in episodes] == [1] * 20
    mixed = [(episode["seed"], episode["grade"]["task_id"]) for episode in episodes[10:]]
    assert mixed == [(seed, finish(start("host", seed)).grade.task_id) for seed in range(10)]


@pytest.mark.parametrize("plugin", [Path(__file__).with_name("plugin_0_1_0.txt").read_text()], ids=["0.1.0"])
def test_the_plugin_of_an_earlier_guide_still_works(oncall_env, tmp_path):
    oncall_env("eval", "--agent", "expert", "--tasks", "unknown_log_level", "--seeds", "0-1", "--out", "out")
    episodes = [json.loads(line) for line in (tmp_path / "out/episodes.jsonl").read_text().splitlines()]
    assert [episode["task_score"] for episode in episodes] == [1, 1]


def test_it_passes_the_audit(oncall_env):
    assert "Breaches: 0." in oncall_env(
        "audit", "--tasks", "unknown_log_level", "--seeds", "0", "--jobs", "1"
    )


def test_a_taken_id_is_refused():
    with pytest.raises(ValueError, match="is taken"):
        type("Twin", (Scenario,), {"task_id": "disk_full"})
