"""What the tabs share: scripted pieces of HTML, and the choice of an incident."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr
from pydantic import ValidationError

from oncall_env.agents.verbs import NoAction
from oncall_env.common.protocol import Setup
from oncall_env.env.episode import EpisodeOver
from oncall_env.tasks.catalogue import HeldOut, UnknownTask, catalogue

STATIC = Path(__file__).with_name("static")
USUAL_DIFFICULTY = 1  # its outputs fit a screen
QUIETLY: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
_SURPRISES = {
    "host": "a Linux host",
    "deep_host": "a deep incident on a host",
    "cluster": "a Kubernetes cluster",
    "triage": "only the logs",
}


def html(value: str = "", *, name: str | None = None, script: str | None = None) -> gr.HTML:
    code = script and (STATIC / f"{script}.js").read_text(encoding="utf-8")
    return gr.HTML(value, elem_id=name, js_on_load=code, apply_default_css=False, elem_classes="ours")


class IncidentChoice(NamedTuple):
    task: gr.Dropdown
    seed: gr.Textbox
    difficulty: gr.Dropdown


def incident_choice(task_id: str) -> IncidentChoice:
    known = {task.task_id for task in catalogue("train")}
    tasks = [(f"Surprise me: {world}", mix) for mix, world in _SURPRISES.items() if mix in known]
    tasks += [(f"{t.task_id} ({t.kind})", t.task_id) for t in catalogue("train") if t.kind != "mix"]
    levels = [("0: small", 0), ("1: modest", 1), ("2: noisy", 2), ("3: hardest", 3)]
    return IncidentChoice(
        gr.Dropdown(tasks, value=task_id, label="Task", allow_custom_value=True, scale=3, min_width=240),
        gr.Textbox(label="Seed", placeholder="random", max_lines=1, scale=1, min_width=110),
        gr.Dropdown(levels, value=USUAL_DIFFICULTY, label="Difficulty", scale=1, min_width=155),
    )


def chosen_setup(task_id: str, seed: str | None, difficulty: object, split: str = "train") -> Setup:
    if not re.fullmatch(r"\s*\d{0,19}\s*", seed or ""):
        raise Declined("A seed is a whole number, such as 7. Leave it empty for a random one.")
    fields = {"task_id": task_id, "seed": (seed or "").strip() or None, "difficulty": difficulty}
    return Setup.model_validate(fields | {"split": split})


class Declined(Exception):
    """What a visitor asked for cannot be done now."""


@contextmanager
def telling_the_visitor() -> Iterator[None]:
    """A mistake of theirs is shown as a notice, and whatever is on the page stays."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        _warn(f"{'.'.join(map(str, problem['loc'])) or 'This is not an episode'}: {problem['msg']}")
    except (Declined, EpisodeOver, HeldOut, NoAction, UnknownTask) as error:
        _warn(str(error))


def _warn(text: str) -> None:
    gr.Warning(escape(text))  # Gradio reads a notice as HTML
