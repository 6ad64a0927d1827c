"""The tab of committed results, and of any episode that a visitor opens."""

import json
from pathlib import Path

import gradio as gr

from oncall_env.evaluation.markdown import read_tables
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.server.web.rendering import render
from oncall_env.server.web.widgets import QUIETLY, html, telling_the_visitor

RESULTS = Path(__file__).parents[2] / "results"


def add_results() -> None:
    opener = html(render("opener"), name="opener", script="opener")
    episode = html(name="episode", script="stepper")
    html(results_in(RESULTS), name="results")
    opener.select(_open, None, episode, trigger_mode="always_last", **QUIETLY)


def results_in(directory: Path) -> str:
    audit, benchmarks = (
        read_tables((directory / name).read_text(encoding="utf-8")) for name in ("audit.md", "benchmarks.md")
    )
    curves = dict(map(_curve, sorted(directory.glob("training/*/metrics.jsonl"))))
    return render("results", audit=audit[0], benchmarks=benchmarks, curves=curves)


def _curve(path: Path) -> tuple[str, dict[int, float]]:
    steps = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    name = "reward" if "reward" in steps[0] else "loss"
    return f"{path.parent.name.upper()} {name}", {step["step"]: step[name] for step in steps}


def _open(chosen: gr.EventData) -> str:
    """The browser reads the file, and sends only the chosen line."""
    with telling_the_visitor():
        return render("episode", episode=Transcript.model_validate_json(str(chosen.line), extra="ignore"))
    return ""
