import json
import shutil
from itertools import combinations

import pytest

from oncall_env.agents.baselines import restarter
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.markdown import read_tables
from oncall_env.server.web import picture
from oncall_env.server.web.game import Game
from oncall_env.server.web.results import RESULTS, results_in
from tests.playing import start


@pytest.mark.parametrize("task_id", ["host", "cluster", "hard"])
def test_every_service_is_drawn_below_its_callers_and_none_overlap(task_id):
    for seed in range(8):
        episode = start(task_id, seed, difficulty=seed % 4)
        drawing = picture.draw(episode.vitals())
        assert drawing.boxes.keys() == {"users", *episode.observation.available_services}
        assert all(caller.y < callee.y for caller, callee in drawing.arrows)
        for one, other in combinations(drawing.boxes.values(), 2):
            assert one.y != other.y or abs(one.x - other.x) >= picture.BOX_WIDTH


@pytest.mark.parametrize("task_id", ["cascade", "slow_leak", "hard"])
def test_the_restarter_plays_every_kind_to_its_end_and_fails(task_id):
    game = Game(Setup(task_id=task_id, seed=0))
    assert len(list(game.played_by(restarter))) == len(game.steps) > 1
    assert not game.seen.grade.solved
    assert task_id == "cascade" or not any(step.exit_code for step in game.steps)


def test_the_results_show_every_benchmarks_figure():
    (table,) = read_tables((RESULTS / "benchmarks.md").read_text())
    page = results_in(RESULTS)
    assert table
    assert all(f"<td>{row['Figure']}</td></tr>" in page for row in table)


def test_the_results_draw_a_curve_for_each_stage_of_training(tmp_path):
    for name in ("audit.md", "benchmarks.md"):
        shutil.copy(RESULTS / name, tmp_path)
    assert "No training run" in results_in(tmp_path)
    (tmp_path / "training/grpo").mkdir(parents=True)
    steps = [{"step": 1, "loss": 0, "reward": 0.25}, {"step": 2, "loss": 0, "reward": 0.75}]
    (tmp_path / "training/grpo/metrics.jsonl").write_text("\n".join(map(json.dumps, steps)))
    page = results_in(tmp_path)
    assert "GRPO reward <b>0.75</b>" in page
    assert 'points="50.0,30.0 100.0,10.0' in page
