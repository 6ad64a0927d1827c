"""The page, put together."""

import gradio as gr

from oncall_env.server.web.play import PlayTab
from oncall_env.server.web.rendering import render
from oncall_env.server.web.results import add_results
from oncall_env.server.web.watch import Model, WatchTab
from oncall_env.server.web.widgets import html

MOST_VISITORS = 256  # past this, the one who has been idle longest loses their incident
_MOST_AT_ONCE = 32  # of each kind of request


def build_page(model: Model | None) -> gr.Blocks:
    blocks = gr.Blocks(title="oncall-env", analytics_enabled=False, fill_width=True)
    with blocks:
        with gr.Row(elem_id="top"):
            with gr.Column(scale=5, min_width=320):
                html(render("header"), name="header")
            with gr.Column(scale=1, min_width=230, elem_id="shortcuts"):
                shortcuts = {
                    "cascade": gr.Button("▶ Watch a cascade", size="md"),
                    "false_alarm": gr.Button("▶ Watch a false alarm", size="md"),
                }
        with gr.Tabs() as tabs:
            with gr.Tab("Play", id="play"):
                PlayTab(blocks)
            with gr.Tab("Watch", id="watch"):
                watch = WatchTab(model)
            with gr.Tab("Results", id="results"):
                add_results()
        for task_id, button in shortcuts.items():
            watch.add_shortcut(button, task_id, tabs)
    blocks.state_session_capacity = MOST_VISITORS
    blocks.queue(default_concurrency_limit=_MOST_AT_ONCE, max_size=MOST_VISITORS, api_open=False)
    return blocks
