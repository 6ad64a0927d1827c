"""The tab where two agents take the same incident, side by side."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import gradio as gr

from oncall_env.agents.baselines import restarter
from oncall_env.agents.completions import EndpointError
from oncall_env.agents.context import AnyAgent
from oncall_env.agents.expert import expert, kind_of
from oncall_env.common.protocol import Setup
from oncall_env.server.web.allowance import Allowance
from oncall_env.server.web.game import Game, seeded
from oncall_env.server.web.rendering import render
from oncall_env.server.web.widgets import (
    QUIETLY,
    USUAL_DIFFICULTY,
    chosen_setup,
    html,
    incident_choice,
    telling_the_visitor,
)

_EXPERT, _RESTARTER = "The expert", "Restart everything"
_SECONDS_PER_STEP = 1.0

logger = logging.getLogger(__name__)


class Model(NamedTuple):
    agents: dict[str, AnyAgent]  # alone, and in every role of a team
    allowance: Allowance


class _Side:
    def __init__(self, name: str, agent: AnyAgent, setup: Setup) -> None:
        self._name, self._game, self._has_failed = name, Game(setup), False
        self._moves = self._game.played_by(agent)

    @property
    def is_over(self) -> bool:
        return self._has_failed or self._game.seen.done

    def move(self) -> None:
        try:
            next(self._moves, None)
        except EndpointError as error:
            logger.warning("The demo's model failed: %s", error)  # which may quote the key
            self._has_failed = True

    def shown(self) -> str:
        game = self._game
        return render("side", name=self._name, game=game, kind=kind_of(game.first), failed=self._has_failed)

    def page(self) -> str:
        return render("page", description=self._game.first.task_description, setup=self._game.setup)


class WatchTab:
    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._agents: dict[str, AnyAgent] = {_EXPERT: expert, _RESTARTER: restarter}
        self._agents |= model.agents if model else {}
        self._current = gr.State([])  # its last entry is the showing that the visitor asked for last
        with gr.Row(elem_classes="choice"):
            self._choice = incident_choice("cascade")
            self._names = [
                gr.Dropdown(list(self._agents), value=name, label=label, scale=2, min_width=190)
                for label, name in (("Left", _EXPERT), ("Right", _RESTARTER))
            ]
            start = gr.Button("Start", variant="primary", min_width=100)
        self._page = html(render("before_watching"), name="watched-page", script="reveal")
        with gr.Row():
            self._sides = [self._column("left"), self._column("right")]
        self._start_on(start.click)

    def _column(self, name: str) -> gr.HTML:
        with gr.Column(min_width=320):
            return html(name=name)

    def _start_on(self, trigger: Any) -> None:
        inputs = [self._current, *self._choice, *self._names]
        trigger(self._show, inputs, [self._page, *self._sides], trigger_mode="multiple", **QUIETLY)

    def add_shortcut(self, button: gr.Button, task_id: str, tabs: gr.Tabs) -> None:
        def choose() -> list[object]:
            return [gr.Tabs(selected="watch"), task_id, "", USUAL_DIFFICULTY, _EXPERT, _RESTARTER]

        chosen = button.click(choose, None, [tabs, *self._choice, *self._names], **QUIETLY)
        self._start_on(chosen.then)

    async def _show(
        self, current: list[object], task_id: str, seed: str | None, difficulty: int, *names: str
    ) -> AsyncIterator[Any]:
        sides: list[_Side] = []
        with telling_the_visitor():
            setup = seeded(chosen_setup(task_id, seed, difficulty))
            ready = [await asyncio.to_thread(_Side, name, self._agents[name], setup) for name in names]
            if self._model:
                self._model.allowance.take(sum(name in self._model.agents for name in names))
            sides = current[:] = ready
        if not sides:
            yield gr.skip()
        while sides and current == sides:
            yield [sides[0].page(), *(side.shown() for side in sides)]
            if all(side.is_over for side in sides):
                return
            await asyncio.gather(
                asyncio.sleep(_SECONDS_PER_STEP), *(asyncio.to_thread(s.move) for s in sides)
            )
