"""The tab where a visitor takes the page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio as gr

from oncall_env.agents.expert import expert, kind_of
from oncall_env.agents.verbs import USAGE, read_action
from oncall_env.common.protocol import Action, Setup
from oncall_env.evaluation.runner import Runner
from oncall_env.server.web.forms import Forms
from oncall_env.server.web.game import Game
from oncall_env.server.web.rendering import render
from oncall_env.server.web.widgets import (
    QUIETLY,
    USUAL_DIFFICULTY,
    Declined,
    chosen_setup,
    html,
    incident_choice,
    telling_the_visitor,
)

Updates = dict[Any, Any]
_ANSWERED = "() => { document.dispatchEvent(new Event('oncall:answered')) }"


class PlayTab:
    def __init__(self, blocks: gr.Blocks) -> None:
        self._game = gr.State()
        with gr.Row(elem_classes="choice"):
            self._choice = incident_choice("host")
            start = gr.Button("Page me", variant="primary", min_width=120)
        self._page = html(name="page", script="paged")
        self._debrief = html(name="debrief", script="reveal")
        with gr.Row():
            with gr.Column(scale=5, min_width=320, elem_id="terminal"):
                self._screen = html(name="screen", script="screen")
                prompt = html(render("prompt", verbs=USAGE.values()), name="prompt", script="prompt")
            with gr.Column(scale=2, min_width=365):
                hints = gr.Checkbox(label="Show hints: a live picture of the system", container=False)
                self._picture = html(name="picture")
                self._forms = Forms()

        now = [self._game, hints]
        shown = [self._debrief, self._screen, self._picture, self._forms.panel]
        renewed = [
            self._game,
            self._page,
            *shown,
            *self._forms.parts,
            self._choice.task,
            self._choice.difficulty,
        ]
        blocks.load(self._open_link, hints, renewed, **QUIETLY)
        gr.on(
            [start.click, self._choice.seed.submit], self._start, [hints, *self._choice], renewed, **QUIETLY
        )
        hints.input(self._shown, now, shown, trigger_mode="always_last", **QUIETLY)
        prompt.submit(self._type, now, shown, trigger_mode="multiple", **QUIETLY).then(None, js=_ANSWERED)
        for trigger, action, fields in self._forms.all:
            trigger(partial(self._act, action), [*now, *fields], shown, **QUIETLY)

    def _open_link(self, hints: bool, request: gr.Request) -> Updates:
        asked = {
            "difficulty": str(USUAL_DIFFICULTY),
            "split": "train",
            **request.query_params,
        }
        task_id = asked.get("task") or asked.get("task_id") or "host"
        with telling_the_visitor():
            setup = chosen_setup(task_id, asked.get("seed"), asked["difficulty"], asked["split"])
            return self._begun(setup, hints)
        return self._begun(Setup(difficulty=USUAL_DIFFICULTY), hints)

    def _start(self, hints: bool, task_id: str, seed: str | None, difficulty: int) -> Updates:
        with telling_the_visitor():
            return self._begun(chosen_setup(task_id, seed, difficulty), hints)
        return dict(gr.skip())

    def _begun(self, setup: Setup, hints: bool) -> Updates:
        game = Game(setup)
        choice = {self._choice.task: setup.task_id, self._choice.difficulty: setup.difficulty}
        page = {self._page: render("page", description=game.first.task_description, setup=game.setup)}
        return {
            **page,
            **self._shown(game, hints),
            **self._forms.cleared_for(game.first),
            **choice,
            self._game: game,
        }

    def _type(self, game: Game | None, hints: bool, typed: gr.EventData) -> Updates:
        if game and typed.line == "clear":
            game.steps_cleared = len(game.steps)
            return self._shown(game, hints)
        return self._act(read_action, game, hints, str(typed.line))

    def _act(self, action: Callable[..., Action], game: Game | None, hints: bool, *fields: object) -> Updates:
        with telling_the_visitor():
            if game is None:
                raise Declined("This incident has expired. Press “Page me” for another.")
            if game.seen.done:
                raise Declined("This incident is over. Press “Page me” for another.")
            game.step(action(*fields))
            return self._shown(game, hints)
        return dict(gr.skip())

    def _shown(self, game: Game | None, hints: bool) -> Updates:
        if game is None:
            return dict(gr.skip())
        kind, debrief = kind_of(game.first), ""
        if game.seen.done:
            debrief = render("debrief", game=game, experts=Runner("expert", expert).run(game.setup))
        return {
            self._debrief: debrief,
            self._screen: render("screen", game=game, kind=kind),
            self._picture: render("picture", vitals=game.vitals) if hints or game.seen.done else "",
            self._forms.panel: gr.update(visible=not game.seen.done),
        }
